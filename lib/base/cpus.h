/* A set of CPU numbers, which may have holes. */
#pragma once

#include "base/macro.h"

enum {
        CPUS_MAX = 8192
};

struct cpus {
        uint64_t bits[CPUS_MAX / 64];
};

static inline bool cpus_has(const struct cpus *cpus, uint32_t cpu)
{
        return cpu < CPUS_MAX && (cpus->bits[cpu / 64] >> (cpu % 64) & 1);
}

static inline void cpus_add(struct cpus *cpus, uint32_t cpu)
{
        cpus->bits[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

uint32_t cpus_count(const struct cpus *cpus);
/* The kernel's list form, "0-3,8". Returns 0 or -EINVAL. */
int cpus_parse(const char *text, struct cpus *ret);
/* The same from a file, such as /sys/devices/system/cpu/online. */
int cpus_read(const char *path, struct cpus *ret);
