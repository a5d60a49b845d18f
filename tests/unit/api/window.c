#include "tests/unit/api/fixture.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

static uint64_t value;

static uint64_t by_name(struct threadperf *tp, const char *tag)
{
        assert_ok(threadperf_result_by_name(tp, tag, &value));
        return value;
}

static uint64_t by_id(struct threadperf *tp, int id)
{
        assert_ok(threadperf_result_by_id(tp, id, &value));
        return value;
}

static void count_faults(struct threadperf *tp, size_t pages)
{
        assert_ok(threadperf_start(tp));
        touch_pages(pages);
        assert_ok(threadperf_end(tp));
        assert_in_range(by_name(tp, "faults"), pages, pages + SLACK);
}

static void results_are_those_of_the_last_window(_unused_ void **state)
{
        struct threadperf *tp = new_counters("faults=page-faults:u,cpu=task-clock", NULL, 0);

        count_faults(tp, 3000);
        count_faults(tp, 500);
        touch_pages(1000);
        assert_in_range(by_id(tp, THREADPERF_FIRST_FREE_ID), 500, 500 + SLACK);
        assert_int_equal(by_id(tp, THREADPERF_TASK_CLOCK), by_name(tp, "cpu"));
        assert_int_equal(by_id(tp, THREADPERF_TIME), by_name(tp, "time"));
        threadperf_free(tp);
}

static void the_ids_in_the_header_are_the_daemons(_unused_ void **state)
{
        static const struct {
                const char *name;
                int id;
        } events[] = { { "major-faults", THREADPERF_MAJOR_FAULTS },
                       { "bus-cycles", THREADPERF_BUS_CYCLES },
                       { "L1-icache-loads", THREADPERF_L1_ICACHE_LOADS },
                       { "dTLB-loads", THREADPERF_DTLB_LOADS },
                       { "branch-load-misses", THREADPERF_BRANCH_LOAD_MISSES } };

        for (size_t i = 0; i < ELEMENTSOF(events); i++) {
                struct threadperf *tp = new_counters(events[i].name, NULL, 0);
                assert_refused(threadperf_result_by_id(tp, events[i].id, &value), -ENODATA, "no result yet");
                assert_refused(threadperf_result_by_id(tp, events[i].id + 1, &value), -EINVAL, "no column");
                threadperf_free(tp);
        }
}

static void a_missing_result_is_an_error_and_never_0(_unused_ void **state)
{
        struct threadperf *tp = new_counters("task-clock,cs:u,nopmu/event=1/,cycles:u", NULL, 0);
        char text[256];

        value = 42;
        assert_refused(threadperf_result_by_name(tp, "time", &value), -ENODATA, "threadperf_start()");
        assert_refused(threadperf_end(tp), -EINVAL, "threadperf_start()");
        assert_ok(threadperf_start(tp));
        assert_refused(threadperf_result_by_name(tp, "task-clock", &value), -ENODATA, "threadperf_end()");
        assert_refused(threadperf_result_csv(tp, text, sizeof(text)), -ENODATA, "threadperf_end()");
        assert_ok(threadperf_end(tp));
        assert_refused(threadperf_end(tp), -EINVAL, "threadperf_start()");
        assert_refused(threadperf_result_by_name(tp, "task-clok", &value), -EINVAL,
                       "did you mean 'task-clock'");
        assert_refused(threadperf_result_by_name(tp, "cs:u", &value), -ENODATA, "always read 0");
        assert_refused(threadperf_result_by_name(tp, "nopmu/event=1/", &value), -ENODATA, "no PMU named");
        assert_int_equal(value, 42);

        if (threadperf_result_by_name(tp, "cycles:u", &value) < 0)
                assert_contains(threadperf_error(), "cannot count cycles:u");
        else
                assert_true(value > 0);
        assert_ok(threadperf_result_csv(tp, text, sizeof(text)));
        assert_contains(text, ",NA,NA,");
        assert_contains(text, ",na\r\n");
        threadperf_free(tp);
}

