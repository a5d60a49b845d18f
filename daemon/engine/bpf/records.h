/* The log's records, as samples for the spans that did the work. */
#pragma once

#include "daemon/engine/bpf/timeline.h"

/* Where an open slot's reading comes from. */
struct feed {
        uint32_t slot;
        enum builtin builtin;
        uint32_t counter; /* where builtin is BUILTIN_NONE */
};

struct feeds {
        struct feed items[SLOTS_MAX];
        size_t count;
        bool counts_faults[COUNTERS_MAX]; /* so that the task's own count tells when they happened */
        bool incomplete[COUNTERS_MAX];    /* it could not be opened again on some CPU */
};

/* Returns true if no watch wants the thread as it is now. */
bool record_deliver(const struct record *record, const struct layout *layout, const struct feeds *feeds,
                    struct timeline *timeline, struct tracker *tracker);
