/* The records in which the daemon sends a timeline. threadperf-protocol(7) gives their layout.
 * Times are nanoseconds since the timeline's start. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define TRACE_TIME_MAX (UINT64_C(1) << 61) /* so that no sum of two overflows */
#define TRACE_COUNT_MAX ((uint64_t) INT64_MAX)

enum {
        TRACE_COLUMNS_MAX = 4096,
        TRACE_RECORD_MAX = 1024 * 1024,
};

enum trace_kind {
        TRACE_HEAD = 1,
        TRACE_ENTER,   /* a span begins: one thread under one identity */
        TRACE_LEAVE,   /* it ends, though runs of it may follow */
        TRACE_RELEASE, /* no more will */
        TRACE_RUN,
        TRACE_SYNC, /* a thread's runs come in any order between two of these, and in order across one */
        TRACE_STEP,
        TRACE_ROW, /* of the last step */
        TRACE_END,
        TRACE_UNKNOWN, /* of a later release: skip it */
};

enum trace_column_flags {
        TRACE_ADDS_UP = 1 << 0, /* a count, not a rate or the like */
        TRACE_IN_RUNS = 1 << 1,
        TRACE_NANOSECONDS = 1 << 2,
        TRACE_RUN_TIME = 1 << 3, /* a run's value is its length */
};

struct trace_column {
        const char *tag;
        uint32_t flags;
};

struct trace_value {
        enum {
                TRACE_NA,
                TRACE_REAL,
                TRACE_COUNT,
                TRACE_PARTIAL, /* a count of only part of the time, or an estimate from one */
        } kind;
        union {
                uint64_t count;
                double real;
        };
};

enum trace_source {
        TRACE_OF_RUNS,
        TRACE_OF_COUNTERS, /* the engine sees no single runs */
        TRACE_OF_HISTORY,
};

struct trace_head {
        enum trace_source source;
        uint64_t realtime, monotonic, boottime; /* the start; history knows only the first */
        size_t n_columns;
        const struct trace_column *columns;
};

struct trace_labels {
        const char *thread, *process, *pool, *unit;
};

struct trace_enter {
        uint64_t span, time;
        uint64_t thread, process; /* unlike the ids, never used twice, nor by both kinds */
        int32_t tid, pid;
        struct trace_labels labels;
};

struct trace_run {
        uint64_t span, start, duration, waited;
        uint32_t cpu;
        bool continues; /* the thread stayed on the CPU */
};

struct trace_step {
        uint64_t start, duration;
        bool gap;           /* a row that is missing is not known to be zero */
        const char *status; /* the words of its rows' status; empty for ok */
};

struct trace_end {
        uint64_t time;
        uint64_t dropped_runs, dropped_spans;
        bool lost;
        const struct trace_value *unshown; /* what the dropped runs counted */
};

struct trace_record {
        enum trace_kind kind;
        union {
                struct trace_head head;
                struct trace_enter enter;
                struct {
                        uint64_t span, time;
                } leave; /* also TRACE_RELEASE, with no time */
                struct trace_run run;
                uint64_t sync;
                struct trace_step step;
                const char *row; /* its name */
                struct trace_end end;
        };
        const struct trace_value *values; /* of a run or a row, and the totals at the end */
};

/* All zeroes at first. The head comes before any record with values. */
struct trace_packer {
        struct buffer out;
        struct buffer body;
        size_t n_columns;
};

void trace_packer_done(struct trace_packer *packer);
/* A failure sticks to `out`. */
void trace_pack(struct trace_packer *packer, const struct trace_record *record);

/* All zeroes at first. */
struct trace_parser {
        struct trace_column *columns;
        struct trace_value *values;
        size_t n_columns;
};

void trace_parser_done(struct trace_parser *parser);
/* Returns the size of the first record, or 0 if it has not all arrived. The record borrows from the bytes
 * and from the parser, until the next call. */
int trace_parse(struct trace_parser *parser, const char *bytes, size_t size, struct trace_record *ret,
                struct error *error);
/* Returns -EPROTO. */
int trace_damaged(struct error *error, const char *how);

/* Whether -f names a timeline, not a sheet. It may be NULL. */
static inline bool trace_is_format(const char *name)
{
        return name && (streq(name, "perfetto") || streq(name, "xplane"));
}
