/* One half of the log, played to the tracker. */
#pragma once

#include "daemon/engine/bpf/kernel.h"
#include "daemon/engine/bpf/records.h"

struct replay {
        const struct kernel *kernel;
        const struct feeds *feeds;
        struct timelines *timelines;
        const struct layout *layout;
        const char *blocks;
        size_t size;
        bool give_verdicts;
};

/* Returns the number of switches that the kernel left unreported. */
uint64_t replay_half(const struct replay *replay);
