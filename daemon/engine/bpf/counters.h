/* One perf counter for each CPU and event, where the BPF programs can read it. */
#pragma once

#include "daemon/engine/bpf/kernel.h"
#include "daemon/engine/bpf/records.h"
#include "daemon/engine/engine.h"

struct counters {
        const struct kernel *kernel;
        struct feeds feeds;
        int migrations_fd;
        uint32_t last_group;
        uint64_t failures, retry_at; /* to open a counter again */
        struct error last_failure;
        struct counter {
                struct slot *slot; /* NULL if free */
                uint32_t group;
                int *fds;        /* by CPU */
                uint64_t opened; /* when it joined a group, until that is known to run */
        } items[COUNTERS_MAX];
};

void counters_init(struct counters *counters, const struct kernel *kernel);
int counters_open(struct counters *counters, struct slot *const *slots, size_t count, struct error *error);
void counters_close(struct counters *counters, struct slot *slot);
void counters_lay_out(const struct counters *counters, const struct demand *demand, struct layout *ret);

/* For a CPU that has been offline. Fails while it still is. */
int counters_reopen(struct counters *counters, uint32_t cpu);
/* Opens those that could not be opened again, if that is due. */
void counters_retry(struct counters *counters, uint64_t now);
/* A group can open and yet never get on the PMU, as when the NMI watchdog holds a counter that it needs. */
void counters_split_stuck_groups(struct counters *counters, uint64_t now);
