#include "client/bench/schedule.h"

#include <assert.h>
#include <inttypes.h>

enum {
        /* Shares are cut at multiples of this, so that two workers do not fight over a cache line. */
        GRAIN = 128,
        /* A generous guess at a worker's stacks and counters. */
        WORKER_MEMORY = 128 * 1024,
};

size_t schedule_job_count(const struct bench_spec *spec, const struct combination *combination)
{
        return combination->mode == MODE_DISTRIBUTED ? 1 : spec->chunks.count;
}

size_t schedule_stage_count(const struct bench_spec *spec, const struct combination *combination)
{
        return combination->mode == MODE_SEQUENTIAL ? spec->chunks.count : 1;
}

static uint64_t workers_wanted(const struct bench_spec *spec, const struct combination *combination,
                               size_t job)
{
        uint64_t cpus = MIN(spec->resources.cpus, WORKERS_MAX), chunks = spec->chunks.count;

        assert(chunks > 0);
        switch (combination->workers) {
        case WORKERS_SINGLE:
                return 1;
        case WORKERS_ALL:
                return cpus;
        case WORKERS_MULTI:
                if (combination->mode == MODE_DISTRIBUTED)
                        return MAX(cpus, chunks);
                return MAX(cpus / chunks + (job < cpus % chunks), 1);
        default:
                return combination->workers;
        }
}

/* Lays the job's chunks end to end, and cuts that into equal shares. */
static int add_job(const struct bench_spec *spec, const struct combination *combination, size_t job,
                   struct stage *stage, struct error *error)
{
        const struct range *chunk = &spec->chunks.items[job];
        uint64_t size = combination->mode == MODE_DISTRIBUTED ? spec->chunks.total : chunk->size;
        uint64_t workers = MIN(workers_wanted(spec, combination, job), size / combination->element);
        uint64_t grain = size / GRAIN >= workers ? GRAIN : combination->element;

        if (stage->n_shares + workers > WORKERS_MAX) {
                error_set(error, -EINVAL, "that is more workers at once than the limit of %d", WORKERS_MAX);
                return error_remedy(error, -EINVAL, "use fewer --workers or --chunks");
        }

        for (uint64_t worker = 1, done = 0, used = 0; worker <= workers; worker++) {
                uint64_t end = worker == workers
                                       ? size
                                       : (uint64_t) ((wide_t) (size / grain) * worker / workers) * grain;
                struct share *share = &stage->shares[stage->n_shares++];

                *share = (struct share){ job, &stage->pieces[stage->n_pieces], 0 };
                for (; done < end; share->n_pieces++) {
                        if (used == chunk->size) {
                                chunk++;
                                used = 0;
                        }
                        uint64_t length = MIN(end - done, chunk->size - used);
                        stage->pieces[stage->n_pieces++] = (struct range){ chunk->start + used, length };
                        used += length;
                        done += length;
                }
        }
        stage->size += size;
        return 0;
}

static int check_prime(const struct stage *stage, uint64_t prime, uint32_t element, struct error *error)
{
        for (size_t i = 0; i < stage->n_pieces; i++) {
                uint64_t n = stage->pieces[i].size / element;
                if (n % prime != 0)
                        continue;
                error_set(error, -EINVAL,
                          "--prime %" PRIu64 " divides a worker's %" PRIu64
                          " elements, so some would never be visited",
                          prime, n);
                return error_remedy(error, -EINVAL, "use another prime; without --prime, one is chosen");
        }
        return 0;
}

int schedule_stage(const struct bench_spec *spec, const struct combination *combination, size_t index,
                   struct stage *stage, struct error *error)
{
        size_t n_jobs = combination->mode == MODE_CONCURRENT ? spec->chunks.count : 1;
        int r = 0;

        stage->n_shares = stage->n_pieces = stage->size = 0;
        for (size_t job = index; r >= 0 && job < index + n_jobs; job++)
                r = add_job(spec, combination, job, stage, error);
        if (r >= 0 && spec->prime && test_is_random(combination->test))
                r = check_prime(stage, spec->prime, combination->element, error);
        if (r < 0)
                return r;
        return check_memory((wide_t) spec->chunks.span * test_buffers(combination->test) +
                                    stage->n_shares * WORKER_MEMORY,
                            spec->resources.memory, error);
}

int schedule_check(const struct bench_spec *spec, struct error *error)
{
        struct stage stage;

        for (size_t i = 0; i < spec_combination_count(spec); i++) {
                const struct combination combination = spec_combination(spec, i);
                for (size_t index = 0; index < schedule_stage_count(spec, &combination); index++) {
                        int r = schedule_stage(spec, &combination, index, &stage, error);
                        if (r < 0)
                                return error_prefix(error, r, "%s", combination_names(&combination).whole);
                }
        }
        return 0;
}
