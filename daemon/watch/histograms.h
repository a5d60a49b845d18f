/* The histograms of a watch's rows. */
#pragma once

#include "daemon/watch/watch.h"
#include "metric/histogram.h"

/* One for each row of watch_sheet() in that view, in its order; NULL where a row has no span. They hold as
 * long as that sheet does, and the caller frees the array. -ENODATA if the item could not be counted. */
int watch_histograms(const struct watch *watch, enum view view, const char *tag,
                     const struct histogram ***ret, struct error *error);
