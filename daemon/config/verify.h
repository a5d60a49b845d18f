/* Compiles what a section defines, so that a fault is found at its line and before anything changes. */
#pragma once

#include "config/section.h"
#include "daemon/config/schema.h"
#include "metric/plan.h"

/* The keys of these two sections fill a struct watch_spec. */
int verify_selector(const struct section *section, const struct selector_spec *spec, struct strings *notes,
                    struct error *error);
int verify_columns(const struct section *section, const struct watch_spec *spec,
                   const struct strings *known_metrics, struct error *error);

/* The columns that a watch has on this machine. */
int compile_plan(const struct watch_spec *spec, const struct strings *known_metrics, struct plan **ret,
                 struct error *error);

/* `definition` is NAME=FORMULA. Its names may be a watch's tags, so they are checked where it is used. */
int verify_metric(const struct section *section, const char *definition, struct error *error);
