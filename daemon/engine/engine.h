/* An engine finds threads and reads their counters, and reports both to a tracker. It knows nothing of
 * watches: only which slots are open, and which spans someone wants. */
#pragma once

#include "counter/encoding.h"
#include "daemon/engine/tracker.h"

/* One event, shared by every watch that counts it. */
struct slot {
        uint32_t index;
        const char *event;
        enum builtin builtin;
        struct encoding encoding;  /* where builtin is BUILTIN_NONE */
        struct error *unavailable; /* set by slot_refuse() */
};

/* What costs extra, and so is done only while someone asks. */
struct demand {
        bool per_cpu;
        bool runs;
        bool owners; /* a watch selects by owner */
        bool latency[LATENCY_KINDS];
};

struct engine {
        const struct engine_ops *ops;
        int wake_fd;       /* collect when it is readable; -1 if there is none */
        uint64_t interval; /* and at least this often; may change after a collection */
        uint64_t as_of;    /* the moment that a collection speaks for, if well before it returns; else 0 */
        uint64_t
                ready_at; /* the moment that prepare() counts from, if well after it was called; else older */
        uint64_t lost;    /* overflows so far */
};

struct engine_ops {
        const char *name;
        bool polled;
        bool follows_runs; /* can meet a struct demand */

        void (*free)(struct engine *engine);

        /* Reports every living thread, and follows them from then on. */
        int (*start)(struct engine *engine, struct error *error);
        /* Ends and releases every span. A stopped engine costs the machine nothing. */
        void (*stop)(struct engine *engine);

        /* Opens slots that should be on the PMU together, and refuses those that it cannot count.
         * They live until close(), which also follows a failure here. Both happen only while started;
         * a collection precedes close(), and prepare() or stop() follows. */
        int (*open)(struct engine *engine, struct slot *const *slots, size_t count, struct error *error);
        void (*close)(struct engine *engine, struct slot *slot);

        /* Reports all that happened until now, threads on a CPU included. */
        int (*collect)(struct engine *engine, struct error *error);
        /* A watch is about to start or has ended. Collects, and from then on counts all open slots
         * as demanded, for any span that may become wanted. */
        int (*prepare)(struct engine *engine, const struct demand *demand, struct error *error);
        /* The watches' members have changed since prepare(): attach to what is wanted now. May be NULL. */
        void (*selected)(struct engine *engine);

        /* An id in the pid namespace of process `caller`, as an id in ours. -ESRCH if there is none. */
        int (*translate_id)(struct engine *engine, int32_t caller, int32_t id, int32_t *ret);
        /* Adds "key=value" lines on its state and cost. */
        int (*describe)(struct engine *engine, struct strings *facts);
};

/* Makes the slot's columns NA, for this reason. */
int slot_refuse(struct slot *slot, const struct error *reason);

/* Adds one line for describe(). */
int facts_add(struct strings *facts, const char *format, ...) _printf_(2, 3);

/* `buffer_size` of 0 sizes the kernel's buffer by the number of CPUs. */
int bpf_engine_new(struct tracker *tracker, uint64_t buffer_size, struct engine **ret, struct error *error);
int fd_engine_new(struct tracker *tracker, struct engine **ret, struct error *error);
