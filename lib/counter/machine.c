#include "counter/machine.h"

#include <sched.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "counter/encoding.h"

#define NODE_FOLDER "/sys/devices/system/node"

static int read_nodes(struct topology *topology, struct error *error)
{
        struct cpus numbers; /* the same list syntax */

        /* A kernel without NUMA has no such folder, and one node. */
        bool numa = cpus_read(NODE_FOLDER "/online", &numbers) >= 0;
        topology->nodes = calloc(numa ? cpus_count(&numbers) : 1, sizeof(*topology->nodes));
        if (!topology->nodes)
                return error_memory(error);
        if (!numa) {
                topology->nodes[topology->n_nodes++].cpus = topology->cpus;
                return 0;
        }

        for (uint32_t number = 0; number < CPUS_MAX; number++) {
                if (!cpus_has(&numbers, number))
                        continue;

                char path[64];
                struct topology_node *node = &topology->nodes[topology->n_nodes];
                snprintf(path, sizeof(path), NODE_FOLDER "/node%u/cpulist", number);
                int r = cpus_read(path, &node->cpus);
                if (r < 0)
                        return error_system(error, r, "cannot read %s", path);
                node->number = number;
                /* No thread runs on a node that is only memory. */
                if (cpus_count(&node->cpus) > 0)
                        topology->n_nodes++;
        }
        return 0;
}

int machine_topology(struct topology *ret, struct error *error)
{
        static const char present[] = "/sys/devices/system/cpu/present";
        struct topology topology = {};

        /* Offline CPUs too, so that a column for each still adds up to the whole when they return. */
        int r = cpus_read(present, &topology.cpus);
        if (r < 0)
                return error_system(error, r, "cannot read %s", present);
        r = read_nodes(&topology, error);
        if (r < 0) {
                topology_done(&topology);
                return r;
        }
        *ret = topology;
        return 0;
}

void topology_done(struct topology *topology)
{
        free(TAKE_PTR(topology->nodes));
        topology->n_nodes = 0;
}

bool machine_has_pmu(void)
{
        struct encoding encoding;
        struct error ignored;
        const char *name = machine_user_only() ? "cycles:u" : "cycles";

        return encoding_from_name(name, &encoding, &ignored) >= 0 &&
               machine_try(name, &encoding, &ignored) >= 0;
}

int machine_try_whole_cpu(struct error *error)
{
        const struct perf_event_attr attr = {
                .type = PERF_TYPE_SOFTWARE,
                .config = PERF_COUNT_SW_DUMMY,
                .disabled = true,
        };
        _cleanup_close_ int fd = counter_open("on whole CPUs", &attr, -1, sched_getcpu(), -1, error);
        return fd < 0 ? -ENODATA : 0;
}
