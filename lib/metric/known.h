/* The events that are known by name: those with a fixed id, and ours from the scheduler. */
#pragma once

#include "metric/plan.h"

enum {
        EVENT_ID_TIME = -1,
        EVENT_ID_FIRST_FREE = 100,
};

/* The perf type of an event that no perf counter gives. */
#define KNOWN_TYPE_SCHEDULER UINT32_MAX

struct known_event {
        const char *name;
        const char *alias; /* perf's other name for it, or NULL */
        int32_t id;        /* COLUMN_NO_ID if it has no fixed one */
        uint32_t type;     /* of perf_event_attr, or KNOWN_TYPE_SCHEDULER */
        uint64_t config;
        enum unit unit;
        enum builtin builtin;
};

/* In the order of their ids; NULL past the last. */
const struct known_event *known_event_at(size_t index);
/* By a name without modifiers, in any of perf's spellings (cs, l1d-read-miss); NULL if there is none. */
const struct known_event *known_event_find(const char *name, size_t length);
/* The config of any PERF_TYPE_HW_CACHE name, also one with no fixed id (node-loads). 0 or -ENOENT. */
int known_cache_config(const char *name, size_t length, uint64_t *ret);
