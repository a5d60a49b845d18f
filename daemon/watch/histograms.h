/* The histograms of a watch's rows. */
#pragma once

#include "daemon/watch/watch.h"
#include "metric/histogram.h"

/* One for each row of watch_sheet() for that query, in its order; NULL where a row has no span. They hold as
 * long as that sheet does, and the caller frees the array. -ENODATA if the item could not be counted. */
int watch_histograms(const struct watch *watch, const struct sheet_query *query, const char *tag,
                     const struct histogram ***ret, struct error *error);
