/* The BPF log's replay, on scripted marks and records: orders of events that a kernel gives only by chance.
 */
#include "tests/support/unit.h"

#include <stdlib.h>

#include "daemon/engine/bpf/marks.h"
#include "daemon/engine/bpf/records.h"

enum {
        TID = 100,
        FAULTS = 0,
        CYCLES = 1,
        CLOCK = 2,
};

/* By the first letter of the thread's name. Those that start with 'u' are unwatched. */
static struct reading sums[128][3];
static struct timelines timelines;
static uint64_t changes;
static struct mark alive; /* all that the task iterator shows during a replay */
static unsigned cgroups_missed;

static const struct layout layout = { .n_counters = 2 };
static const struct feeds feeds = {
        .items = { { FAULTS, BUILTIN_NONE, FAULTS },
                   { CYCLES, BUILTIN_NONE, CYCLES },
                   { CLOCK, BUILTIN_TASK_CLOCK, 0 } },
        .count = 3,
        .counts_faults[FAULTS] = true,
};

static void on_moved(_unused_ void *context, _unused_ struct span *from, struct span *to,
                     _unused_ uint64_t time)
{
        if (to && to->identity.name[0] != 'u')
                to->members = (struct member *) to;
}

static void on_counted(_unused_ void *context, struct span *span, const struct sample *sample)
{
        for (size_t slot = 0; slot < 3; slot++) {
                struct reading *sum = &sums[(uint8_t) span->identity.name[0]][slot];
                sum->value += sample->readings[slot].value;
                sum->enabled += sample->readings[slot].enabled;
                sum->running += sample->readings[slot].running;
        }
}

static void on_released(_unused_ void *context, _unused_ struct span *span)
{
}

static void on_missed_cgroup(_unused_ void *context)
{
        cgroups_missed++;
}

static void mark(enum block_kind kind, char name, uint64_t time, uint64_t start_time)
{
        struct mark mark = {
                .block = { kind, sizeof(mark) },
                .tid = TID,
                .time = time,
                .start_time = start_time,
                .process_start_time = start_time,
                .stamp.changes = kind == MARK_FOUND || kind == MARK_EXITED ? changes : ++changes,
                .own_pid = TID,
                .own_tid = TID,
                .name = { name },
        };
        if (kind == MARK_FOUND)
                timelines_apply_found(
                        &timelines, &(struct buffer){ .data = (char *) &mark, .length = sizeof(mark) }, time);
        else
                timelines_apply_mark(&timelines, &mark,
                                     &(struct buffer){ .data = (char *) &alive, .length = sizeof(alive) });
        tracker_publish(timelines.tracker);
}

static void cut_remotely(uint64_t start, uint32_t faults)
{
        timelines_apply_cut(&timelines,
                            &(struct cut){ .tid = TID, .entered_as = TID, .start = start, .faults = faults });
}

static bool deliver(struct record header, uint64_t faults, uint64_t cycles)
{
        struct record *record = calloc(1, sizeof(*record) + 2 * sizeof(struct counted));

        *record = header;
        record->tid = TID;
        record->slices = 1;
        record->counters[FAULTS].value = faults;
        record->counters[CYCLES].value = cycles;
        bool unwanted =
                record_deliver(record, &layout, &feeds, timeline_find(&timelines, TID), timelines.tracker);
        free(record);
        return unwanted;
}

static int set_up(_unused_ void **state)
{
        memset(sums, 0, sizeof(sums));
        changes = cgroups_missed = 0;
        alive = (struct mark){ .block = { MARK_FOUND, sizeof(alive) } };
        timelines = (struct timelines){ .tracker = tracker_new(
                                                &(struct tracker_listener){ on_moved, on_counted, on_released,
                                                                            NULL, NULL, on_missed_cgroup }) };
        return 0;
}

static int tear_down(_unused_ void **state)
{
        timelines_clear(&timelines);
        assert_null(timelines.by_tid);
        tracker_free(timelines.tracker);
        return 0;
}

