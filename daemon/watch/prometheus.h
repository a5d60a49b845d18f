/* A watch as series for Prometheus, which takes any fall of a counter for a restart from zero. */
#pragma once

#include "daemon/watch/watch.h"

/* watch_sheet() less the row (exited), with histograms, and with no counter that can fall.
 *
 * Totals that were restored after a crash may be below what was last scraped, so the series of a window with
 * a gap are labelled with `run`, which differs for each run of the daemon. */
int watch_series(struct watch *watch, enum view view, uint64_t run, struct sheet **ret, struct strings *notes,
                 struct error *error);
/* One row: whether the watch runs, and its counters over all pools, under names that start with "watch". */
int watch_series_total(struct watch *watch, uint64_t run, struct sheet **ret, struct error *error);
