#include "client/bench/crew.h"

#include <pthread.h>
#include <stdio.h>

enum {
        STACK_SIZE = 256 * 1024
};

struct worker {
        struct crew *crew;
        const struct share *share;
        pthread_t thread;
        struct sample *begin, *end;
        int result;
        struct error error;
};

struct crew {
        const struct task *task;
        const struct layout *layout;
        struct plan *plan;
        /* Held while the threads are made, so that none waits at the barrier for one that never comes.
         * Afterwards it guards the plan. */
        pthread_mutex_t lock;
        bool complete;
        pthread_barrier_t barrier;
        size_t n_workers;
        struct worker workers[];
};

void crew_free(struct crew *crew)
{
        if (!crew)
                return;
        for (size_t i = 0; i < crew->n_workers; i++) {
                free(crew->workers[i].begin);
                free(crew->workers[i].end);
        }
        free(crew);
}

/* The kernel keeps 15 bytes, which must hold the number too. */
static void take_name(const struct worker *worker)
{
        const struct combination *combination = &worker->crew->task->combination;
        const char *test = combination_names(combination).test, *action = startswith(test, "random-");
        char name[COMBINATION_NAME_SIZE];

        snprintf(name, sizeof(name), "%s%s-%td", action ? "rand-" : "", action ?: test,
                 worker - worker->crew->workers);
        pthread_setname_np(pthread_self(), name);
}

static int run_counted(struct worker *worker, struct sampler *sampler, struct work *work)
{
        int r = sampler_begin(sampler, worker->begin, &worker->error);
        if (r < 0)
                return r;
        work_run(work);
        return sampler_end(sampler, worker->end, &worker->error);
}

static int take_part(struct worker *worker)
{
        _cleanup_(sampler_freep) struct sampler *sampler = NULL;
        _cleanup_free_ struct work *work = NULL;
        struct crew *crew = worker->crew;
        struct error *error = &worker->error;

        int r = sampler_new(crew->layout, 0, &sampler, error);
        if (r >= 0 && !(work = work_prepare(crew->task, worker->share)))
                r = error_memory(error);

        /* Nobody prepares or verifies while another is timed. */
        pthread_barrier_wait(&crew->barrier);
        if (r >= 0)
                r = run_counted(worker, sampler, work);
        pthread_barrier_wait(&crew->barrier);
        if (r < 0)
                return r;

        pthread_mutex_lock(&crew->lock);
        r = sampler_mark_refusals(sampler, crew->plan, error);
        pthread_mutex_unlock(&crew->lock);
        return r < 0 ? r : work_verify(work, error);
}

static void *worker_main(void *argument)
{
        struct worker *worker = argument;

        take_name(worker);
        pthread_mutex_lock(&worker->crew->lock);
        pthread_mutex_unlock(&worker->crew->lock);
        if (worker->crew->complete)
                worker->result = take_part(worker);
        return NULL;
}

static int start_worker(struct worker *worker, const pthread_attr_t *attributes, struct error *error)
{
        worker->begin = sample_new(worker->crew->layout);
        worker->end = sample_new(worker->crew->layout);
        if (!worker->begin || !worker->end)
                return error_memory(error);

        int r = -pthread_create(&worker->thread, attributes, worker_main, worker);
        if (r < 0)
                r = error_remedy(error, error_system(error, r, "cannot start a worker"),
                                 "use fewer --workers, or raise the limit on tasks");
        return r;
}

static int run_workers(struct crew *crew, struct error *error)
{
        pthread_attr_t attributes;
        size_t started = 0;
        int r = 0;

        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK_SIZE);
        pthread_barrier_init(&crew->barrier, NULL, (unsigned) crew->n_workers);

        pthread_mutex_lock(&crew->lock);
        while (started < crew->n_workers &&
               (r = start_worker(&crew->workers[started], &attributes, error)) >= 0)
                started++;
        crew->complete = r >= 0;
        pthread_mutex_unlock(&crew->lock);

        for (const struct worker *worker = crew->workers; worker < crew->workers + started; worker++) {
                pthread_join(worker->thread, NULL);
                if (r >= 0 && (r = worker->result) < 0)
                        *error = worker->error;
        }
        pthread_barrier_destroy(&crew->barrier);
        pthread_attr_destroy(&attributes);
        return r;
}

int crew_run(const struct task *task, const struct stage *stage, const struct layout *layout,
             struct plan *plan, struct crew **ret, struct error *error)
{
        _cleanup_(crew_freep) struct crew *crew =
                malloc(sizeof(*crew) + stage->n_shares * sizeof(crew->workers[0]));
        if (!crew)
                return error_memory(error);

        *crew = (struct crew){ .task = task,
                               .layout = layout,
                               .plan = plan,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .n_workers = stage->n_shares };
        for (size_t i = 0; i < stage->n_shares; i++)
                crew->workers[i] = (struct worker){ .crew = crew, .share = &stage->shares[i] };

        int r = run_workers(crew, error);
        if (r >= 0)
                *ret = TAKE_PTR(crew);
        return r;
}

struct stint crew_stint(const struct crew *crew, size_t worker)
{
        return (struct stint){ crew->workers[worker].begin, crew->workers[worker].end };
}
