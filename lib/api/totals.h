/* The sums of a region's calls: as its thread keeps them, and as a report adds them up. */
#pragma once

#include <stdatomic.h>

#include "api/sampler.h"
#include "metric/bucket.h"

/* One thread writes it without a lock, while any other may read. */
struct running_totals {
        _Atomic uint32_t sequence; /* odd during a write */
        _Atomic uint64_t calls, time, shortest, longest;
        _Atomic uint64_t *buckets; /* after the routes, so that a short call touches one page */
        struct {
                _Atomic uint64_t value, enabled, running;
        } routes[];
};

/* All zeroes is empty. */
struct totals {
        wide_t calls, time;
        uint64_t threads;
        struct tally *tally;
        struct histogram *durations;
        bool without_durations; /* they cost the most to add up */
};

/* NULL when out of memory; free() releases it. */
struct running_totals *running_totals_new(const struct layout *layout);
void running_totals_add(struct running_totals *running, const struct layout *layout,
                        const struct sample *begin, const struct sample *end);

void totals_done(struct totals *totals);
/* These return 0 or -ENOMEM. */
int totals_add_running(struct totals *totals, const struct plan *plan, const struct layout *layout,
                       const struct running_totals *running);
int totals_merge(struct totals *into, const struct totals *from);
struct extent totals_extent(const struct totals *totals);
