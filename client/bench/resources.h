/* What the machine, the CPU affinity and the cgroups leave to this process. */
#pragma once

#include "client/bench/spec.h"

/* Reads proc/ and sys/ below `root`, which is "" outside of tests. */
int resources_read(const char *root, struct resources *ret, struct error *error);