static void a_record_may_come_a_collection_after_the_next_mark(_unused_ void **state)
{
        mark(MARK_FOUND, 'a', 0, 1);
        mark(MARK_RENAMED, 'b', 100, 1);
        timelines_age(&timelines);
        deliver((struct record){ .stamp.changes = 1, .start = 150, .clock = 5 }, 30, 0);
        deliver((struct record){ .stamp.changes = 0, .start = 50, .clock = 5 }, 10, 0);
        timelines_age(&timelines);

        assert_int_equal(sums['a'][FAULTS].value, 10);
        assert_int_equal(sums['b'][FAULTS].value, 30);
        assert_int_equal(timeline_find(&timelines, TID)->n_segments, 1);
}

static void a_change_from_another_cpu_splits_the_slice(_unused_ void **state)
{
        mark(MARK_FOUND, 'a', 0, 1);
        mark(MARK_RENAMED, 'b', 1300, 1);
        cut_remotely(1000, 507);
        deliver(
                (struct record){
                        .flags = RECORD_CUT, .stamp.changes = 1, .start = 1000, .clock = 400, .faults = 540 },
                40, 800);

        assert_int_equal(sums['a'][CLOCK].value, 300);
        assert_int_equal(sums['b'][CLOCK].value, 100);
        assert_int_equal(sums['a'][FAULTS].value, 7);
        assert_int_equal(sums['b'][FAULTS].value, 33);
        assert_int_equal(sums['a'][CYCLES].value, 600);
        assert_int_equal(sums['b'][CYCLES].value, 200);
}

/* An unwatched thread's slice starts from stale baselines, which hold other threads' work. */
static void nothing_stale_is_charged(_unused_ void **state)
{
        mark(MARK_FOUND, 'a', 0, 1);
        mark(MARK_RENAMED, 'u', 500, 1);
        assert_true(deliver((struct record){ .stamp.changes = 1 }, 0, 0));
        mark(MARK_RENAMED, 'b', 9000, 1);
        cut_remotely(10, 100);
        assert_false(deliver((struct record){ .flags = RECORD_CUT | RECORD_UNWATCHED,
                                              .stamp.changes = 2,
                                              .entered.changes = 1,
                                              .start = 10,
                                              .clock = 9090,
                                              .faults = 103 },
                             7000, 5000));

        assert_int_equal(sums['a'][CLOCK].value, 0);
        assert_int_equal(sums['b'][CLOCK].value, 100);
        assert_int_equal(sums['b'][FAULTS].value, 3);
        assert_int_equal(sums['b'][CYCLES].enabled, 100);
        assert_int_equal(sums['b'][CYCLES].running, 0);
}

static void an_id_may_be_reused_before_the_last_switch(_unused_ void **state)
{
        mark(MARK_FOUND, 'a', 0, 1);
        mark(MARK_BORN, 'b', 100, 2);
        mark(MARK_EXITED, 0, 110, 1);
        deliver((struct record){ .stamp.changes = 0, .start = 50, .clock = 5 }, 10, 0);
        deliver((struct record){ .stamp.changes = 1, .start = 150, .clock = 5 }, 30, 0);

        assert_int_equal(sums['a'][FAULTS].value, 10);
        assert_int_equal(sums['b'][FAULTS].value, 30);
        assert_int_equal(tracker_find_thread(timelines.tracker, TID)->start_time, 2);
}

static void a_birth_already_found_is_one_thread(_unused_ void **state)
{
        mark(MARK_FOUND, 'b', 200, 2);
        uint64_t serial = tracker_find_thread(timelines.tracker, TID)->serial;
        mark(MARK_BORN, 'a', 100, 2);
        mark(MARK_RENAMED, 'b', 150, 2);

        assert_int_equal(tracker_find_thread(timelines.tracker, TID)->serial, serial);
        assert_string_equal(tracker_find_thread(timelines.tracker, TID)->span->identity.name, "b");
}

