/* What top shows of one step: each pool, and its busiest threads. */
#pragma once

#include "daemon/watch/watch.h"

enum {
        OVERVIEW_THREADS_MAX = 256, /* of one pool */
        OVERVIEW_IDLE_MAX = 64,     /* a pool of more threads than this lists only those that ran */
};

struct overview_row {
        enum view view; /* total, pool or thread */
        const char *unit, *process, *name;
        int32_t pid, tid;
        uint64_t threads; /* the most alive at once */
        uint32_t status;
        struct cell cpu;          /* nanoseconds */
        const struct cell *cells; /* the plan's columns */
};

/* The source that counts time on any CPU, or NO_SOURCE. */
size_t overview_cpu_source(const struct plan *plan);
/* Visits the total, and then each pool followed by its threads, busiest first. The watch has a source for
 * CPU time. Returns 0 or -ENOMEM. */
int watch_overview(const struct watch *watch, void (*visit)(void *context, const struct overview_row *row),
                   void *context);
