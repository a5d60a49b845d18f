/* The threads of one stage: they start together, and each counts itself. */
#pragma once

#include "api/sampler.h"
#include "client/bench/work.h"

/* What one worker's counters read around its timed passes. */
struct stint {
        const struct sample *begin, *end;
};

struct crew;

/* Returns when all have finished and their work is verified. Marks in the plan what they could not count. */
int crew_run(const struct task *task, const struct stage *stage, const struct layout *layout,
             struct plan *plan, struct crew **ret, struct error *error);
void crew_free(struct crew *crew);
DEFINE_CLEANUP(struct crew *, crew_free)

/* By the index of its share. */
struct stint crew_stint(const struct crew *crew, size_t worker);
