/* Rolls old seconds up into minutes, and deletes what is too old or does not fit. */
#pragma once

#include "daemon/history/store.h"

struct upkeep {
        /* Both may be 0. */
        int64_t roll_up_before, delete_before;
        uint64_t max_size;
        int64_t now; /* its minute is never deleted */

        /* The outcome. */
        uint64_t size;
        struct upkept {
                uint64_t watch;
                struct coverage coverage;
        } * watches; /* those whose steps it changed */
        size_t n_watches, capacity;
};

void upkeep_done(struct upkeep *upkeep);
int upkeep_run(struct upkeep *upkeep, struct database *database, struct error *error);
