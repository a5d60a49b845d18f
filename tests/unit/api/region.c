/* tests/e2e/library.bats runs these under ThreadSanitizer too. */
#include "tests/unit/api/fixture.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>

#define EVENTS "faults=page-faults:u,task-clock,cs"

enum {
        THREADS = 4,
        ROUNDS = 20000,
};

static uint64_t value;

static uint64_t result(struct threadperf *tp, const char *region, pid_t tid, const char *tag)
{
        assert_ok(threadperf_region_result_by_name(tp, region, tid, tag, &value));
        return value;
}

static char *sheet(struct threadperf *tp)
{
        static char text[1 << 18];
        assert_in_range(threadperf_regions_csv(tp, text, sizeof(text)), 1, sizeof(text) - 1);
        return text;
}

static size_t count_of(const char *text, const char *part)
{
        size_t count = 0;
        for (; (text = strstr(text, part)); text++)
                count++;
        return count;
}

/* cmocka's assertions are for the main thread. */
static void must(int r)
{
        if (r < 0)
                errx(EXIT_FAILURE, "%s", threadperf_error());
}

static void nested_regions_add_up_by_tag(_unused_ void **state)
{
        struct threadperf *tp = new_counters(EVENTS, NULL, 0);
        double rate;

        for (int i = 0; i < 3; i++) {
                assert_ok(threadperf_region_begin(tp, "outer"));
                touch_pages(1000);
                for (int j = 0; j < 2; j++) {
                        char same_tag[] = "inner";
                        assert_ok(threadperf_region_begin(tp, same_tag));
                        touch_pages(500);
                        assert_ok(threadperf_region_end(tp, "inner"));
                }
                assert_ok(threadperf_region_end(tp, "outer"));
                touch_pages(700);
        }

        assert_int_equal(result(tp, "outer", THREADPERF_CALLING_THREAD, "calls"), 3);
        assert_int_equal(result(tp, "inner", gettid(), "calls"), 6);
        assert_in_range(result(tp, "outer", THREADPERF_ALL_THREADS, "faults"), 6000, 6000 + 2 * SLACK);
        assert_ok(threadperf_region_result_by_id(tp, "inner", 0, THREADPERF_FIRST_FREE_ID, &value));
        assert_in_range(value, 3000, 3000 + 2 * SLACK);
        assert_true(result(tp, "inner", 0, "time") < result(tp, "outer", 0, "time"));
        assert_ok(threadperf_region_double_by_name(tp, "inner", 0, "faults@rate", &rate));
        assert_close(rate, (double) result(tp, "inner", 0, "faults") * 1e9 /
                                   (double) result(tp, "inner", 0, "time"));
        threadperf_free(tp);
}

static int by_size(const void *a, const void *b)
{
        return (*(const uint64_t *) a > *(const uint64_t *) b) -
               (*(const uint64_t *) a < *(const uint64_t *) b);
}

static void percentiles_agree_with_a_stopwatch(_unused_ void **state)
{
        struct threadperf *tp = new_counters(EVENTS, NULL, 0);
        uint64_t inside[100], outside[100];

        for (size_t i = 0; i < 100; i++) {
                outside[i] = clock_ns(CLOCK_MONOTONIC_RAW);
                assert_ok(threadperf_region_begin(tp, "step"));
                inside[i] = clock_ns(CLOCK_MONOTONIC_RAW);
                spin((i * 37 % 100 + 1) * 10 * NSEC_PER_USEC);
                inside[i] = clock_ns(CLOCK_MONOTONIC_RAW) - inside[i];
                assert_ok(threadperf_region_end(tp, "step"));
                outside[i] = clock_ns(CLOCK_MONOTONIC_RAW) - outside[i];
        }
        qsort(inside, 100, sizeof(inside[0]), by_size);
        qsort(outside, 100, sizeof(outside[0]), by_size);

        assert_in_range(result(tp, "step", 0, "time.p50"), inside[49] * 90 / 100, outside[49] * 110 / 100);
        assert_in_range(result(tp, "step", 0, "time.p90"), inside[89] * 90 / 100, outside[89] * 110 / 100);
        assert_in_range(result(tp, "step", 0, "time.p99"), inside[98] * 90 / 100, outside[98] * 110 / 100);
        assert_in_range(result(tp, "step", 0, "time.max"), inside[99], outside[99]);
        threadperf_free(tp);
}

