/* Wall-clock times as people type them, in whole seconds since the epoch. Neither the locale nor TZ plays a
 * part. */
#pragma once

#include "base/error.h"

/* Half-open. */
struct period {
        int64_t since, until;
};

/* The year 2500. In nanoseconds it still fits 64 bits. */
#define MOMENT_MAX INT64_C(16725225600)
#define PERIOD_ALL ((struct period){ 0, MOMENT_MAX })

/* "5m" or "-5m" before the second `now`; "now", which is that second's end; "@1798899437"; or
 * "2027-01-02[T13:12[:17]][Z|+01:00]". Returns 0 or -EINVAL. */
int moment_parse(const char *text, int64_t now, int64_t *ret, struct error *error);
/* Either may be NULL: from the beginning, and until now. With neither it is PERIOD_ALL. */
int period_from_ends(const char *since, const char *until, int64_t now, struct period *ret,
                     struct error *error);
/* "T..T". Without the second, until now. */
int period_parse(const char *text, int64_t now, struct period *ret, struct error *error);

struct moment_text {
        char text[sizeof("2027-01-02T13:12:17")];
};

/* In UTC, for messages. */
struct moment_text moment_format(int64_t moment);
