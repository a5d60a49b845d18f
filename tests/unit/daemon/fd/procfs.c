#include "daemon/engine/fd/procfs.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "tests/support/unit.h"

static struct thread_stat parse(const char *name, char state, unsigned flags)
{
        struct thread_stat stat;
        char text[256];

        snprintf(text, sizeof(text),
                 "9 (%s) %c 7 9 9 0 -1 %u 1 2 3 4 5 6 0 0 -21 -20 3 0 555 0 0 1 2 3 4096 0", name, state,
                 flags);
        assert_int_equal(procfs_parse_stat(text, &stat), 0);
        return stat;
}

static void a_name_may_hold_anything(_unused_ void **state)
{
        static const char *const names[] = { "", ") Z 1 (", "a\nb", "((", "fifteen-bytes-x" };

        for (size_t i = 0; i < ELEMENTSOF(names); i++) {
                struct thread_stat stat = parse(names[i], 'R', 0);
                assert_string_equal(stat.name, names[i]);
                assert_true(stat.runnable && !stat.dead);
                assert_int_equal(stat.parent_pid, 7);
                assert_int_equal(stat.n_threads, 3);
                assert_int_equal(stat.start_time, 555);
                assert_int_equal(stat.stack, 4096);
        }
}

static void kernel_names_are_as_the_kernel_keeps_them(_unused_ void **state)
{
        assert_string_equal(parse("kworker/0:1-events", 'I', 0x200020).name, "kworker/0:1");
        assert_string_equal(parse("kworker/u8:2+flush-8:0", 'R', 0x200020).name, "kworker/u8:2");
        assert_string_equal(parse("kworker/R-mm_percpu_wq", 'I', 0x200020).name, "kworker/R-mm_pe");
        assert_string_equal(parse("kworker/0:1-me", 'S', 0).name, "kworker/0:1-me");
        assert_true(parse("kthreadd", 'S', 0x200000).kernel);
}

static void a_cut_off_stat_is_an_error(_unused_ void **state)
{
        struct thread_stat stat;

        assert_int_equal(procfs_parse_stat("", &stat), -EIO);
        assert_int_equal(procfs_parse_stat("9 (a)", &stat), -EIO);
        assert_int_equal(procfs_parse_stat("9 (a) S 1 2 3", &stat), -EIO);
}

static void either_file_gives_our_switches(_unused_ void **state)
{
        _cleanup_close_ int proc = procfs_open();
        struct rusage before, after;

        prctl(PR_SET_NAME, "\nnr_switches: 0");
        for (uint32_t file = SCHED_FILE_SCHED; file <= SCHED_FILE_STATUS; file *= 2) {
                struct sched_stat stat;

                usleep(1000);
                getrusage(RUSAGE_THREAD, &before);
                int r = procfs_sched(proc, getpid(), getpid(), file, &stat);
                getrusage(RUSAGE_THREAD, &after);
                if (r == -ESRCH && file == SCHED_FILE_SCHED)
                        continue; /* the kernel has no CONFIG_SCHED_DEBUG */
                assert_int_equal(r, 0);
                assert_in_range(stat.voluntary, before.ru_nvcsw, after.ru_nvcsw);
                assert_in_range(stat.involuntary, before.ru_nivcsw, after.ru_nivcsw);
        }
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(a_name_may_hold_anything),
                cmocka_unit_test(kernel_names_are_as_the_kernel_keeps_them),
                cmocka_unit_test(a_cut_off_stat_is_an_error),
                cmocka_unit_test(either_file_gives_our_switches),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