static void wrong_usage_is_explained(_unused_ void **state)
{
        struct threadperf *tp = NULL;

        assert_refused(threadperf_new("cylces", &tp), -EINVAL, "did you mean 'cycles'");
        assert_refused(threadperf_new("task-clock@cpu=0", &tp), -EINVAL, "cpu");
        assert_refused(threadperf_new("task-clock@latency", &tp), -EINVAL, "latency");
        assert_refused(threadperf_new("red\033[31m", &tp), -EINVAL, "red\\x1");
        assert_refused(threadperf_new_thread(NULL, INT_MAX, &tp), -ESRCH, "no thread");
        assert_refused(threadperf_new_thread(NULL, -1, &tp), -EINVAL, "thread id");
        assert_refused(threadperf_new(NULL, NULL), -EINVAL, "NULL");
        assert_refused(threadperf_start(NULL), -EINVAL, "threadperf_start() was given NULL");
        assert_null(tp);
        threadperf_free(NULL);
}

static void text_is_written_as_by_snprintf(_unused_ void **state)
{
        static const char head[] = "cpu,faults,time,status\r\n";
        struct threadperf *tp = new_counters("cpu=task-clock,faults=page-faults:u", NULL, 0);
        char text[256], expected[256];

        assert_int_equal(threadperf_head_csv(tp, NULL, 0), strlen(head));
        assert_int_equal(threadperf_head_csv(tp, text, 4), strlen(head));
        assert_string_equal(text, "cpu");
        assert_ok(threadperf_head_csv(tp, text, sizeof(text)));
        assert_string_equal(text, head);

        count_faults(tp, 2000);
        snprintf(expected, sizeof(expected), "%ju,%ju,%ju,ok\r\n", (uintmax_t) by_name(tp, "cpu"),
                 (uintmax_t) by_name(tp, "faults"), (uintmax_t) by_name(tp, "time"));
        assert_ok(threadperf_result_csv(tp, text, sizeof(text)));
        assert_string_equal(text, expected);

        assert_ok(threadperf_head_printf(tp, expected, sizeof(expected)));
        assert_ok(threadperf_result_printf(tp, text, sizeof(text)));
        assert_int_equal(strstr(text, "ok") - text, strstr(expected, "status") - expected);
        threadperf_free(tp);
}

static void derived_columns_are_doubles(_unused_ void **state)
{
        static const char *const metrics[] = { "cost=task-clock / faults", "never=faults / (time - time)",
                                               NULL };
        struct threadperf *tp =
                new_counters("task-clock,faults=page-faults:u,busy=task-clock@utilization", metrics, 0);
        double real;

        count_faults(tp, 1000);
        double cpu = (double) by_name(tp, "task-clock"), faults = (double) by_name(tp, "faults");
        double time = (double) by_name(tp, "time");
        assert_ok(threadperf_double_by_name(tp, "cost", &real));
        assert_close(real, cpu / faults);
        assert_ok(threadperf_double_by_id(tp, THREADPERF_FIRST_FREE_ID + 1, &real));
        assert_close(real, 100 * cpu / time);
        assert_ok(threadperf_double_by_name(tp, "faults@rate", &real));
        assert_close(real, faults * 1e9 / time);
        assert_refused(threadperf_result_by_name(tp, "cost", &value), -EDOM, "as a double");
        assert_refused(threadperf_double_by_name(tp, "never", &real), -ENODATA, "zero");
        threadperf_free(tp);
}

