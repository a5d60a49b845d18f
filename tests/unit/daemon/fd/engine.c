/* The fd engine on real threads. Built twice: AS_ORDINARY_USER takes other paths for the same results. */
#include <poll.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "tests/unit/daemon/fd/rig.h"

static uint64_t faults_of(const char *thread)
{
        return counted("*", thread, FAULTS).value;
}

static bool is_exact(struct reading reading)
{
        return reading.enabled > 0 && reading.running == reading.enabled;
}

static void rename_to_b(_unused_ size_t argument)
{
        prctl(PR_SET_NAME, "b");
}

static void counts_only_what_is_wanted(_unused_ void **state)
{
        struct actor wanted, other;

        actor_start(&wanted, "a");
        actor_start(&other, "other");
        actor_do(&wanted, fault, 500);
        assert_int_equal(engine_fact("engine-descriptors"), 0);
        watch("a");
        assert_int_equal(engine_fact("threads-counted"), 1);

        actor_do(&wanted, fault, 1000);
        actor_do(&other, fault, 1000);
        collect();
        assert_faults(faults_of("*"), 1000);

        unwatch();
        assert_int_equal(engine_fact("engine-descriptors"), 0);
        assert_int_equal(engine_fact("threads-tapped"), 0);
        actor_stop(&wanted);
        actor_stop(&other);
}

static void work_stays_with_the_name_that_did_it(_unused_ void **state)
{
        struct actor actor;

        actor_start(&actor, "a");
        watch(NULL);
        actor_do(&actor, fault, 1000);
        collect();
        actor_do(&actor, rename_to_b, 0);
        collect();
        actor_do(&actor, fault, 3000);
        actor_stop(&actor);
        collect();

        assert_faults(faults_of("a"), 1000);
        assert_faults(faults_of("b"), 3000);
        assert_faults(faults_of(STRAY), 0);
        assert_int_equal(threads_alive("[ab]"), 0);
}

static void fault_under_two_names(size_t and_back)
{
        fault(1000);
        prctl(PR_SET_NAME, "b");
        fault(3000);
        if (and_back)
                prctl(PR_SET_NAME, "a");
}

static void work_across_a_rename_is_unattributed(_unused_ void **state)
{
        struct actor stays, returns, exits;

        actor_start(&stays, "a");
        actor_start(&returns, "a");
        actor_start(&exits, "a");
        watch(NULL);
        actor_do(&stays, fault_under_two_names, false);
        actor_do(&returns, fault_under_two_names, true);
        actor_do(&exits, fault_under_two_names, false);
        actor_stop(&exits);
        collect();

        assert_int_equal(faults_of("[ab]"), 0);
        assert_true(worked_unseen("a") && worked_unseen("b"));
        assert_in_range(faults_of(STRAY), 12000, 12200);
        assert_int_equal(threads_alive("a"), 1);
        assert_int_equal(threads_alive("b"), 1);
        actor_stop(&stays);
        actor_stop(&returns);
}

static void a_sleeping_thread_is_found_under_a_name_given_from_outside(_unused_ void **state)
{
        struct actor actor;

        actor_start(&actor, "a");
        watch(NULL);
        collect();
        pthread_setname_np(actor.thread, "b");
        collect();
        assert_int_equal(threads_alive("b"), 1);
        assert_false(worked_unseen("[ab]"));
        actor_stop(&actor);
}

static void a_thread_found_after_its_work_does_not_read_zero(_unused_ void **state)
{
        struct actor idle, late;

        actor_start(&idle, "idle");
        watch("*");
        actor_start(&late, "late");
        actor_do(&late, fault, 1000);
        collect();
        assert_true(worked_unseen("late"));
        assert_false(worked_unseen("idle"));
        actor_stop(&idle);
        actor_stop(&late);
}

