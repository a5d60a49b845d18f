/* Every verb and option. Both programs parse by these tables, and --help is made from them. */
#pragma once

#include "base/macro.h"

#define DEFAULT_LISTEN "127.0.0.1:9753"

enum option_id {
        OPTION_THREAD,
        OPTION_PROCESS,
        OPTION_PID,
        OPTION_TID,
        OPTION_USER,
        OPTION_UNIT,
        OPTION_CGROUP,
        OPTION_COMMAND_PID,

        OPTION_EVENTS,
        OPTION_METRIC,
        OPTION_INTERVAL,
        OPTION_FOR,

        OPTION_ROW_POOL,
        OPTION_ROW_PROCESS,
        OPTION_ROW_UNIT,
        OPTION_ROW_TID,

        OPTION_SINCE,
        OPTION_UNTIL,
        OPTION_STEP,
        OPTION_WIDE,
        OPTION_BEFORE,
        OPTION_AFTER,
        OPTION_COLUMN,
        OPTION_ALL,
        OPTION_HISTOGRAM,
        OPTION_LISTEN,

        OPTION_TEST,
        OPTION_MODE,
        OPTION_WORKERS,
        OPTION_ELEMENT,
        OPTION_SIZE,
        OPTION_CHUNKS,
        OPTION_RANGE,
        OPTION_PRIME,
        OPTION_WARM_UP,
        OPTION_RUNS,
        OPTION_LAUNCHES,

        OPTION_CHECK,
        OPTION_SKIP,
        OPTION_SAMPLES,
        OPTION_PASS,
        OPTION_CHECK_BY,
        OPTION_REPORT_FORMAT,
        OPTION_COLOR,
        OPTION_ENGINE,

        OPTION_BY,
        OPTION_SORT,
        OPTION_LIMIT,
        OPTION_FORMAT,
        OPTION_DECIMAL_COMMA,
        OPTION_BOM,
        OPTION_TRACE_STEP,
        OPTION_TRACE_FORMAT,
        OPTION_TRACE_BY,
        OPTION_MAX_SIZE,
        OPTION_OUTPUT,

        OPTION_SOCKET,
        OPTION_HELP,
        OPTION_VERSION,
        OPTION_COUNT,
};

#define TAKES(name) (UINT64_C(1) << OPTION_##name)
_Static_assert(OPTION_COUNT <= 64, "a set of options is 64 bits");

/* These may also stand before the verb. */
#define GLOBAL_OPTIONS (TAKES(SOCKET) | TAKES(HELP) | TAKES(VERSION))

enum option_flags {
        OPTION_REPEATS = 1 << 0,
        OPTION_CLIENT_ONLY = 1 << 1, /* perfctl acts on it, and never sends it */
        OPTION_WIRE_ONLY = 1 << 2,   /* perfctl sends it, and never takes it */
};

struct option_info {
        const char *name;
        const char *value; /* what --help calls it; NULL for a switch */
        const char *help;
        char letter;
        enum option_flags flags;
};

enum verb_id {
        VERB_STAT,
        VERB_ADD,
        VERB_START,
        VERB_END,
        VERB_REMOVE,
        VERB_LIST,
        VERB_GET,
        VERB_HEAD,
        VERB_RESULT,
        VERB_SHOW,
        VERB_EXPORT,
        VERB_DIFF,
        VERB_TOP,
        VERB_METRICS,
        VERB_SERVE,
        VERB_CHECK,
        VERB_CHECKS,
        VERB_TRACE,
        VERB_VALIDATE,
        VERB_THREADS,
        VERB_EVENTS,
        VERB_BENCH,
        VERB_DOCTOR,
        VERB_COUNT,
};

enum verb_flags {
        VERB_PRIVATE = 1 << 0, /* runs on a private daemon when none is in reach */
        VERB_LASTS = 1 << 1,   /* counts until it is stopped, or around a command after "--" */
        VERB_HELPER = 1 << 2,  /* perfctl execs perfctl-VERB from libexec, with the same arguments */
};

struct verb {
        const char *name;
        const char *operands; /* as --help shows them */
        const char *summary;
        const char *example;
        uint64_t options;
        size_t operands_min, operands_max;
        enum verb_flags flags;
};

extern const struct option_info option_table[OPTION_COUNT];
extern const struct verb verb_table[VERB_COUNT];

static inline enum verb_id verb_id(const struct verb *verb)
{
        return (enum verb_id)(verb - verb_table);
}

/* Before the verb, which is then NULL, only the global options count. */
static inline bool verb_takes(const struct verb *verb, enum option_id option)
{
        return (GLOBAL_OPTIONS | (verb ? verb->options : 0)) >> option & 1;
}