static void switches_and_migrations_are_true(_unused_ void **state)
{
        struct threadperf *tp = new_counters(
                "task-clock,cs,migrations,voluntary-switches,involuntary-switches,off-cpu", NULL, 0);
        struct rusage before, after;
        cpu_set_t cpus;

        sched_getaffinity(0, sizeof(cpus), &cpus);
        move_to(0, &cpus, 0);
        getrusage(RUSAGE_THREAD, &before);
        assert_ok(threadperf_start(tp));
        for (size_t i = 1; i <= 10; i++) {
                move_to(0, &cpus, i);
                usleep(20000);
        }
        assert_ok(threadperf_end(tp));
        getrusage(RUSAGE_THREAD, &after);
        sched_setaffinity(0, sizeof(cpus), &cpus);

        uint64_t voluntary = (uint64_t) (after.ru_nvcsw - before.ru_nvcsw);
        uint64_t involuntary = (uint64_t) (after.ru_nivcsw - before.ru_nivcsw);
        assert_in_range(by_id(tp, THREADPERF_CONTEXT_SWITCHES), 10, voluntary + involuntary);
        assert_in_range(by_name(tp, "voluntary-switches"), 5, voluntary);
        assert_true(by_name(tp, "involuntary-switches") <= involuntary);
        if (can_count("cs:k") || access("/proc/self/sched", R_OK) == 0)
                assert_int_equal(by_id(tp, THREADPERF_CPU_MIGRATIONS), CPU_COUNT(&cpus) > 1 ? 10 : 0);
        else
                assert_int_equal(threadperf_result_by_id(tp, THREADPERF_CPU_MIGRATIONS, &value), -ENODATA);
        assert_true(by_name(tp, "off-cpu") > 100 * NSEC_PER_MSEC);
        assert_int_equal(by_name(tp, "off-cpu") + by_name(tp, "task-clock"), by_name(tp, "time"));
        threadperf_free(tp);
}

static void the_default_list_counts_all_four(_unused_ void **state)
{
        struct threadperf *tp = new_counters(NULL, NULL, 0);
        char text[256];

        assert_ok(threadperf_head_csv(tp, text, sizeof(text)));
        assert_contains(text, can_count("page-faults")
                                      ? "task-clock,page-faults,context-switches,cpu-migrations,"
                                      : "task-clock,page-faults:u,context-switches,cpu-migrations,");
        threadperf_free(tp);
}

static uint64_t reads_so_far(void)
{
        char text[512] = "";
        int fd = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);

        if (fd < 0) {
                print_message("needs a kernel with I/O accounting\n");
                skip();
        }
        assert_true(read(fd, text, sizeof(text) - 1) > 0);
        close(fd);
        return strtoull(strstr(text, "syscr:") + strlen("syscr:"), NULL, 10);
}

static void quiet_windows_need_few_system_calls(_unused_ void **state)
{
        uint64_t before = reads_so_far();
        struct threadperf *tp = new_counters(NULL, NULL, 0);

        for (int i = 0; i < 200000; i++)
                assert_int_equal(threadperf_start(tp) | threadperf_end(tp), 0);
        assert_in_range(reads_so_far() - before, 0, 40000);
        threadperf_free(tp);
}

static sem_t ready, go;
static pid_t worker_tid;

static void *work(void *tp)
{
        worker_tid = gettid();
        sem_post(&ready);
        sem_wait(&go);
        if (tp)
                threadperf_start(tp);
        touch_pages(2000);
        for (int i = 0; i < 10; i++)
                usleep(2000);
        if (tp)
                threadperf_end(tp);
        sem_post(&ready);
        sem_wait(&go);
        return NULL;
}

static pthread_t start_worker(struct threadperf *tp)
{
        pthread_t thread;

        sem_init(&ready, 0, 0);
        sem_init(&go, 0, 0);
        assert_int_equal(pthread_create(&thread, NULL, work, tp), 0);
        sem_wait(&ready);
        return thread;
}

static void run_worker(void)
{
        sem_post(&go);
        sem_wait(&ready);
}

static void stop_worker(pthread_t thread)
{
        sem_post(&go);
        pthread_join(thread, NULL);
        while (tgkill(getpid(), worker_tid, 0) == 0)
                usleep(1000);
}

