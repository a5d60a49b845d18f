/* Work whose cost is known beforehand. */
#pragma once

#include <sched.h>

#include "base/cpus.h"
#include "base/error.h"

/* What the workloads share. All zeroes to begin with. */
struct stage {
        cpu_set_t allowed[CPUS_MAX / CPU_SETSIZE];
        volatile uint8_t *memory;
        size_t memory_size;
};

struct workload {
        const char *name;
        uint64_t amount; /* of the smallest round, in the workload's own unit */
        /* On the working thread, before counting begins. May be NULL. -ENODATA if it cannot run here. */
        int (*prepare)(struct stage *stage, struct error *error);
        int (*run)(struct stage *stage, uint64_t amount, struct error *error);
};

/* NULL, and the nearest names, for an unknown one. */
const struct workload *workload_find(const char *name, struct error *error);
void stage_done(struct stage *stage);
