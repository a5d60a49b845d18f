/* Rolls old seconds up into minutes, and deletes what is too old or does not fit. */
#pragma once

#include "daemon/history/store.h"

struct upkeep {
        /* Both may be 0. */
        int64_t roll_up_before, delete_before;
        uint64_t max_size;
        int64_t now; /* its minute is never deleted */
        struct upkept {
                uint64_t watch;
                bool changed; /* its steps, so that this is their new coverage */
                struct coverage coverage;
        } * watches; /* those to report on */
        size_t n_watches;

        uint64_t size; /* of the file afterwards */
};

void upkeep_done(struct upkeep *upkeep);
int upkeep_run(struct upkeep *upkeep, struct database *database, struct error *error);
