/* What this machine offers to this process. */
#pragma once

#include "metric/plan.h"

int machine_topology(struct topology *ret, struct error *error);
void topology_done(struct topology *topology);

/* Whether cycles can be counted. */
bool machine_has_pmu(void);
/* Whether this process may count user space but not the kernel. */
bool machine_user_only(void);
