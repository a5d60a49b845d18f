/* Which worker takes which bytes. */
#pragma once

#include "client/bench/spec.h"

/* One worker's part of a job: at least one element, in one piece for each chunk that it touches. */
struct share {
        size_t job;
        const struct range *pieces;
        size_t n_pieces;
};

/* Workers that run at the same time. A job is one chunk, or in distributed mode all of them. */
struct stage {
        struct share shares[WORKERS_MAX];
        size_t n_shares;
        struct range pieces[WORKERS_MAX + CHUNKS_MAX];
        size_t n_pieces;
        uint64_t size; /* of all the pieces */
};

size_t schedule_job_count(const struct bench_spec *spec, const struct combination *combination);
size_t schedule_stage_count(const struct bench_spec *spec, const struct combination *combination);
/* Refuses a stage that has too many workers, that memory cannot hold, or that the prime does not suit. */
int schedule_stage(const struct bench_spec *spec, const struct combination *combination, size_t index,
                   struct stage *stage, struct error *error);
/* Tries every stage of every combination, so that none is refused once work has begun. */
int schedule_check(const struct bench_spec *spec, struct error *error);
