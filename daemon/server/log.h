/* The daemon's log, on stderr; with priorities when that is the journal. */
#pragma once

#include <syslog.h>

#include "base/error.h"
#include "base/strings.h"

/* From now on, messages less urgent than `priority` are dropped. */
void log_set_threshold(int priority);

/* The text may be untrusted. */
void log_message(int priority, const char *format, ...) _printf_(2, 3);
void log_notes(const struct strings *notes);
/* Returns `code`. */
int log_error(int code, const struct error *error);

struct log_limit {
        uint64_t period_end;
        uint32_t used;
        uint64_t dropped;
};

bool log_limit_allows(struct log_limit *limit, int priority);

/* For what clients or the machine can cause again and again: a few a minute from each call site. */
#define log_limited(priority, ...)                          \
        do {                                                \
                static struct log_limit limit_;             \
                if (log_limit_allows(&limit_, (priority)))  \
                        log_message(priority, __VA_ARGS__); \
        } while (0)
