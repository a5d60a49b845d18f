#include "client/validate/worker.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"

struct worker {
        const struct workload *workload;
        uint64_t amount;
        struct stage *stage;

        pthread_t thread;
        sem_t told, done; /* they hand the rest back and forth */
        bool leaving;
        pid_t tid;
        double facts[ROUND_FACTS];
        int code;
        struct error error;
};

enum round_fact round_fact_find(const char *name)
{
        static const char *const names[ROUND_FACTS] = {
                [ROUND_EXPECTED] = "expected",         [ROUND_ELAPSED] = "elapsed",
                [ROUND_OWN_TIME] = "own-time",         [ROUND_OWN_WAIT] = "own-wait",
                [ROUND_OWN_SWITCHES] = "own-switches",
        };
        enum round_fact fact = 0;

        while (fact < ROUND_FACTS && !streq(name, names[fact]))
                fact++;
        return fact;
}

/* A kernel that does not say gives 0, which only widens the bounds that it is used in. */
static double time_on_run_queue(void)
{
        char text[128];

        if (file_read_small(AT_FDCWD, "/proc/thread-self/schedstat", text, sizeof(text)) < 0)
                return 0;
        return (double) strtoull(text + strcspn(text, " "), NULL, 10);
}

static double switches(void)
{
        struct rusage usage = { 0 };

        getrusage(RUSAGE_THREAD, &usage);
        return (double) (usage.ru_nvcsw + usage.ru_nivcsw);
}

/* The clock is read outermost, so that every wait that is counted lies within `elapsed`. */
static void work(struct worker *worker)
{
        uint64_t began = clock_ns(CLOCK_MONOTONIC);
        double switched = switches(), waited = time_on_run_queue();
        uint64_t ran = clock_ns(CLOCK_THREAD_CPUTIME_ID);

        if (worker->amount > 0)
                worker->code = worker->workload->run(worker->stage, worker->amount, &worker->error);

        worker->facts[ROUND_OWN_TIME] = (double) (clock_ns(CLOCK_THREAD_CPUTIME_ID) - ran);
        worker->facts[ROUND_OWN_WAIT] = time_on_run_queue() - waited;
        worker->facts[ROUND_OWN_SWITCHES] = switches() - switched;
        worker->facts[ROUND_ELAPSED] = (double) (clock_ns(CLOCK_MONOTONIC) - began);
        worker->facts[ROUND_EXPECTED] = (double) worker->amount;
}

static void *serve(void *context)
{
        struct worker *worker = context;

        prctl(PR_SET_NAME, worker->workload->name);
        worker->tid = gettid();
        if (worker->amount > 0 && worker->workload->prepare)
                worker->code = worker->workload->prepare(worker->stage, &worker->error);
        for (;;) {
                sem_post(&worker->done);
                TEMP_FAILURE_RETRY(sem_wait(&worker->told));
                if (worker->leaving)
                        return NULL;
                work(worker);
        }
}

static int await(struct worker *worker, struct error *error)
{
        TEMP_FAILURE_RETRY(sem_wait(&worker->done));
        if (worker->code < 0)
                *error = worker->error;
        return worker->code;
}

int worker_new(const struct workload *workload, uint64_t amount, struct stage *stage, struct worker **ret,
               struct error *error)
{
        struct worker *worker = malloc(sizeof(*worker));
        if (!worker)
                return error_memory(error);

        *worker = (struct worker){ .workload = workload, .amount = amount, .stage = stage };
        sem_init(&worker->told, false, 0);
        sem_init(&worker->done, false, 0);
        int r = -pthread_create(&worker->thread, NULL, serve, worker);
        if (r < 0) {
                free(worker);
                return error_system(error, r, "cannot start a thread");
        }

        r = await(worker, error);
        if (r < 0)
                worker_free(worker);
        else
                *ret = worker;
        return r;
}

void worker_free(struct worker *worker)
{
        if (!worker)
                return;
        worker->leaving = true;
        sem_post(&worker->told);
        pthread_join(worker->thread, NULL);
        free(worker);
}

pid_t worker_tid(const struct worker *worker)
{
        return worker->tid;
}

int worker_run(struct worker *worker, double facts[ROUND_FACTS], struct error *error)
{
        sem_post(&worker->told);
        int r = await(worker, error);
        memcpy(facts, worker->facts, sizeof(worker->facts));
        return r;
}
