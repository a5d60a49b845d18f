/* How each source of a plan is read. It is worked out once, and then shared by every thread. */
#pragma once

#include "counter/group.h"

/* Sources that change at the same moments, and so are read together. */
enum lane {
        LANE_SCHEDULE, /* perf counters that follow from the clock for as long as the thread keeps its CPU */
        LANE_PROC,     /* scheduler counts that perf lacks or denies; they too change only at a switch */
        LANE_FAULTS,
        LANE_OTHER, /* read every time */
        LANES,
};

/* A source that can be counted. */
struct route {
        size_t source;
        enum builtin builtin;
        bool clock;
};

struct layout {
        size_t n_routes; /* in the order of their lanes */
        size_t first[LANES + 1];
        size_t clock; /* the route whose value every clock takes, so that they agree */
        struct route *routes;
        struct group_event *events; /* one for each route */
        struct encoding *encodings; /* one for each source */
};

/* Borrows from the plan, and marks in it what cannot be counted here. Call layout_done() even on failure. */
int layout_init(struct layout *layout, struct plan *plan, struct error *error);
void layout_done(struct layout *layout);

static inline size_t layout_count(const struct layout *layout, enum lane lane)
{
        return layout->first[lane + 1] - layout->first[lane];
}
