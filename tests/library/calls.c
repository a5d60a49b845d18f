/* Usage: library-calls EVENTS THREADS TAGS
 * Prints the nanoseconds that each call of the library takes, as lines of NAME and number. The regions'
 * results are read while that many threads have run that many regions each. */
#include <pthread.h>
#include <semaphore.h>

#include "tests/library/common.h"

enum {
        STACK_SIZE = 128 * 1024,
        TAG_SIZE = 32,
};

static const char *events;
static size_t n_tags;
static struct threadperf *tp;
static pthread_barrier_t barrier;
static sem_t ready;
static char (*tags)[TAG_SIZE];
static char *text;
static size_t text_size;

/* Repeats the statement for at least 10 ms, in batches that grow until the clock's cost is lost in them. */
#define TIME(name, statement)                                                     \
        do {                                                                      \
                uint64_t start = clock_ns(CLOCK_MONOTONIC), spent = 0, calls = 0; \
                while (spent < 10 * NSEC_PER_MSEC) {                              \
                        for (uint64_t end = 2 * calls + 1; calls < end; calls++)  \
                                (statement);                                      \
                        spent = clock_ns(CLOCK_MONOTONIC) - start;                \
                }                                                                 \
                printf("%s %.1f\n", name, (double) spent / (double) calls);       \
        } while (0)

static void new_and_free(void)
{
        struct threadperf *other;

        must(threadperf_new(events, &other));
        threadperf_free(other);
}

static void time_window(void)
{
        uint64_t count;
        double real;

        TIME("new+free", new_and_free());
        TIME("start+end", must(threadperf_start(tp) ?: threadperf_end(tp)));
        TIME("result_by_id", must(threadperf_result_by_id(tp, THREADPERF_TIME, &count)));
        TIME("result_by_name", must(threadperf_result_by_name(tp, "page-faults", &count)));
        TIME("double_by_id", must(threadperf_double_by_id(tp, THREADPERF_PAGE_FAULTS, &real)));
        TIME("double_by_name", must(threadperf_double_by_name(tp, "page-faults@rate", &real)));
        TIME("head_printf", must(threadperf_head_printf(tp, text, text_size)));
        TIME("head_csv", must(threadperf_head_csv(tp, text, text_size)));
        TIME("result_printf", must(threadperf_result_printf(tp, text, text_size)));
        TIME("result_csv", must(threadperf_result_csv(tp, text, text_size)));
}

static void run_region(size_t index)
{
        must(threadperf_region_begin(tp, tags[index]) ?: threadperf_region_end(tp, tags[index]));
}

static void run_regions(void)
{
        for (size_t i = 0; i < n_tags; i++)
                run_region(i);
}

static void *work(_unused_ void *argument)
{
        run_regions();
        sem_post(&ready);
        pthread_barrier_wait(&barrier);
        return NULL;
}

static void time_regions(void)
{
        const char *tag = tags[n_tags - 1];
        const pid_t self = THREADPERF_CALLING_THREAD, all = THREADPERF_ALL_THREADS, tid = gettid();
        uint64_t count;
        double real;

        TIME("region_begin+end", run_region(calls % n_tags));
        TIME("region_result:own", must(threadperf_region_result_by_name(tp, tag, self, "calls", &count)));
        TIME("region_result:tid",
             must(threadperf_region_result_by_id(tp, tag, tid, THREADPERF_TIME, &count)));
        TIME("region_result:all",
             must(threadperf_region_double_by_id(tp, tag, all, THREADPERF_PAGE_FAULTS, &real)));
        TIME("region_result:all,p99",
             must(threadperf_region_double_by_name(tp, tag, all, "time.p99", &real)));
        TIME("regions_printf", must(threadperf_regions_printf(tp, text, text_size)));
        TIME("regions_csv", must(threadperf_regions_csv(tp, text, text_size)));
}

int main(int argc, char **argv)
{
        if (argc != 4)
                errx(2, "usage: %s EVENTS THREADS TAGS", argv[0]);

        size_t n_threads = MAX(strtoul(argv[2], NULL, 10), 1);
        pthread_t *threads = calloc(n_threads, sizeof(*threads));
        pthread_attr_t attributes;

        events = argv[1];
        n_tags = MAX(strtoul(argv[3], NULL, 10), 1);
        tags = calloc(n_tags, sizeof(*tags));
        text_size = 1024 * (n_threads * n_tags + 4);
        text = malloc(text_size);
        if (!threads || !tags || !text)
                err(EXIT_FAILURE, "cannot allocate");
        for (size_t i = 0; i < n_tags; i++)
                snprintf(tags[i], TAG_SIZE, "request-%zu", i);

        must(threadperf_new(events, &tp));
        time_window();

        pthread_barrier_init(&barrier, NULL, (unsigned) n_threads);
        sem_init(&ready, 0, 0);
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK_SIZE);
        uint64_t began = clock_ns(CLOCK_MONOTONIC);
        for (size_t i = 1; i < n_threads; i++)
                if (pthread_create(&threads[i], &attributes, work, NULL) != 0)
                        errx(EXIT_FAILURE, "cannot start %zu threads", n_threads);
        run_regions();
        for (size_t i = 1; i < n_threads; i++)
                sem_wait(&ready);
        printf("first-use,per-thread %.1f\n",
               (double) (clock_ns(CLOCK_MONOTONIC) - began) / (double) n_threads);

        time_regions();

        began = clock_ns(CLOCK_MONOTONIC);
        pthread_barrier_wait(&barrier);
        for (size_t i = 1; i < n_threads; i++)
                pthread_join(threads[i], NULL);
        threadperf_free(tp);
        printf("exit,per-thread %.1f\n", (double) (clock_ns(CLOCK_MONOTONIC) - began) / (double) n_threads);

        free(threads);
        free(tags);
        free(text);
        return EXIT_SUCCESS;
}
