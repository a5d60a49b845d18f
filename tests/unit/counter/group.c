/* On the real kernel. tests/guest/library.sh has what needs a PMU. */
#include "tests/support/unit.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "counter/group.h"
#include "counter/machine.h"
#include "tests/support/work.h"

enum {
        CLOCK,
        FAULTS,
        MINOR,
        EVENTS,
        SLACK = 150, /* faults of the test's own, which a sanitizer multiplies */
};

static struct encoding encodings[EVENTS];
static struct group_event events[EVENTS];
static struct reading readings[EVENTS];
static struct error error;

static void set_event(size_t index, const char *name)
{
        assert_int_equal(encoding_from_name(name, &encodings[index], &error), 0);
        events[index] = (struct group_event){ name, &encodings[index], 0 };
}

static struct group_spec usual_spec(void)
{
        if (!machine_counts_kernel() && !machine_user_only()) {
                print_message("this user may not count\n");
                skip();
        }
        set_event(CLOCK, "task-clock");
        set_event(FAULTS, "page-faults:u");
        set_event(MINOR, "minor-faults:u");
        return (struct group_spec){ .events = events, .n_events = EVENTS };
}

static struct group *open_group(const struct group_spec *spec)
{
        struct group *group = NULL;
        if (group_open(spec, &group, &error) < 0)
                fail_msg("%s", error.message);
        return group;
}

static void every_member_counts_from_the_open(_unused_ void **state)
{
        struct group_spec spec = usual_spec();

        for (spec.n_events = FAULTS + 1; spec.n_events <= EVENTS; spec.n_events++) {
                _cleanup_(group_freep) struct group *group = open_group(&spec);
                touch_pages(1000);
                assert_int_equal(group_read(group, readings), 0);
                assert_in_range(readings[spec.n_events - 1].value, 1000, 1000 + SLACK);
                assert_true(readings[CLOCK].value > 0 && readings[FAULTS].enabled > 0);
                assert_int_equal(readings[FAULTS].enabled, readings[FAULTS].running);
                assert_int_equal(group_descriptor_count(group), spec.n_events);
        }
}

static void a_refused_event_does_not_stop_the_others(_unused_ void **state)
{
        const struct group_spec spec = usual_spec();

        /* Its first variant opens and leads the batch before the second is found missing. */
        encodings[CLOCK].variants[1] = encodings[CLOCK].variants[0];
        encodings[CLOCK].variants[1].attr.config = 0xffff;
        encodings[CLOCK].n_variants = 2;

        _cleanup_(group_freep) struct group *group = open_group(&spec);
        touch_pages(1000);
        assert_int_equal(group_read(group, readings), 0);
        assert_contains(group_refusal(group, CLOCK)->message, "cannot count task-clock: this CPU or kernel");
        assert_true(readings[CLOCK].value == 0 && readings[CLOCK].enabled == 0);
        assert_null(group_refusal(group, FAULTS));
        assert_in_range(readings[FAULTS].value, 1000, 1000 + SLACK);
        assert_int_equal(group_descriptor_count(group), 2);
}

static void variants_are_summed(_unused_ void **state)
{
        const struct group_spec spec = usual_spec();

        encodings[FAULTS].variants[encodings[FAULTS].n_variants++] = encodings[MINOR].variants[0];
        _cleanup_(group_freep) struct group *group = open_group(&spec);
        touch_pages(1000);
        assert_int_equal(group_read(group, readings), 0);
        assert_in_range(readings[FAULTS].value, 2000, 2 * (1000 + SLACK));
}

static sem_t ready, go;
static pid_t worker_tid;

static void *work(_unused_ void *argument)
{
        worker_tid = gettid();
        sem_post(&ready);
        sem_wait(&go);
        touch_pages(1000);
        return NULL;
}

