/* One worker's passes over its pieces, and the proof that it made them. */
#pragma once

#include "client/bench/loops.h"
#include "client/bench/schedule.h"

/* What the workers of a stage have in common. */
struct task {
        struct combination combination;
        const struct loops *loops;
        uint8_t *source, *target; /* the buffers; NULL if the test has no use for one */
        uint64_t prime;           /* 0 to choose one */
        uint64_t warm_up, runs;
};

struct work;

/* Touches all of the share's memory, and makes the warm-up passes. NULL when out of memory. */
struct work *work_prepare(const struct task *task, const struct share *share);
/* The timed passes. */
void work_run(struct work *work);
/* -EIO if they did not have the result that they must have. */
int work_verify(const struct work *work, struct error *error);