static void an_unseen_slice_keeps_only_its_own_work(_unused_ void **state)
{
        mark(MARK_FOUND, 'a', 0, 1);
        deliver((struct record){ .flags = RECORD_CUT | RECORD_UNSEEN,
                                 .start = 10,
                                 .clock = 50,
                                 .faults_before = 4,
                                 .faults = 9 },
                700, 800);

        assert_int_equal(sums['a'][CLOCK].value, 50);
        assert_int_equal(sums['a'][FAULTS].value, 5);
        assert_int_equal(sums['a'][CYCLES].running, 0);
}

static void an_unreported_switch_is_a_loss_if_others_were_reported(_unused_ void **state)
{
        mark(MARK_FOUND, 'a', 0, 1);
        timelines_apply_unseen(&timelines, &(struct mark){ .tid = TID });
        assert_null(tracker_find_thread(timelines.tracker, TID));
        assert_false(timelines.incomplete);

        mark(MARK_FOUND, 'b', 10, 2);
        deliver((struct record){ .switches = 1 }, 0, 0);
        timelines_apply_unseen(&timelines, &(struct mark){ .tid = TID });
        assert_non_null(tracker_find_thread(timelines.tracker, TID));
        assert_true(timelines.incomplete);
}

static void an_unknown_creator_leaves_only_the_cgroup_unknown(_unused_ void **state)
{
        mark(MARK_BORN, 'a', 100, 2);

        assert_string_equal(tracker_find_thread(timelines.tracker, TID)->span->identity.cgroup, UNATTRIBUTED);
        assert_int_equal(cgroups_missed, 1);
        assert_false(timelines.incomplete);

        mark(MARK_EXITED, 0, 150, 2);
        alive.tid = TID;
        mark(MARK_BORN, 'b', 200, 3);
        assert_string_equal(tracker_find_thread(timelines.tracker, TID)->span->identity.cgroup, "/");
        assert_int_equal(cgroups_missed, 1);
        assert_false(timelines.incomplete);
}

static void a_counter_that_never_ran_has_run_for_neither_name(_unused_ void **state)
{
        struct cut *cut = calloc(1, sizeof(*cut) + 2 * sizeof(struct counted));
        struct record *record = calloc(1, sizeof(*record) + 2 * sizeof(struct counted));

        mark(MARK_FOUND, 'a', 0, 1);
        mark(MARK_RENAMED, 'b', 1300, 1);
        *cut = (struct cut){ .tid = TID, .entered_as = TID, .start = 1000, .n_counters = 2 };
        cut->counters[CYCLES].missed = 320; /* it was read a moment after the mark */
        timelines_apply_cut(&timelines, cut);
        *record = (struct record){
                .tid = TID, .flags = RECORD_CUT, .stamp.changes = 1, .start = 1000, .clock = 400
        };
        record->counters[CYCLES].missed = 400;
        record_deliver(record, &layout, &feeds, timeline_find(&timelines, TID), timelines.tracker);
        free(record);
        free(cut);

        assert_int_equal(sums['b'][CYCLES].enabled, 100);
        assert_int_equal(sums['b'][CYCLES].running, 0);
        assert_int_equal(sums['a'][CYCLES].running, 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
        const struct CMUnitTest tests[] = {
                TEST(a_record_may_come_a_collection_after_the_next_mark),
                TEST(a_change_from_another_cpu_splits_the_slice),
                TEST(nothing_stale_is_charged),
                TEST(an_id_may_be_reused_before_the_last_switch),
                TEST(a_birth_already_found_is_one_thread),
                TEST(an_unseen_slice_keeps_only_its_own_work),
                TEST(an_unreported_switch_is_a_loss_if_others_were_reported),
                TEST(an_unknown_creator_leaves_only_the_cgroup_unknown),
                TEST(a_counter_that_never_ran_has_run_for_neither_name),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
