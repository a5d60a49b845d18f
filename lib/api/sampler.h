/* One thread's counters, read with as few system calls as can be proved right. */
#pragma once

#include "api/layout.h"

/* Cumulative readings at one moment, one for each route of the layout. */
struct sample {
        uint64_t time;
        struct reading readings[];
};

struct sampler;

static inline size_t sample_size(const struct layout *layout)
{
        return sizeof(struct sample) + layout->n_routes * sizeof(struct reading);
}

/* Touched already, so that it does not fault while faults are counted. NULL when out of memory. */
struct sample *sample_new(const struct layout *layout);

/* With a `tid` of 0 it counts the calling thread, which alone may then take samples. */
int sampler_new(const struct layout *layout, int32_t tid, struct sampler **ret, struct error *error);
void sampler_free(struct sampler *sampler);
DEFINE_CLEANUP(struct sampler *, sampler_free)
/* For a forked child, which lacks the mappings: call it before sampler_free(). */
void sampler_forget_pages(struct sampler *sampler);

/* The two read in opposite orders, to keep their own work out of what lies between them. */
int sampler_begin(struct sampler *sampler, struct sample *ret, struct error *error);
int sampler_end(struct sampler *sampler, struct sample *ret, struct error *error);

/* How many routes cannot be counted on this thread. It may grow with sampler_end(). */
size_t sampler_refusal_count(const struct sampler *sampler);
int sampler_mark_refusals(const struct sampler *sampler, struct plan *plan, struct error *error);

static inline uint64_t growth(uint64_t from, uint64_t to)
{
        return to > from ? to - from : 0;
}

/* What one route counted between two samples. */
static inline struct reading sample_change(const struct layout *layout, const struct sample *begin,
                                           const struct sample *end, size_t route)
{
        const struct reading *from = &begin->readings[route], *to = &end->readings[route];
        uint64_t elapsed = end->time - begin->time, value = growth(from->value, to->value);

        if (route < layout->first[LANE_OTHER])
                return (struct reading){ layout->routes[route].clock ? MIN(value, elapsed) : value, elapsed,
                                         elapsed };

        /* A page without a clock gives old times, though how much was missed is always right. */
        uint64_t missed = growth(from->enabled - from->running, to->enabled - to->running);
        uint64_t running = missed == 0 ? elapsed : to->running - from->running;
        if (elapsed > missed)
                running = MIN(running, elapsed - missed);
        return (struct reading){ value, running + missed, running };
}
