#pragma once

#include <uthash.h>

#include "sheet/chart.h"

enum {
        CHART_BINS = 400,
        CHART_BANDS_MAX = 1024,
};

struct band {
        UT_hash_handle hh;
        double total;
        bool partial; /* it came after some were folded, so the rest may hold earlier work of it */
        double bins[CHART_BINS];
        char labels[]; /* its key: each label ends with a NUL, and an empty one ends them all */
};

struct chart {
        size_t at_stamp, at_value, at_time, at_status; /* columns, or SIZE_MAX */
        char *watch, *tag;
        bool of_time; /* the values are nanoseconds */
        bool is_rate; /* they are per second already */

        uint64_t step, origin;
        uint64_t steps_per_bin; /* doubles whenever the bins run out */
        uint64_t n_steps;
        uint64_t step_observed; /* in the newest step */
        double observed[CHART_BINS];
        bool holed[CHART_BINS]; /* some of it was not counted */
        uint32_t status;

        struct band *bands;
        double rest[CHART_BINS];
        bool folded;
        struct buffer key;
};

/* Keeps the largest bands, largest first, and folds the others into the rest. */
void chart_fold(struct chart *chart, size_t keep);

static inline size_t chart_bin_count(const struct chart *chart)
{
        return (chart->n_steps + chart->steps_per_bin - 1) / chart->steps_per_bin;
}
