/* Usage: library-fast-path SEED STEPS root|user
 * Whatever happens in a window, each result must lie between plain reads taken just inside it and just
 * outside it. Meanwhile a second thread preempts this one and moves it between CPUs. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "tests/library/common.h"

enum {
        CLOCK,
        FAULTS,
        SWITCHES,
        MIGRATIONS,
        EVENTS
};

/* How far the library lets the moment of a read be in doubt. */
#define CLOCK_DOUBT (20 * NSEC_PER_USEC)

static const char *const tags[EVENTS] = { "task-clock", "page-faults:u", "cs", "migrations" };
static int plain[EVENTS];
static bool as_user;
static cpu_set_t cpus;
static pid_t subject;
static atomic_bool done;

static void *disturb(_unused_ void *argument)
{
        for (unsigned seed = 1; !done; usleep((unsigned) rand_r(&seed) % 1000)) {
                move_to(0, &cpus, (size_t) rand_r(&seed));
                if (rand_r(&seed) % 2)
                        move_to(subject, &cpus, (size_t) rand_r(&seed));
                spin(10 * NSEC_PER_USEC);
        }
        return NULL;
}

static void open_references(void)
{
        static const uint64_t configs[EVENTS] = { PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS,
                                                  PERF_COUNT_SW_CONTEXT_SWITCHES,
                                                  PERF_COUNT_SW_CPU_MIGRATIONS };

        for (size_t i = 0; i < (as_user ? SWITCHES : EVENTS); i++)
                plain[i] = open_plain((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
                                                                .config = configs[i],
                                                                .exclude_kernel = i < SWITCHES },
                                      -1);
}

/* An ordinary user has no plain count of migrations, and notes the CPU instead. */
static void read_references(uint64_t values[EVENTS])
{
        struct rusage usage;

        for (size_t i = 0; i < (as_user ? SWITCHES : EVENTS); i++)
                values[i] = read_plain(plain[i]);
        if (as_user && getrusage(RUSAGE_THREAD, &usage) == 0) {
                values[SWITCHES] = (uint64_t) (usage.ru_nvcsw + usage.ru_nivcsw);
                values[MIGRATIONS] = (uint64_t) sched_getcpu();
        }
}

static void act(unsigned *seed)
{
        unsigned amount = (unsigned) rand_r(seed);

        switch (rand_r(seed) % 8) {
        case 0:
        case 1:
                touch_pages(1 + amount % 3);
                break;
        case 2:
                usleep(amount % 300);
                break;
        case 3:
                move_to(0, &cpus, amount);
                break;
        case 4:
                spin(amount % 64 == 0 ? 12 * NSEC_PER_MSEC : amount % 200 * NSEC_PER_USEC);
                break;
        default:
                break;
        }
}

/* Adds the window's results to `sums`. */
static void check_window(struct threadperf *tp, unsigned *seed, uint64_t sums[EVENTS])
{
        uint64_t before[EVENTS] = {}, first[EVENTS] = {}, last[EVENTS] = {}, after[EVENTS] = {};

        /* The fault bell is armed only after a run of about a thousand quiet windows. */
        for (int quiet = rand_r(seed) % 8 == 0 ? 1000 + rand_r(seed) % 200 : 0; quiet > 0; quiet--)
                must(threadperf_start(tp) | threadperf_end(tp));
        if (rand_r(seed) % 4 == 0)
                act(seed);

        read_references(before);
        must(threadperf_start(tp));
        read_references(first);
        act(seed);
        read_references(last);
        must(threadperf_end(tp));
        read_references(after);

        for (size_t i = 0; i < EVENTS; i++) {
                uint64_t ours = result(tp, tags[i]), least = last[i] - first[i], most = after[i] - before[i];
                if (i == CLOCK) {
                        least -= MIN(least, CLOCK_DOUBT + least / 1000);
                        most += CLOCK_DOUBT + most / 1000;
                } else if (i == MIGRATIONS && as_user) {
                        least = last[i] != first[i];
                        most = after[SWITCHES] == before[SWITCHES] ? 0 : UINT64_MAX;
                }
                if (ours < least || ours > most)
                        errx(EXIT_FAILURE, "%s is %" PRIu64 ", not between %" PRIu64 " and %" PRIu64, tags[i],
                             ours, least, most);
                sums[i] += ours;
        }
}

int main(int argc, char **argv)
{
        if (argc != 4)
                errx(2, "usage: %s SEED STEPS root|user", argv[0]);

        unsigned seed = (unsigned) atoi(argv[1]);
        uint64_t sums[EVENTS] = {};
        struct threadperf *tp;
        pthread_t disturber;

        as_user = streq(argv[3], "user");
        if (as_user)
                become_ordinary_user();
        subject = gettid();
        sched_getaffinity(0, sizeof(cpus), &cpus);
        open_references();
        must(threadperf_new("task-clock,page-faults:u,cs,migrations", &tp));
        if (pthread_create(&disturber, NULL, disturb, NULL) != 0)
                errx(EXIT_FAILURE, "cannot start a thread");

        for (int step = atoi(argv[2]); step > 0; step--)
                check_window(tp, &seed, sums);

        done = true;
        pthread_join(disturber, NULL);
        threadperf_free(tp);
        printf("faults,switches,migrations\n%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", sums[FAULTS],
               sums[SWITCHES], sums[MIGRATIONS]);
        return EXIT_SUCCESS;
}
