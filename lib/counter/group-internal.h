/* What group.c, which opens, shares with group-read.c. */
#pragma once

#include "counter/group.h"
#include "counter/page.h"

enum {
        BATCH_MAX = 64, /* counters in one perf group */
        EVENT_COUNTERS_MAX = 2 * ENCODING_VARIANTS_MAX,
};

/* One descriptor. The counters of a batch, which is one perf group, form a list from its leader. */
struct counter {
        int fd;
        uint32_t event;
        uint8_t variant;    /* from n_variants on, it only keeps time on a PMU that lacks the event */
        uint8_t batch_size; /* in a leader; else 0 */
        struct counter *next;
        struct perf_event_mmap_page *page;
        uint64_t missed_when_run; /* in a leader: the event's missed time when the batch last ran */
        struct reading before;    /* what it had counted when its batch was split */
        struct reading now;
};

struct member {
        struct group_event event;
        struct error *refusal;
        struct counter *counters;
        size_t n_counters;
        struct reading sum;
};

struct group {
        struct group_spec spec; /* without its events */
        bool mapped;            /* every counter has its page */
        bool may_split;
        struct counter *counters;
        size_t n_counters;
        struct member members[];
};

/* A lone counter is read without PERF_FORMAT_GROUP, for which the kernel allocates memory. */
static inline bool group_reads_batches(const struct group *group)
{
        return group->n_counters > 1;
}

int member_refuse(struct member *member, const struct error *reason);
/* Reopens a batch's counters one by one. If that fails, it stays as it is. */
void group_split(struct group *group, struct counter *leader);