static void it_counts_another_thread_by_id(_unused_ void **state)
{
        threadperf_free(new_counters(NULL, NULL, 0));
        pthread_t thread = start_worker(NULL);
        struct threadperf *tp = new_counters("faults=page-faults:u,cs,voluntary-switches", NULL, worker_tid);

        assert_ok(threadperf_start(tp));
        touch_pages(5000);
        run_worker();
        assert_ok(threadperf_end(tp));
        assert_in_range(by_name(tp, "faults"), 2000, 2000 + SLACK);
        assert_true(by_name(tp, "cs") >= 5 && by_name(tp, "voluntary-switches") >= 5);

        assert_ok(threadperf_start(tp));
        stop_worker(thread);
        assert_ok(threadperf_end(tp));
        assert_in_range(by_name(tp, "faults"), 0, SLACK);
        assert_refused(threadperf_result_by_name(tp, "voluntary-switches", &value), -ENODATA, "/proc");
        threadperf_free(tp);
}

static void it_counts_the_thread_that_starts_it(_unused_ void **state)
{
        struct threadperf *tp = new_counters("faults=page-faults:u", NULL, 0);
        pthread_t thread = start_worker(tp);

        run_worker();
        stop_worker(thread);
        assert_in_range(by_name(tp, "faults"), 2000, 2000 + SLACK);
        count_faults(tp, 300);
        threadperf_free(tp);
}

static bool child_counts_itself(struct threadperf *tp)
{
        if (threadperf_end(tp) != -EINVAL || threadperf_start(tp) < 0)
                return false;
        touch_pages(4000);
        bool right = threadperf_end(tp) == 0 && threadperf_result_by_name(tp, "faults", &value) == 0 &&
                     value >= 4000 && value <= 4000 + SLACK;
        threadperf_free(tp);
        return right;
}

static void a_forked_child_counts_itself(_unused_ void **state)
{
        struct threadperf *tp = new_counters("faults=page-faults:u,task-clock,cs,cycles:u", NULL, 0);
        int status;

        assert_ok(threadperf_start(tp));
        pid_t child = fork();
        if (child == 0)
                _exit(child_counts_itself(tp) ? EXIT_SUCCESS : EXIT_FAILURE);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
        assert_ok(threadperf_end(tp));
        assert_in_range(by_name(tp, "faults"), 0, 1000);
        threadperf_free(tp);
}

static void freeing_returns_every_descriptor(_unused_ void **state)
{
        size_t before = open_descriptors();

        for (int i = 0; i < 50; i++)
                threadperf_free(new_counters("task-clock,faults:u,migrations,runqueue-wait", NULL, 0));
        assert_int_equal(open_descriptors(), before);
}

static void run_every_test_again_as_an_ordinary_user(_unused_ void **state)
{
        become_ordinary_user();
        assert_int_not_equal(geteuid(), 0);
}

#define EVERY_TEST                                                          \
        cmocka_unit_test(results_are_those_of_the_last_window),             \
                cmocka_unit_test(the_ids_in_the_header_are_the_daemons),    \
                cmocka_unit_test(a_missing_result_is_an_error_and_never_0), \
                cmocka_unit_test(wrong_usage_is_explained),                 \
                cmocka_unit_test(text_is_written_as_by_snprintf),           \
                cmocka_unit_test(derived_columns_are_doubles),              \
                cmocka_unit_test(switches_and_migrations_are_true),         \
                cmocka_unit_test(the_default_list_counts_all_four),         \
                cmocka_unit_test(quiet_windows_need_few_system_calls),      \
                cmocka_unit_test(it_counts_another_thread_by_id),           \
                cmocka_unit_test(it_counts_the_thread_that_starts_it),      \
                cmocka_unit_test(a_forked_child_counts_itself),             \
                cmocka_unit_test(freeing_returns_every_descriptor)

int main(void)
{
        const struct CMUnitTest tests[] = {
                EVERY_TEST,
                cmocka_unit_test(run_every_test_again_as_an_ordinary_user),
                EVERY_TEST,
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
