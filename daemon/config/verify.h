/* Compiles what a section defines, so that a fault is found at its line and before anything changes. */
#pragma once

#include "daemon/config/section.h"

/* The section's keys fill a struct watch_spec. */
int verify_selector(const struct section *section, const struct selector_spec *spec, struct strings *notes,
                    struct error *error);
