/* perf's side-band records about a thread, in a mapped buffer. An open ring holds no descriptor. */
#pragma once

#include <linux/perf_event.h>

#include "base/macro.h"
#include "daemon/engine/identity.h"

/* All zeroes is a closed ring. */
struct ring {
        struct perf_event_mmap_page *page;
};

struct ring_spec {
        int32_t tid;
        /* Births and exits are always recorded. */
        bool names, switches;
        /* Follows the thread's descendants too, from its next exec on. The kernel allows that only
         * with a ring for each CPU. Such a ring wakes its reader when it fills, any other at once. */
        bool descendants;
        int32_t cpu;
        size_t pages; /* a power of two */
        int epoll_fd;
};

struct record {
        uint32_t type; /* PERF_RECORD_ */
        uint16_t misc;
        int32_t pid, tid; /* whom it is about */
        uint64_t time;
        char name[NAME_SIZE];
};

int ring_open(struct ring *ring, const struct ring_spec *spec);
void ring_close(struct ring *ring);
/* Takes the oldest record, if there is one. */
bool ring_next(struct ring *ring, struct record *ret);
/* Whether the kernel may have had to drop a record. */
bool ring_is_full(const struct ring *ring);

/* Rises by one whenever the thread gets a CPU, since the kernel then rewrites the page. */
#define RING_RUNS_MASK (UINT32_MAX / 2)
static inline uint32_t ring_runs(const struct ring *ring)
{
        return __atomic_load_n(&ring->page->lock, __ATOMIC_ACQUIRE) / 2;
}
