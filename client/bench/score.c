#include "client/bench/score.h"

#include <math.h>
#include <sys/mman.h>

struct mapping {
        uint8_t *start;
        size_t size;
};

struct scores *scores_new(const struct bench_spec *spec, const struct combination *combination,
                          const struct plan *plan)
{
        size_t n_jobs = schedule_job_count(spec, combination), count = n_jobs > 1 ? n_jobs + 1 : 1;

        _cleanup_(scores_freep) struct scores *scores =
                calloc(1, sizeof(*scores) + count * sizeof(scores->items[0]));
        if (!scores)
                return NULL;
        *scores = (struct scores){ *combination, spec_runs(spec, combination), 0, count };

        for (size_t i = 0; i < count; i++) {
                scores->items[i] = (struct score){
                        .size = i + 1 < count ? spec->chunks.items[i].size : spec->chunks.total,
                        .slowest = INFINITY,
                        .tally = tally_new(plan),
                };
                if (!scores->items[i].tally)
                        return NULL;
        }
        return TAKE_PTR(scores);
}

void scores_free(struct scores *scores)
{
        for (size_t i = 0; scores && i < scores->count; i++)
                tally_free(scores->items[i].tally);
        free(scores);
}

static void mapping_done(struct mapping *mapping)
{
        if (mapping->start)
                munmap(mapping->start, mapping->size);
}

/* It is left untouched, so that each worker's part comes from that worker's NUMA node. */
static int map_buffer(size_t size, struct mapping *ret, struct error *error)
{
        void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED)
                return error_remedy(error, error_system(error, -errno, "cannot map %zu bytes", size),
                                    "use a smaller --size, or raise ulimit -v");

        /* With small pages, a random test would measure little but the page tables. */
        madvise(start, size, MADV_HUGEPAGE);
        *ret = (struct mapping){ start, size };
        return 0;
}

/* Adds the workers from `first` up to `end`, whose time runs from the first start to the last finish. */
static int add_workers(struct score *score, const struct crew *crew, size_t first, size_t end,
                       const struct layout *layout)
{
        uint64_t began = UINT64_MAX, ended = 0;

        for (size_t worker = first; worker < end; worker++) {
                const struct stint stint = crew_stint(crew, worker);
                began = MIN(began, stint.begin->time);
                ended = MAX(ended, stint.end->time);
                score->extent.lifetime += stint.end->time - stint.begin->time;

                for (size_t route = 0; route < layout->n_routes; route++) {
                        const struct reading change = sample_change(layout, stint.begin, stint.end, route);
                        if (tally_add(score->tally, layout->routes[route].source, &change) < 0)
                                return -ENOMEM;
                }
        }
        score->launch_time += ended - began;
        score->extent.threads += end - first;
        return 0;
}

static void add_code(struct score *score, const struct loops *loops)
{
        score->code = !score->code || streq(score->code, loops->name) ? loops->name : "mixed";
}

static int add_stage(struct scores *scores, const struct stage *stage, const struct loops *loops,
                     const struct crew *crew, const struct layout *layout)
{
        struct score *total = &scores->items[scores->count - 1];

        for (size_t first = 0, end = 0; scores->count > 1 && first < stage->n_shares; first = end) {
                size_t job = stage->shares[first].job;
                while (end < stage->n_shares && stage->shares[end].job == job)
                        end++;
                add_code(&scores->items[job], loops);
                if (add_workers(&scores->items[job], crew, first, end, layout) < 0)
                        return -ENOMEM;
        }
        add_code(total, loops);
        return add_workers(total, crew, 0, stage->n_shares, layout);
}

static void close_launch(struct scores *scores)
{
        for (struct score *score = scores->items; score < scores->items + scores->count; score++) {
                wide_t bytes = (wide_t) score->size * scores->runs * test_buffers(scores->combination.test);
                double rate = (double) bytes / (double) score->launch_time;

                score->bytes += bytes;
                score->extent.time += TAKE(score->launch_time, 0);
                score->slowest = MIN(score->slowest, rate);
                score->fastest = MAX(score->fastest, rate);
                tally_close_step(score->tally);
        }
        scores->launches++;
}

int scores_launch(struct scores *scores, const struct bench_spec *spec, const struct layout *layout,
                  struct plan *plan, struct error *error)
{
        const struct combination *combination = &scores->combination;
        _cleanup_(mapping_done) struct mapping source = { 0 }, target = { 0 };
        struct stage stage;
        int r = 0;

        if (test_action(combination->test) != TEST_WRITE)
                r = map_buffer(spec->chunks.span, &source, error);
        if (r >= 0 && test_action(combination->test) != TEST_READ)
                r = map_buffer(spec->chunks.span, &target, error);
        if (r < 0)
                return r;

        /* `threads` is that of one launch. */
        for (size_t i = 0; i < scores->count; i++)
                scores->items[i].extent.threads = 0;

        for (size_t index = 0; index < schedule_stage_count(spec, combination); index++) {
                r = schedule_stage(spec, combination, index, &stage, error);
                if (r < 0)
                        return r;

                const struct task task = { .combination = *combination,
                                           .loops = loops_for(combination, stage.size, stage.n_shares,
                                                              &spec->resources),
                                           .source = source.start,
                                           .target = target.start,
                                           .prime = spec->prime,
                                           .warm_up = spec->warm_up,
                                           .runs = scores->runs };
                _cleanup_(crew_freep) struct crew *crew = NULL;
                r = crew_run(&task, &stage, layout, plan, &crew, error);
                if (r < 0)
                        return r;
                if (add_stage(scores, &stage, task.loops, crew, layout) < 0)
                        return error_memory(error);
        }
        close_launch(scores);
        return 0;
}