static void final_counts_outlive_the_thread(_unused_ void **state)
{
        struct group_spec spec = usual_spec();
        pthread_t thread;

        sem_init(&ready, 0, 0);
        sem_init(&go, 0, 0);
        assert_int_equal(pthread_create(&thread, NULL, work, NULL), 0);
        sem_wait(&ready);
        spec.tid = worker_tid;
        _cleanup_(group_freep) struct group *group = open_group(&spec);
        sem_post(&go);
        pthread_join(thread, NULL);
        while (tgkill(getpid(), worker_tid, 0) == 0)
                assert_int_equal(group_read(group, readings), 0);

        assert_int_equal(group_read(group, readings), 0);
        assert_in_range(readings[FAULTS].value, 1000, 1000 + SLACK);
        assert_in_range(readings[MINOR].value, 1000, 1000 + SLACK);
        assert_true(readings[CLOCK].value > 1000 * 100);

        struct group *late = NULL;
        assert_int_equal(group_open(&spec, &late, &error), -ESRCH);
}

/* The child faults 5,000 times, and its own child, before it execs. */
static void count_child(struct group_spec spec)
{
        int gate[2];
        char byte;

        assert_int_equal(pipe(gate), 0);
        spec.tid = fork();
        if (spec.tid == 0) {
                if (read(gate[0], &byte, 1) == 1 && fork() > 0)
                        wait(NULL);
                touch_pages(5000);
                execlp("true", "true", NULL);
                _exit(EXIT_FAILURE);
        }
        _cleanup_(group_freep) struct group *group = open_group(&spec);
        assert_int_equal(write(gate[1], "", 1), 1);
        waitpid(spec.tid, NULL, 0);
        close(gate[0]);
        close(gate[1]);
        assert_int_equal(group_read(group, readings), 0);
}

static void children_and_execs_count_as_asked(_unused_ void **state)
{
        struct group_spec spec = usual_spec();

        count_child(spec);
        assert_in_range(readings[MINOR].value, 5000, 6000);
        spec.inherit = true;
        count_child(spec);
        assert_in_range(readings[MINOR].value, 10000, 12000);
        spec.enable_on_exec = true;
        count_child(spec);
        assert_in_range(readings[MINOR].value, 1, 2000);
}

static void running_out_of_descriptors_leaks_none(_unused_ void **state)
{
        const struct group_spec spec = usual_spec();
        size_t before = open_descriptors();
        struct group *group = NULL;
        struct rlimit usual;

        int lowest = dup(STDERR_FILENO);
        close(lowest);
        getrlimit(RLIMIT_NOFILE, &usual);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ (rlim_t) lowest + 1, usual.rlim_max });
        int r = group_open(&spec, &group, &error);
        setrlimit(RLIMIT_NOFILE, &usual);

        assert_int_equal(r, -EMFILE);
        assert_contains(error.message, "file descriptors");
        assert_contains(error.remedy, "ulimit -n");
        assert_int_equal(open_descriptors(), before);
}

/* This one runs last. */
static void a_denial_names_the_setting(_unused_ void **state)
{
        become_ordinary_user();
        if (!machine_user_only()) {
                print_message("needs kernel.perf_event_paranoid=2\n");
                skip();
        }
        set_event(FAULTS, "page-faults");
        const struct perf_event_attr *attr = &encodings[FAULTS].variants[0].attr;
        assert_int_equal(counter_open("page-faults", attr, 0, -1, -1, &error), -EACCES);
        assert_contains(error.message, "cannot count page-faults: kernel.perf_event_paranoid is 2");
        assert_contains(error.remedy, "modifier u");

        set_event(FAULTS, "page-faults:u");
        assert_int_equal(counter_open("page-faults:u", attr, -1, 0, -1, &error), -EACCES);
        assert_contains(error.message, "a whole CPU needs CAP_PERFMON");
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(every_member_counts_from_the_open),
                cmocka_unit_test(a_refused_event_does_not_stop_the_others),
                cmocka_unit_test(variants_are_summed),
                cmocka_unit_test(final_counts_outlive_the_thread),
                cmocka_unit_test(children_and_execs_count_as_asked),
                cmocka_unit_test(running_out_of_descriptors_leaks_none),
                cmocka_unit_test(a_denial_names_the_setting),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
