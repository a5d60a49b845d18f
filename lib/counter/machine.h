/* What this machine offers to this process. */
#pragma once

#include "counter/encoding.h"
#include "metric/plan.h"

int machine_topology(struct topology *ret, struct error *error);
void topology_done(struct topology *topology);

/* Whether an event can be counted, found by opening it. -ENODATA, with the reason, if not. */
int machine_try(const char *name, const struct encoding *encoding, struct error *error);
/* The same for a counter on a whole CPU. It asks the kernel, because distributions differ in what
 * perf_event_paranoid above 2 means. */
int machine_try_whole_cpu(struct error *error);

/* Whether cycles can be counted. */
bool machine_has_pmu(void);
/* Whether this process may count what happens in the kernel. */
bool machine_counts_kernel(void);
/* Whether this process may count user space but not the kernel. */
bool machine_user_only(void);
