/* The sheet of `perfctl events [GLOB]`. */
#pragma once

#include "metric/option.h"

/* Columns: event, id, unit, kind, countable, options, reason.
 *
 * With no pattern, perf's generic events, ours and those that sysfs names. A glob also searches libpfm4's
 * names and the tracepoints. A plain name may be in any spelling, and gets a row for each option, with the
 * columns option, symbol, type, values and result_unit for `options`. -EINVAL if nothing matches. */
int catalog_build(const char *pattern, const struct option_support *support, struct sheet **ret,
                  struct error *error);