static void a_thread_is_counted_once_it_takes_a_wanted_name(_unused_ void **state)
{
        struct actor actor;

        watch("b");
        actor_start(&actor, "a");
        collect();
        actor_do(&actor, fault, 1000);
        actor_do(&actor, rename_to_b, 0);
        collect();
        actor_do(&actor, fault, 300);
        collect();
        assert_faults(faults_of("*"), 300);
        actor_stop(&actor);
}

static void *short_life(_unused_ void *argument)
{
        prctl(PR_SET_NAME, "short");
        fault(20);
        return NULL;
}

static void start_short_lives(size_t count)
{
        for (size_t i = 0; i < count; i++) {
                pthread_t thread;
                pthread_create(&thread, NULL, short_life, NULL);
                pthread_join(thread, NULL);
        }
}

static int truth_fd;

/* An independent count of the calling thread and all that it starts. */
static void open_truth(_unused_ size_t argument)
{
        struct perf_event_attr attr = rig.slots[FAULTS].encoding.variants[0].attr;
        struct error error;

        attr.inherit = true;
        truth_fd = counter_open("page-faults:u", &attr, 0, -1, -1, &error);
}

static uint64_t read_truth(void)
{
        uint64_t value = 0;
        assert_int_equal(read(truth_fd, &value, sizeof(value)), sizeof(value));
        return value;
}

static void rows_add_up_to_the_true_total(_unused_ void **state)
{
        struct actor creator;

        actor_start(&creator, "creator");
        actor_do(&creator, open_truth, 0);
        watch(NULL);
        uint64_t before = read_truth();
        for (int round = 0; round < 6; round++) {
                actor_do(&creator, start_short_lives, 100);
                collect();
        }

        assert_true(faults_of(STRAY) >= 12000);
        assert_int_equal(faults_of("creator") + faults_of(STRAY), read_truth() - before);
        assert_true(is_exact(counted("*", STRAY, CLOCK)));
        assert_int_equal(counted("*", STRAY, WAIT).running, 0);
        assert_true(counted("*", STRAY, WAIT).enabled > 0);
        close(truth_fd);
        actor_stop(&creator);
}

static void work_before_the_attach_is_unattributed(_unused_ void **state)
{
        struct actor actor;

        watch(NULL);
        actor_start(&actor, "a");
        actor_do(&actor, fault, 1000);
        collect();
        actor_do(&actor, fault, 300);
        collect();
        assert_in_range(faults_of(STRAY), 1000, 1200);
        assert_faults(faults_of("a"), 300);
        actor_stop(&actor);
}

static void fault_in_a_child(size_t pages)
{
        pid_t pid = fork();
        if (pid == 0) {
                fault(pages);
                _exit(0);
        }
        waitpid(pid, NULL, 0);
}

static void a_child_process_is_not_its_parents_work(_unused_ void **state)
{
        struct actor actor;

        actor_start(&actor, "a");
        watch(NULL);
        actor_do(&actor, fault_in_a_child, 5000);
        collect();
        assert_int_equal(faults_of(STRAY), 0);
        assert_true(faults_of("a") < 1000);
        actor_stop(&actor);
}

static atomic_bool stopping;

static void *spin(_unused_ void *argument)
{
        prctl(PR_SET_NAME, "spinner");
        while (!stopping)
                continue;
        return NULL;
}

static void a_running_thread_is_current_and_leaves_nothing_unattributed(_unused_ void **state)
{
        pthread_t spinner;
        clockid_t clock;

        stopping = false;
        pthread_create(&spinner, NULL, spin, NULL);
        pthread_getcpuclockid(spinner, &clock);
        while (clock_ns(clock) < 5 * NSEC_PER_MSEC)
                nap(1);
        watch(NULL);

        for (int round = 0; round < 20; round++) {
                uint64_t before = counted("*", "spinner", CLOCK).value, from = clock_ns(clock);
                while (clock_ns(clock) < from + NSEC_PER_MSEC)
                        nap(1);
                /* A birth makes the engine read the inherited counters. */
                fault_in_a_child(1);
                collect();
                assert_true(counted("*", "spinner", CLOCK).value - before > NSEC_PER_MSEC / 2);
        }
        stopping = true;
        pthread_join(spinner, NULL);
        collect();
        assert_int_equal(counted("*", STRAY, CLOCK).value, 0);
}

