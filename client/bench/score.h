/* The launches of one combination, and what they add up to. */
#pragma once

#include "client/bench/crew.h"

/* Of one chunk, or of all. */
struct score {
        const char *code; /* the loops' name */
        uint64_t size;
        wide_t bytes; /* read and written, in all timed passes */
        struct extent extent;
        double slowest, fastest; /* launch, in bytes per nanosecond */
        struct tally *tally;
        uint64_t launch_time; /* so far, in the launch at hand */
};

/* One for each job if there are several, and last the total. */
struct scores {
        struct combination combination;
        uint64_t runs, launches;
        size_t count;
        struct score items[];
};

/* NULL when out of memory. */
struct scores *scores_new(const struct bench_spec *spec, const struct combination *combination,
                          const struct plan *plan);
void scores_free(struct scores *scores);
DEFINE_CLEANUP(struct scores *, scores_free)

/* Runs the combination once more, on new memory and new threads. */
int scores_launch(struct scores *scores, const struct bench_spec *spec, const struct layout *layout,
                  struct plan *plan, struct error *error);
