#pragma once

#include "base/macro.h"
#include "daemon/engine/identity.h"
#include "tests/support/unit.h"

/* The names as the kernel would keep them. */
static inline struct identity identity_of(const char *process, const char *thread)
{
        struct identity identity = { .cgroup = "/" };

        memcpy(identity.process, process, MIN(strlen(process), NAME_SIZE - 1));
        memcpy(identity.name, thread, MIN(strlen(thread), NAME_SIZE - 1));
        return identity;
}
