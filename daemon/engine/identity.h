/* What a thread is called and whom it belongs to, for as long as none of it changes. */
#pragma once

#include "base/macro.h"

enum {
        NAME_SIZE = 16
};

#define KERNEL_PROCESS "[kernel]"
/* Stands for a name, where more than one may have done the work. */
#define UNATTRIBUTED "(unattributed)"

struct identity {
        char name[NAME_SIZE];    /* both padded with NUL */
        char process[NAME_SIZE]; /* the leader's name, or KERNEL_PROCESS */
        uint32_t uid;            /* effective */
        const char *cgroup;      /* the cgroup v2 path, "/" for the root; UNATTRIBUTED if unknown */
};

static inline bool identity_equal(const struct identity *a, const struct identity *b)
{
        return streq(a->name, b->name) && streq(a->process, b->process) && a->uid == b->uid &&
               streq(a->cgroup, b->cgroup);
}
