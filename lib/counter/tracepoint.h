/* Tracepoints, as SYSTEM:NAME, from tracefs wherever it is mounted. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

struct tracepoint {
        uint64_t id;
        bool in_user_space; /* fires with the thread's user registers, so that :u still counts it */
};

/* -ENODATA, with the remedy, if tracefs is out of reach. */
int tracepoint_check(const char *root, struct error *error);
/* -ENOENT if there is no such tracepoint; -ENODATA as above. */
int tracepoint_find(const char *root, const char *name, struct tracepoint *ret, struct error *error);
/* Adds every name; none if tracefs is out of reach. 0 or -ENOMEM. */
int tracepoint_list(const char *root, struct strings *names);