static struct rusage usage;

static void note_usage(_unused_ size_t argument)
{
        getrusage(RUSAGE_THREAD, &usage);
}

static void switches_are_true_even_after_the_exit(_unused_ void **state)
{
        struct actor actor;

        actor_start(&actor, "a");
        actor_do(&actor, note_usage, 0);
        struct rusage first = usage;
        watch("a");
        actor_do(&actor, nap, 100);
        actor_do(&actor, note_usage, 0);
        collect();

        /* The sleep after the first note is not watched, and the one after the second is. */
        assert_in_range(counted("*", "a", VOLUNTARY).value, usage.ru_nvcsw - first.ru_nvcsw - 1,
                        usage.ru_nvcsw - first.ru_nvcsw + 1);
        assert_true(is_exact(counted("*", "a", MIGRATIONS)));
        assert_true(rig.slots[WAIT].unavailable || is_exact(counted("*", "a", WAIT)));

        actor_do(&actor, nap, 200);
        actor_do(&actor, note_usage, 0);
        actor_stop(&actor);
        collect();

        long switches = usage.ru_nvcsw + usage.ru_nivcsw - first.ru_nvcsw - first.ru_nivcsw;
        assert_true(is_exact(counted("*", "a", SWITCHES)));
        assert_in_range(counted("*", "a", SWITCHES).value, switches - 3, switches + 5);
        assert_false(is_exact(counted("*", "a", VOLUNTARY)));
}

static void *churn(_unused_ void *argument)
{
        while (!stopping)
                start_short_lives(1);
        return NULL;
}

static void threads_may_vanish_during_the_attach(_unused_ void **state)
{
        struct actor crowd[50];
        pthread_t churner;

        for (size_t i = 0; i < ELEMENTSOF(crowd); i++)
                actor_start(&crowd[i], "crowd");
        stopping = false;
        pthread_create(&churner, NULL, churn, NULL);
        for (int round = 0; round < 20; round++) {
                watch(NULL);
                collect();
                assert_int_equal(threads_alive("crowd"), ELEMENTSOF(crowd));
                assert_true(engine_fact("threads-counted") > ELEMENTSOF(crowd));
                unwatch();
                assert_int_equal(engine_fact("engine-descriptors"), 0);
        }
        assert_int_equal(rig.engine->lost, 0);

        stopping = true;
        pthread_join(churner, NULL);
        for (size_t i = 0; i < ELEMENTSOF(crowd); i++)
                actor_stop(&crowd[i]);
}

static void past_the_budget_threads_are_lost_not_zero(_unused_ void **state)
{
        struct actor crowd[40], last;
        struct rlimit limit;

        for (size_t i = 0; i < ELEMENTSOF(crowd); i++)
                actor_start(&crowd[i], "a-crowd");
        actor_start(&last, "a-last");
        getrlimit(RLIMIT_NOFILE, &limit);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 330, limit.rlim_max });
        watch("a-*");
        setrlimit(RLIMIT_NOFILE, &limit);

        actor_do(&last, fault, 100);
        collect();
        assert_true(rig.engine->lost > 0);
        assert_in_range(engine_fact("engine-descriptors"), 1, 330 - 256);
        assert_true(worked_unseen("a-last"));
        assert_int_equal(counted("*", "a-last", FAULTS).running, 0);
        assert_int_equal(counted("*", "a-last", CLOCK).running, 0);

        /* Room that comes free is used. */
        for (size_t i = 0; i < ELEMENTSOF(crowd); i++)
                actor_stop(&crowd[i]);
        collect();
        uint64_t lost = rig.engine->lost;
        actor_do(&last, fault, 300);
        collect();
        assert_faults(faults_of("a-last"), 300);
        assert_int_equal(rig.engine->lost, lost);
        actor_stop(&last);
}

