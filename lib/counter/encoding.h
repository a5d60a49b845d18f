/* Event names, as perf users type them, to what perf_event_open() takes. */
#pragma once

#include <linux/perf_event.h>

#include "base/cpus.h"
#include "base/error.h"

enum {
        ENCODING_VARIANTS_MAX = 4
};

/* On a hybrid CPU a generic event has a variant for each core PMU, and their counts are summed. */
struct encoding {
        size_t n_variants;
        struct variant {
                struct perf_event_attr attr; /* the event alone: no read format, never disabled */
                bool everywhere;
                struct cpus cpus; /* unless everywhere */
        } variants[ENCODING_VARIANTS_MAX];
        /* The types of the core PMUs that have no variant: on their CPUs there is nothing to count. */
        size_t n_absent;
        uint32_t absent[ENCODING_VARIANTS_MAX];
};

/* -EINVAL for a name that is unknown (with the nearest names) or cannot belong to a thread.
 * -ENODATA for one that this machine or user cannot have: its column is NA, with that reason. */
int encoding_from_name(const char *name, struct encoding *ret, struct error *error);
/* The same, with sys/ and proc/ looked up below the folder `root`. */
int encoding_from_tree(const char *root, const char *name, struct encoding *ret, struct error *error);

/* Whether the kernel counts it in software, so that it never waits for a counter. */
static inline bool attr_is_software(const struct perf_event_attr *attr)
{
        return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT;
}

static inline bool attr_counts_faults(const struct perf_event_attr *attr)
{
        return attr->type == PERF_TYPE_SOFTWARE &&
               (attr->config == PERF_COUNT_SW_PAGE_FAULTS || attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
        return attr->type == PERF_TYPE_SOFTWARE &&
               (attr->config == PERF_COUNT_SW_TASK_CLOCK || attr->config == PERF_COUNT_SW_CPU_CLOCK);
}

/* Whether it changes only when its thread is switched out or in. */
static inline bool attr_counts_switches(const struct perf_event_attr *attr)
{
        return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                    attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                                    attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* Opens one counter and returns its descriptor. `error` gets the cause and remedy in a user's words;
 * the result is the kernel's own errno. */
int counter_open(const char *name, const struct perf_event_attr *attr, int32_t tid, int32_t cpu, int group_fd,
                 struct error *error);