static void misuse_is_refused_and_loses_nothing(_unused_ void **state)
{
        struct threadperf *tp = new_counters(EVENTS ",none=cs:u", NULL, 0);

        assert_refused(threadperf_region_end(tp, "parse"), -EINVAL, "no open region");
        assert_refused(threadperf_region_begin(tp, ""), -EINVAL, "1 to 255");
        assert_ok(threadperf_region_begin(tp, "parse"));
        assert_refused(threadperf_region_end(tp, "other"), -EINVAL, "innermost open region is 'parse'");
        assert_refused(threadperf_region_result_by_name(tp, "parse", 0, "calls", &value), -ENODATA,
                       "no finished call");
        assert_ok(threadperf_region_end(tp, "parse"));
        assert_int_equal(result(tp, "parse", 0, "calls"), 1);
        assert_refused(threadperf_region_result_by_name(tp, "prase", 0, "calls", &value), -ENODATA,
                       "'parse'?");
        assert_refused(threadperf_region_result_by_name(tp, "parse", INT_MAX, "calls", &value), -ENODATA,
                       "thread");
        assert_refused(threadperf_region_result_by_name(tp, "parse", 0, "none", &value), -ENODATA,
                       "always read 0");
        assert_refused(threadperf_region_result_by_name(tp, "parse", 0, "region", &value), -EINVAL,
                       "no column");
        threadperf_free(tp);

        tp = new_counters("calls=task-clock", NULL, 0);
        assert_refused(threadperf_regions_csv(tp, NULL, 0), -EINVAL, "'calls' is taken");
        threadperf_free(tp);
}

static void limits_are_named(_unused_ void **state)
{
        struct threadperf *tp = new_counters("task-clock", NULL, 0);
        char tag[32];

        for (int i = 0; i < 65536; i++) {
                snprintf(tag, sizeof(tag), "tag-%d", i % 4096);
                assert_ok(threadperf_region_begin(tp, tag));
        }
        assert_refused(threadperf_region_begin(tp, tag), -EOVERFLOW, "65536");
        assert_ok(threadperf_region_end(tp, tag));
        assert_refused(threadperf_region_begin(tp, "one more"), -ENOSPC, "4096");
        threadperf_free(tp);
}

static void tags_stay_text_in_the_sheet(_unused_ void **state)
{
        struct threadperf *tp = new_counters(EVENTS, NULL, 0);
        char text[1024];

        assert_ok(threadperf_region_begin(tp, "=1+1"));
        assert_ok(threadperf_region_begin(tp, "a,\033b"));
        assert_ok(threadperf_region_end(tp, "a,\033b"));
        assert_ok(threadperf_region_end(tp, "=1+1"));
        assert_contains(sheet(tp), "region,tid,thread,calls,faults,task-clock,cs,time,time.p50,time.p90,time."
                                   "p99,time.max,status\r\n");
        assert_contains(sheet(tp), "'=1+1");
        assert_contains(sheet(tp), "\n\"a,");
        assert_in_range(threadperf_regions_printf(tp, text, sizeof(text)), 1, sizeof(text) - 1);
        assert_null(strchr(text, '\033'));
        assert_int_equal(count_of(text, "\n"), 3);
        threadperf_free(tp);
}

static atomic_int finished;

static void *work(void *tp)
{
        pthread_setname_np(pthread_self(), "worker");
        for (int i = 0; i < ROUNDS; i++) {
                const char *inner = i % 2 ? "odd" : "even";
                must(threadperf_region_begin(tp, "round"));
                must(threadperf_region_begin(tp, inner));
                if (i % 20 == 1)
                        touch_pages(4);
                must(threadperf_region_end(tp, inner));
                must(threadperf_region_end(tp, "round"));
        }
        finished++;
        return NULL;
}

static void threads_record_while_another_reads(_unused_ void **state)
{
        size_t descriptors = open_descriptors();
        struct threadperf *tp = new_counters(EVENTS, NULL, 0);
        size_t with_ours = open_descriptors();
        pthread_t threads[THREADS];
        uint64_t calls = 0;

        for (size_t i = 0; i < THREADS; i++)
                assert_int_equal(pthread_create(&threads[i], NULL, work, tp), 0);
        while (finished < THREADS) {
                if (threadperf_region_result_by_name(tp, "round", THREADPERF_ALL_THREADS, "calls", &value) ==
                    0) {
                        assert_true(value >= calls);
                        calls = value;
                }
                sheet(tp);
        }
        for (size_t i = 0; i < THREADS; i++)
                pthread_join(threads[i], NULL);

        assert_int_equal(result(tp, "round", THREADPERF_ALL_THREADS, "calls"), THREADS * ROUNDS);
        assert_int_equal(result(tp, "odd", THREADPERF_ALL_THREADS, "calls"), THREADS * ROUNDS / 2);
        assert_true(result(tp, "odd", THREADPERF_ALL_THREADS, "faults") >= THREADS * ROUNDS / 20 * 4);
        assert_int_equal(count_of(sheet(tp), ",worker,20000,"), THREADS);
        assert_int_equal(count_of(sheet(tp), ",worker,10000,"), 2 * THREADS);
        assert_int_equal(open_descriptors(), with_ours);
        threadperf_free(tp);
        assert_int_equal(open_descriptors(), descriptors);
}

