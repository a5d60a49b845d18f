/* A tally's layout, shared by the code that adds to it and the code that makes cells of it. */
#pragma once

#include "metric/tally.h"

/* In place of a time: the source's times are in its struct scaling. */
#define TIME_IN_SCALING UINT64_MAX

struct tally {
        const struct plan *plan;
        struct scaling *scalings;      /* by source; NULL until one is multiplexed */
        struct histogram **histograms; /* by source; NULL until one has spans */
        wide_t *floors;                /* by source; NULL until tally_hold() */
        struct counted {
                wide_t value;  /* of the closed steps */
                uint64_t time; /* both enabled and running, while they have been equal and fit */
        } sources[];
};
