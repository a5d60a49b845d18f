/* The perf counters on one thread. Events can be added and dropped without disturbing the others. */
#pragma once

#include "daemon/engine/engine.h"

/* Our copy of a slot. It outlives the slot for as long as it shares a perf group with others. */
struct fd_event {
        uint32_t references;
        uint32_t slot;
        bool closed;
        enum builtin builtin;
        uint32_t together;
        struct encoding encoding; /* no variants if perf cannot or need not count it */
        char name[];
};

struct work {
        uint64_t time; /* on a CPU */
        struct reading readings[SLOTS_MAX];
};

struct budget {
        size_t used, limit; /* descriptors */
};

enum reach {
        REACH_ITSELF,
        REACH_THREADS,     /* and the threads that it starts, and theirs */
        REACH_DESCENDANTS, /* and processes too */
};

struct counters_spec {
        int32_t tid;
        enum reach reach;
        bool from_exec;
        struct budget *budget;
        struct fd_event *const *events;
        size_t n_events;
};

struct counters;

/* A counter that counts nothing but time, and that anyone who may count at all may open. */
extern const struct encoding clock_encoding;

struct fd_event *fd_event_new(const char *name, const struct encoding *encoding);
void fd_event_unref(struct fd_event *event);

/* `*counters` may be NULL; the first call also starts the clock, with or without events.
 * -EMFILE past the budget, -ESRCH if the thread is gone, -EACCES if it cannot be counted at all. */
int counters_add(struct counters **counters, const struct counters_spec *spec);
/* Closes what only serves slots that are not wanted. The clock stays. */
void counters_prune(struct counters *counters, const bool wanted[SLOTS_MAX]);
void counters_free(struct counters *counters);
bool counters_have(const struct counters *counters, uint32_t slot);

/* Reads the kernel's counts. Returns the time on a CPU that has not been taken yet. */
uint64_t counters_refresh(struct counters *counters);
uint64_t counters_untaken_time(const struct counters *counters);
/* Adds to `work` what lies between the last take and the last refresh. */
void counters_peek(const struct counters *counters, struct work *work);
/* The same, and moves on. */
void counters_take(struct counters *counters, struct work *work);
/* Call before a take. A multiplexed counter that has only just got on the PMU has seen mostly the kernel
 * putting it there, and must not be scaled up to a whole step. This keeps such a sliver for the next take,
 * or drops it if there is to be none; the time that it missed goes to `work` as not counted. */
void counters_withhold_slivers(struct counters *counters, bool last, struct work *work);