static void *work_once(void *tp)
{
        must(threadperf_region_begin(tp, "job"));
        touch_pages(5);
        must(threadperf_region_end(tp, "job"));
        return NULL;
}

static void run_jobs(struct threadperf *tp, int count)
{
        for (int i = 0; i < count; i++) {
                pthread_t thread;
                assert_int_equal(pthread_create(&thread, NULL, work_once, tp), 0);
                pthread_join(thread, NULL);
        }
}

static void exited_threads_fold_and_memory_stays_flat(_unused_ void **state)
{
        struct threadperf *tp = new_counters(EVENTS, NULL, 0);

        run_jobs(tp, 1100);
        size_t heap = mallinfo2().uordblks;
        run_jobs(tp, 900);
        assert_in_range(mallinfo2().uordblks, 0, heap + 50000);

        assert_int_equal(result(tp, "job", THREADPERF_ALL_THREADS, "calls"), 2000);
        assert_true(result(tp, "job", THREADPERF_ALL_THREADS, "faults") >= 2000 * 5);
        assert_int_equal(count_of(sheet(tp), "\njob,"), 1001);
        assert_contains(sheet(tp), "\njob,,(exited),1000,");
        threadperf_free(tp);
}

/* The kernel reuses an id only after it has run through all the others, so the library gets ours. */
static _Atomic pid_t forced_tid;

pid_t gettid(void)
{
        return forced_tid ?: (pid_t) syscall(SYS_gettid);
}

static void a_reused_thread_id_has_all_its_rows(_unused_ void **state)
{
        struct threadperf *tp = new_counters(EVENTS, NULL, 0);

        forced_tid = 7;
        run_jobs(tp, 3);
        work_once(tp);
        assert_int_equal(result(tp, "job", 7, "calls"), 4);
        assert_int_equal(result(tp, "job", THREADPERF_CALLING_THREAD, "calls"), 1);

        forced_tid = 8;
        run_jobs(tp, 1);
        forced_tid = 9;
        run_jobs(tp, 998);
        assert_int_equal(result(tp, "job", 7, "calls"), 2);
        assert_int_equal(result(tp, "job", 8, "calls"), 1);

        run_jobs(tp, 3);
        forced_tid = 0;
        assert_int_equal(result(tp, "job", 7, "calls"), 1);
        assert_refused(threadperf_region_result_by_name(tp, "job", 8, "calls", &value), -ENODATA,
                       "that thread");
        assert_int_equal(result(tp, "job", 9, "calls"), 1000);
        assert_int_equal(result(tp, "job", THREADPERF_ALL_THREADS, "calls"), 1006);
        threadperf_free(tp);
}

static pthread_barrier_t barrier;

static void *outlive(void *slot)
{
        for (int i = 0; i < 2; i++) {
                pthread_barrier_wait(&barrier);
                work_once(*(struct threadperf **) slot);
                pthread_barrier_wait(&barrier);
        }
        return NULL;
}

static bool child_starts_afresh(struct threadperf *tp)
{
        if (threadperf_region_result_by_name(tp, "job", THREADPERF_ALL_THREADS, "calls", &value) != -ENODATA)
                return false;
        work_once(tp);
        return threadperf_region_result_by_name(tp, "job", THREADPERF_ALL_THREADS, "calls", &value) == 0 &&
               value == 1;
}

static void a_thread_may_outlive_the_object_and_a_fork(_unused_ void **state)
{
        struct threadperf *tp = new_counters(EVENTS, NULL, 0);
        pthread_t thread;
        int status;

        pthread_barrier_init(&barrier, NULL, 2);
        assert_int_equal(pthread_create(&thread, NULL, outlive, &tp), 0);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);

        pid_t child = fork();
        if (child == 0)
                _exit(child_starts_afresh(tp) ? EXIT_SUCCESS : EXIT_FAILURE);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);

        threadperf_free(tp);
        tp = new_counters(EVENTS, NULL, 0);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        assert_int_equal(result(tp, "job", THREADPERF_ALL_THREADS, "calls"), 1);
        threadperf_free(tp); /* as the thread exits */
        pthread_join(thread, NULL);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(nested_regions_add_up_by_tag),
                cmocka_unit_test(percentiles_agree_with_a_stopwatch),
                cmocka_unit_test(misuse_is_refused_and_loses_nothing),
                cmocka_unit_test(limits_are_named),
                cmocka_unit_test(tags_stay_text_in_the_sheet),
                cmocka_unit_test(threads_record_while_another_reads),
                cmocka_unit_test(exited_threads_fold_and_memory_stays_flat),
                cmocka_unit_test(a_reused_thread_id_has_all_its_rows),
                cmocka_unit_test(a_thread_may_outlive_the_object_and_a_fork),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
