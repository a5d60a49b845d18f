/* The fd engine on commands. Built twice, like engine.c. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "tests/unit/daemon/fd/rig.h"

struct run {
        pid_t pid;
        int input, output;
        int truth; /* an independent count of its faults */
        struct rusage usage;
};

static void start(struct run *run, const char *script)
{
        int input[2], output[2];
        char byte;

        assert_int_equal(pipe2(input, O_CLOEXEC), 0);
        assert_int_equal(pipe2(output, O_CLOEXEC), 0);
        *run = (struct run){ .pid = fork(), .input = input[1], .output = output[0] };
        if (run->pid == 0) {
                dup2(input[0], STDIN_FILENO);
                dup2(output[1], STDOUT_FILENO);
                if (read(STDIN_FILENO, &byte, 1) == 1) {
                        fault(1000); /* not the command's */
                        execl("/bin/sh", "sh", "-c", script, NULL);
                }
                _exit(1);
        }
        close(input[0]);
        close(output[1]);

        struct perf_event_attr attr = rig.slots[FAULTS].encoding.variants[0].attr;
        struct error error;
        attr.inherit = attr.disabled = attr.enable_on_exec = true;
        run->truth = counter_open("page-faults:u", &attr, run->pid, -1, -1, &error);
        watch_command(run->pid);
}

static void send_line(const struct run *run)
{
        assert_int_equal(write(run->input, "\n", 1), 1);
}

static void await_line(const struct run *run)
{
        char byte;
        assert_int_equal(read(run->output, &byte, 1), 1);
}

static void poll_until_alive(const char *thread, size_t count)
{
        for (int tries = 0; tries < 50000 && threads_alive(thread) != count; tries++) {
                nap(1);
                collect();
        }
        assert_int_equal(threads_alive(thread), count);
}

/* Waits for the end, and checks that the rows add up to the true total. */
static void finish(struct run *run, bool polling)
{
        uint64_t truth = 0;
        int status;

        while (wait4(run->pid, &status, polling ? WNOHANG : 0, &run->usage) == 0)
                collect();
        collect();

        assert_int_equal(status, 0);
        assert_int_equal(read(run->truth, &truth, sizeof(truth)), sizeof(truth));
        assert_int_equal(counted("*", "*", FAULTS).value, truth);
        assert_int_equal(rig.engine->lost, 0);
        for (size_t slot = 0; slot < WAIT; slot++) {
                struct reading total = counted("*", "*", slot);
                assert_true(total.enabled > 0 && total.running == total.enabled);
        }
        close(run->input);
        close(run->output);
        close(run->truth);
}

static void a_command_that_no_poll_meets_is_whole_and_named(_unused_ void **state)
{
        struct run run;

        start(&run, ":");
        collect();
        assert_int_equal(spans_seen("*"), 0);
        send_line(&run);
        finish(&run, false);

        assert_in_range(counted("sh", "sh", FAULTS).value, 10, 999);
        assert_int_equal(counted("*", STRAY, FAULTS).value, 0);
        assert_int_equal(threads_alive("*"), 0);
}

static void unseen_descendants_have_no_name(_unused_ void **state)
{
        struct run run;

        start(&run, "for i in 1 2 3 4 5 6 7 8 9 10; do sleep 0.002; done");
        send_line(&run);
        finish(&run, false);

        assert_true(counted(STRAY, STRAY, FAULTS).value > 100);
        assert_int_equal(counted("sh", STRAY, FAULTS).value, 0);
        assert_true(counted(STRAY, STRAY, VOLUNTARY).value >= 10);
}

static void switches_are_true_however_polls_fall(_unused_ void **state)
{
        struct run run;

        start(&run, "i=0; while [ $i -lt 100 ]; do sleep 0.001; i=$((i + 1)); done");
        send_line(&run);
        finish(&run, true);

        /* rusage also has each process's last switch, and those before the exec. */
        long voluntary = run.usage.ru_nvcsw - 101;
        assert_in_range(counted("*", "*", VOLUNTARY).value, voluntary - 30, voluntary + 10);
        assert_in_range(counted("*", "*", SWITCHES).value, counted("*", "*", VOLUNTARY).value,
                        run.usage.ru_nvcsw + run.usage.ru_nivcsw);
}

static void a_second_exec_leaves_the_first_name_out(_unused_ void **state)
{
        struct run run;

        start(&run, "exec sleep 0");
        send_line(&run);
        finish(&run, false);
        assert_int_equal(counted("sh", "*", FAULTS).value, 0);
}

static void an_orphan_stays_in_the_lineage(_unused_ void **state)
{
        struct run run;

        start(&run, "exec 3<&0; (cat <&3 &); echo; read -r line <&3 || true");
        send_line(&run);
        await_line(&run);
        poll_until_alive("cat", 1);
        closep(&run.input);
        poll_until_alive("cat", 0);
        finish(&run, false);
}

static void a_descendant_that_is_met_has_its_own_row(_unused_ void **state)
{
        struct run run;

        start(&run, "head -c 20 | cat; true");
        send_line(&run);
        poll_until_alive("head", 1);
        /* A poll may have met it halfway through its exec. Work between polls that differ has no name. */
        for (int i = 0; i < 10; i++) {
                nap(2);
                collect();
        }
        for (int i = 0; i < 20; i++)
                send_line(&run);
        await_line(&run);
        finish(&run, false);
        assert_true(counted("head", "head", CLOCK).value > 0);
}

static void a_child_that_never_execs_leaves_nothing(_unused_ void **state)
{
        struct run run;

        start(&run, ":");
        kill(run.pid, SIGKILL);
        waitpid(run.pid, NULL, 0);
        collect();

        assert_int_equal(spans_seen("*"), 0);
        assert_int_equal(engine_fact("engine-descriptors"), 0);
        assert_null(tracker_find_process(rig.tracker, run.pid));
        close(run.input);
        close(run.output);
        close(run.truth);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                RIG_TEST(a_command_that_no_poll_meets_is_whole_and_named),
                RIG_TEST(unseen_descendants_have_no_name),
                RIG_TEST(switches_are_true_however_polls_fall),
                RIG_TEST(a_second_exec_leaves_the_first_name_out),
                RIG_TEST(an_orphan_stays_in_the_lineage),
                RIG_TEST(a_descendant_that_is_met_has_its_own_row),
                RIG_TEST(a_child_that_never_execs_leaves_nothing),
        };
#ifdef AS_ORDINARY_USER
        become_ordinary_user();
#endif
        return rig_run(tests, ELEMENTSOF(tests));
}
