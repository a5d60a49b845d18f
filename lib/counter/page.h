/* A counter's mapped page, through which its own thread can read it without a system call. */
#pragma once

#include <linux/perf_event.h>

#include "metric/tally.h"

enum page_state {
        PAGE_UNUSABLE, /* ask the kernel */
        PAGE_LIVE,
        PAGE_PARKED, /* the reading holds only if the counter is known not to be on the PMU */
};

/* How to reach the hardware. */
struct page_registers {
        bool (*counter)(uint32_t number, uint64_t *ret);
        uint64_t (*timer)(void);
};

/* Maps the page, and `data_pages` of a ring buffer that overwrites itself. NULL if the kernel refuses,
 * as when the user's locked memory is used up. A forked child does not have the mapping. */
struct perf_event_mmap_page *page_map(int fd, size_t data_pages);
void page_unmap(struct perf_event_mmap_page *page, size_t data_pages);

/* Asks for what this architecture needs before a counter's register may be read. */
void page_request_access(struct perf_event_attr *attr);

/* Where the page has no clock, the two times of a counter that was never multiplexed are equal but old. */
enum page_state page_read(const volatile struct perf_event_mmap_page *page, struct reading *ret);
enum page_state page_read_with(const volatile struct perf_event_mmap_page *page,
                               const struct page_registers *registers, struct reading *ret);