static void a_thread_is_not_buried_when_proc_cannot_be_read(_unused_ void **state)
{
        struct actor actor;
        struct rlimit limit;

        actor_start(&actor, "a");
        watch("a");
        actor_do(&actor, fault, 500);
        getrlimit(RLIMIT_NOFILE, &limit);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
        collect();
        setrlimit(RLIMIT_NOFILE, &limit);
        collect();

        assert_int_equal(spans_seen("a"), 1);
        assert_faults(faults_of("a"), 500);
        actor_stop(&actor);
}

static void a_birth_asks_for_a_poll(_unused_ void **state)
{
        struct pollfd wake = { .fd = rig.engine->wake_fd, .events = POLLIN };
        struct actor actor;

        watch(NULL);
        collect();
        assert_int_equal(poll(&wake, 1, 0), 0);
        actor_start(&actor, "a");
        assert_int_equal(poll(&wake, 1, 20000), 1);
        collect();
        assert_int_equal(poll(&wake, 1, 0), 0);
        actor_stop(&actor);
}

static void a_slot_can_close_and_return_while_others_count(_unused_ void **state)
{
        struct slot *slot = &rig.slots[SWITCHES];
        struct actor actor;
        struct error error;

        actor_start(&actor, "a");
        watch(NULL);
        actor_do(&actor, fault, 500);
        collect();
        rig.engine->ops->close(rig.engine, slot);
        actor_do(&actor, fault, 500);
        actor_do(&actor, nap, 100);
        assert_int_equal(rig.engine->ops->open(rig.engine, &slot, 1, &error), 0);
        watch(NULL);
        uint64_t before = counted("*", "a", SWITCHES).value;
        actor_do(&actor, nap, 20);
        collect();

        assert_faults(faults_of("a"), 1000);
        assert_in_range(counted("*", "a", SWITCHES).value - before, 15, 60);
        assert_int_equal(faults_of(STRAY), 0);
        actor_stop(&actor);
}

static void ids_in_our_own_namespace_stay_as_they_are(_unused_ void **state)
{
        struct actor actor;
        int32_t id = 0;

        actor_start(&actor, "a");
        assert_int_equal(rig.engine->ops->translate_id(rig.engine, getpid(), actor.tid, &id), 0);
        assert_int_equal(id, actor.tid);
        actor_stop(&actor);
        assert_int_equal(rig.engine->ops->translate_id(rig.engine, getpid(), actor.tid, &id), -ESRCH);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                RIG_TEST(counts_only_what_is_wanted),
                RIG_TEST(work_stays_with_the_name_that_did_it),
                RIG_TEST(work_across_a_rename_is_unattributed),
                RIG_TEST(a_sleeping_thread_is_found_under_a_name_given_from_outside),
                RIG_TEST(a_thread_found_after_its_work_does_not_read_zero),
                RIG_TEST(a_thread_is_counted_once_it_takes_a_wanted_name),
                RIG_TEST(rows_add_up_to_the_true_total),
                RIG_TEST(work_before_the_attach_is_unattributed),
                RIG_TEST(a_child_process_is_not_its_parents_work),
                RIG_TEST(a_running_thread_is_current_and_leaves_nothing_unattributed),
                RIG_TEST(switches_are_true_even_after_the_exit),
                RIG_TEST(threads_may_vanish_during_the_attach),
                RIG_TEST(past_the_budget_threads_are_lost_not_zero),
                RIG_TEST(a_thread_is_not_buried_when_proc_cannot_be_read),
                RIG_TEST(a_birth_asks_for_a_poll),
                RIG_TEST(a_slot_can_close_and_return_while_others_count),
                RIG_TEST(ids_in_our_own_namespace_stay_as_they_are),
        };
#ifdef AS_ORDINARY_USER
        become_ordinary_user();
#endif
        return rig_run(tests, ELEMENTSOF(tests));
}
