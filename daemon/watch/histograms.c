#include "daemon/watch/histograms.h"

#include <stdlib.h>

#include "daemon/watch/filter.h"
#include "daemon/watch/window.h"

int watch_histograms(const struct watch *watch, const struct sheet_query *query, const char *tag,
                     const struct histogram ***ret, struct error *error)
{
        size_t source, count = 0;
        int r = plan_find_histogram(watch->plan, tag, &source, error)
                        ?: tally_check_source(watch->views[VIEW_TOTAL].other->tally, source, error);
        if (r < 0)
                return r;

        for (const struct row *row = NULL; (row = watch_next_row(watch, query->view, row));)
                count++;
        const struct histogram **histograms = calloc(count + 1, sizeof(const struct histogram *));
        if (!histograms)
                return error_memory(error);

        *ret = histograms;
        for (const struct row *row = NULL; (row = watch_next_row(watch, query->view, row));)
                if (row_filter_passes_row(&query->filter, watch, query->view, row))
                        *histograms++ = tally_histogram(row->tally, source);
        return 0;
}
