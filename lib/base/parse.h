/* Numbers as people type them. The locale plays no part. Each returns 0 or -EINVAL. */
#pragma once

#include "base/error.h"

/* Decimal digits alone, at most `max`. */
int parse_unsigned(const char *text, uint64_t max, uint64_t *ret, struct error *error);
/* "1.5s", "100ms", "1h30m"; also ns, us, min, d and w. A bare number is seconds. */
int parse_duration(const char *text, uint64_t *ret_ns, struct error *error);
/* "4096", "64K", "1.5G"; "MB" and "MiB" both mean M. Powers of 1024. */
int parse_size(const char *text, uint64_t *ret_bytes, struct error *error);
/* yes/no, true/false, on/off or 1/0, in any letter case. */
int parse_boolean(const char *text, bool *ret, struct error *error);
