/* What a timeline gives to a writer. Times are nanoseconds since its start, and all text is valid UTF-8.
 *
 * One thread's calls come in the order of time: enter(), its runs and waits, leave(), and perhaps again.
 * They never overlap. Calls for different threads and tracks come in any order. */
#pragma once

#include "base/strings.h"
#include "wire/trace.h"

/* A thread's time under one name. It lasts from enter() to leave(). */
struct stay {
        uint64_t thread, process; /* see struct trace_enter */
        int32_t tid, pid;
        struct trace_labels labels;
        uint64_t start;
        bool last;  /* at leave(): no further stay of the thread is known */
        void *data; /* the sink's */
};

struct slice {
        uint64_t start, duration;
        uint32_t cpu;
        const struct trace_value *values; /* by column; NULL for a wait on the run queue */
};

#define RUN_NAME "running"
#define WAIT_NAME "runnable"
#define PARTIAL_SUFFIX " (partial)"
#define STATUS_TRACK "status"
#define SUMMARY_TRACK "threadperf"
#define SUMMARY_NAME "totals"

/* A counter's value from `time` until its next point. */
struct point {
        const char *track;
        const struct trace_column *column;
        bool first; /* of the track, or since its pool came back */
        uint64_t time;
        struct trace_value value;
};

struct summary {
        uint64_t time;
        uint64_t stays, runs, waits, points;
        uint64_t dropped_runs, dropped_spans;
        /* By column. Both are NULL if the timeline was cut short. */
        const struct trace_value *totals, *unshown;
        struct strings warnings;
};

struct sink {
        const struct sink_ops *ops;
        const struct trace_head *head; /* set before begin() */
        uint64_t size;                 /* of the output so far */
        int failure;                   /* sticks, with `error` */
        struct error error;
};

struct sink_ops {
        void (*free)(struct sink *sink);
        void (*begin)(struct sink *sink);
        void (*enter)(struct sink *sink, struct stay *stay);
        void (*slice)(struct sink *sink, const struct stay *stay, const struct slice *slice);
        void (*leave)(struct sink *sink, const struct stay *stay, uint64_t time);
        void (*point)(struct sink *sink, const struct point *point);
        /* A stretch of steps whose status is not ok. */
        void (*status)(struct sink *sink, const char *words, uint64_t start, uint64_t end);
        void (*end)(struct sink *sink, const struct summary *summary);
};

static inline void sink_free(struct sink *sink)
{
        if (sink)
                sink->ops->free(sink);
}

static inline void sink_out_of_memory(struct sink *sink)
{
        if (sink->failure == 0)
                sink->failure = error_memory(&sink->error);
}

/* Where a writer's bytes go. */
struct drain {
        int (*write)(void *context, const void *bytes, size_t size, struct error *error);
        void *context;
};

/* NULL when out of memory. */
struct sink *perfetto_new(struct drain drain);
/* Holds the whole file in memory until its end. */
struct sink *xplane_new(struct drain drain, const char *host, bool share_rows);
