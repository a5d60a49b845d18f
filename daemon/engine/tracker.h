/* The machine's threads, as an engine reports them. The tracker passes them on to one listener.
 * It makes no system call; times are CLOCK_MONOTONIC nanoseconds, in the order they happened. */
#pragma once

#include <uthash.h>

#include "daemon/engine/identity.h"
#include "metric/tally.h"

enum {
        SLOTS_MAX = 136 /* distinct events counted at once */
};

/* The descendants of one command, from its exec on. */
struct lineage;

struct process {
        int32_t pid;
        uint64_t start_time;
        uint64_t serial;        /* never reused, as the pid is */
        struct thread *threads; /* the living ones, linked by next_in_process */
        struct lineage *lineage;
        struct lineage *lineage_after_exec;
        uint32_t references;
        UT_hash_handle hh;
};

struct thread {
        int32_t tid;
        uint64_t start_time;
        uint64_t serial;
        struct process *process;
        struct span *span; /* its present one; NULL once it has exited */
        bool has_creators_name;
        bool passing;     /* it left its creator's name within 10 ms of CPU time */
        bool uncountable; /* set before its exit: it turned out to be one that the engine may not count */
        /* Stands for work that the engine could not give a name: with a tid of 0 all the process's, for
         * watches of whole processes; else that thread's, for watches of its id. */
        bool unattributed;
        uint32_t references;
        void *engine_data;
        struct visitor *visitors; /* the listener's */
        struct thread *prev_in_process, *next_in_process;
};

/* One thread under one identity. */
struct span {
        struct thread *thread;
        struct identity identity;
        struct lineage *lineage;
        bool under_creators_name;
        uint32_t references;
        struct member *members; /* the listener's; NULL if no running watch selects the span */
};

enum latency_kind {
        LATENCY_ON_CPU,
        LATENCY_RUNQUEUE,
        LATENCY_OFF_CPU,
        LATENCY_KINDS,
};

struct latency_cell {
        enum latency_kind kind;
        uint32_t bucket;
        uint32_t count;
};

/* Work that a span did since its last sample. */
struct sample {
        const struct reading *readings; /* by slot */
        int32_t cpu;                    /* -1 unless the demand is per_cpu or runs */

        bool frozen; /* a counter that did not run was out of order, not multiplexed */

        const struct latency_cell *latencies;
        size_t n_latencies;
        uint64_t longest[LATENCY_KINDS];

        /* With a demand for runs, a sample is one stretch on a CPU, unless overload merged some. */
        uint64_t start, duration;
        uint64_t waited; /* on the run queue, until `start` */
        uint32_t merged; /* further runs in this sample */
        bool continues;  /* the thread stays on the CPU: a read or a change of identity cut the run */
};

struct tracker_listener {
        /* One thread's `from` ends and its `to` begins. A birth has no `from`, an exit no `to`. */
        void (*moved)(void *context, struct span *from, struct span *to, uint64_t time);
        void (*counted)(void *context, struct span *span, const struct sample *sample);
        /* No more samples will come. */
        void (*released)(void *context, struct span *span);
        /* Sets the slots that running watches want of this span. */
        void (*wanted)(void *context, const struct span *span, bool slots[SLOTS_MAX]);
        void *context;
        /* Some span's cgroup is unknown. May be NULL. */
        void (*missed_cgroup)(void *context);
};

struct tracker *tracker_new(const struct tracker_listener *listener);
/* The engine has ended and released every span by then. */
void tracker_free(struct tracker *tracker);

/* Before the first arrival: serials begin after this one, so that they differ from an earlier run's. */
void tracker_skip_serials(struct tracker *tracker, uint64_t last);

/* For engines. Each span returned comes with a reference, which the engine gives back with
 * tracker_release() after the span's last sample; samples may follow the span's end. NULL means out
 * of memory, and nothing changed. Identities are copied. */

struct arrival {
        int32_t pid, tid;
        /* In any unit, but the same after the engine restarts: with the ids, they say who this is. */
        uint64_t process_start_time, start_time;
        int32_t parent_pid; /* of a new process, whose lineage it inherits; else 0 */
        bool born;          /* just now, and still under its creator's name; else merely found */
        bool unattributed;  /* no thread: see struct thread. End it with the process. */
};

struct span *tracker_arrive(struct tracker *tracker, const struct arrival *arrival,
                            const struct identity *identity, uint64_t time);
/* `cpu_time` is the thread's own since its birth. The new span may have an equal identity. */
struct span *tracker_change(struct tracker *tracker, struct thread *thread, const struct identity *identity,
                            bool exec, uint64_t cpu_time, uint64_t time);
void tracker_exit(struct tracker *tracker, struct thread *thread, uint64_t time);
void tracker_count(struct tracker *tracker, struct span *span, const struct sample *sample);
void tracker_release(struct tracker *tracker, struct span *span);
/* A loss to only those watches that select by cgroup, unlike the ones in engine->lost. */
void tracker_miss_cgroup(struct tracker *tracker);

/* Tells the listener of the moves so far. They wait, because a later rename can show that a birth was
 * passing. Counting, releasing and tracker_wanted() publish first; span->members is current only after. */
void tracker_publish(struct tracker *tracker);
/* Returns whether any slot is wanted. */
bool tracker_wanted(struct tracker *tracker, const struct span *span, bool slots[SLOTS_MAX]);

/* For everyone. A process is found for as long as it has a living thread. */
struct process *tracker_find_process(const struct tracker *tracker, int32_t pid);
/* Every living thread: NULL gives the first, and follows the last. */
struct thread *tracker_next_thread(const struct tracker *tracker, const struct thread *thread);
/* Walks them all. */
struct thread *tracker_find_thread(const struct tracker *tracker, int32_t tid);

/* The process and all that it starts will belong to the lineage from its next exec on. */
struct lineage *lineage_new(struct process *process);
void lineage_unref(struct lineage *lineage);
bool lineage_includes(const struct lineage *lineage, const struct span *span);
bool lineage_awaits(const struct lineage *lineage, const struct process *process);
