/* A word of memory that the kernel changes when something happens to the calling thread. While it stands
 * still, the counters of that something need not be read again. */
#pragma once

#include <linux/perf_event.h>
#include <stdatomic.h>

#include "base/macro.h"

/* Without a page, which the kernel may refuse, the bell is of no use. */
struct bell {
        int fd;
        struct perf_event_mmap_page *page;
        size_t data_pages;
};

#define BELL_NONE ((struct bell){ .fd = -1 })

/* Rings whenever the thread is switched in. */
struct bell bell_open_switches(void);
/* Rings at the first page fault after bell_arm(), and then falls silent, so that faults stay cheap. */
struct bell bell_open_faults(bool user_only);
bool bell_arm(const struct bell *bell);
/* Call it after each context switch. The kernel silences a bell some time after it rang, at the latest at
 * the next switch, and so may do it when the bell has been armed again. */
bool bell_keep_armed(const struct bell *bell);
void bell_close(struct bell *bell);

/* The kernel writes on this thread's own CPU, so a compiler barrier orders these. */
static inline uint32_t bell_switches(const struct bell *bell)
{
        atomic_signal_fence(memory_order_seq_cst);
        return *(const volatile uint32_t *) &bell->page->lock;
}

static inline uint64_t bell_faults(const struct bell *bell)
{
        atomic_signal_fence(memory_order_seq_cst);
        return *(const volatile __u64 *) &bell->page->data_head;
}
