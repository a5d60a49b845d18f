/* Sums, scaling, cells and queries. */
#include <math.h>

#include "base/clock.h"
#include "metric/bucket.h"
#include "tests/unit/metric/fixture.h"

static const struct extent extent = { .time = 2 * NSEC_PER_SEC, .threads = 4, .lifetime = 8 * NSEC_PER_SEC };

static int add(struct tally *tally, size_t source, uint64_t value, uint64_t enabled, uint64_t running)
{
        return tally_add(tally, source, &(struct reading){ value, enabled, running });
}

static void step(struct tally *tally, size_t source, uint64_t value, uint64_t enabled, uint64_t running)
{
        assert_true(add(tally, source, value, enabled, running) >= 0);
        tally_close_step(tally);
}

static const char *failure(const struct tally *tally, const struct extent *row, const char *query, int code)
{
        struct error error;
        struct cell cell;

        assert_int_equal(query_tally(tally, row, query, &cell, &error), code);
        return error_text(&error);
}

static void options_normalize(_unused_ void **state)
{
        struct tally *tally =
                tally_of(PLAN(.events = "faults@rate,faults@average,faults@rate@average,"
                                        "task-clock@utilization,instructions@utilization,off-cpu"));
        struct cell cells[7];

        feed(tally, "page-faults", 1000);
        feed(tally, "task-clock", 2 * NSEC_PER_SEC);
        feed(tally, "off-cpu", 2 * NSEC_PER_SEC);
        feed(tally, "instructions", 300);
        feed(tally, "cycles", 200);
        assert_int_equal(tally_fill(tally, &extent, cells), 0);
        assert_near(cells[0].real, 500, 0);
        assert_near(cells[1].real, 250, 0);
        assert_near(cells[2].real, 125, 0);
        assert_near(cells[3].real, 25, 0);
        assert_near(cells[4].real, 150, 0);
        assert_true(cells[5].count == 6 * NSEC_PER_SEC);
        assert_true(cells[6].count == extent.time);

        /* Nothing to divide by is NA, but no counter is at fault. */
        const struct extent empty = { 0 };
        assert_int_equal(tally_fill(tally, &empty, cells), 0);
        for (size_t i = 0; i < 4; i++)
                assert_int_equal(cells[i].kind, CELL_NA);
        assert_true(cells[5].count == 0);
        assert_contains(failure(tally, &empty, "faults@average", -ENODATA), "no threads to divide by");
}

static void queries(_unused_ void **state)
{
        struct tally *tally = tally_of(PLAN(.events = "f=faults,r=cs@rate,cycles,task-clock@cpu=1,"
                                                      "w=off-cpu@latency",
                                            .metrics = "x=f * 2"));
        feed(tally, "page-faults", 1000);
        feed(tally, "context-switches", 80);
        feed(tally, "cycles", 4000);
        feed(tally, "task-clock", NSEC_PER_SEC);

        static const struct {
                const char *query;
                double value;
        } cases[] = {
                { "f", 1000 },
                { " 4 ", 1000 },
                { "page-faults", 1000 },
                { "f@rate", 500 },
                { "4@average", 250 },
                { "faults@utilization", 25 },
                { "100", 40 },
                { "r@average", 10 },
                { "cs", 80 },
                { "cs@average@rate", 10 },
                { "x", 2000 },
                { "-1", 2e9 },
                { "time", 2e9 },
                { "task-clock@cpu=1@utilization", 12.5 },
        };
        for (size_t i = 0; i < ELEMENTSOF(cases); i++)
                assert_near(value_of(tally, &extent, cases[i].query), cases[i].value, 0);

        static const char *const refusals[][2] = {
                { "8", "f (4), r (100)" },
                { "99999999999", "no column" },
                { "cylces@rate", "did you mean 'cycles'" },
                { "task-clock", "did you mean 'task-clock@cpu=1'" },
                { "", "no column" },
                { "r@rate", "given twice" },
                { "r@utilization", "exclude each other" },
                { "f@speed", "unknown option '@speed', at position 2" },
                { "f@cpu=1", "must be in the watch's events" },
                { "x@rate", "x takes no option" },
                { "w", "ask for w.p50" },
        };
        for (size_t i = 0; i < ELEMENTSOF(refusals); i++)
                assert_contains(failure(tally, &extent, refusals[i][0], -EINVAL), refusals[i][1]);
        assert_contains(failure(tally_of(PLAN(0)), &extent, "cs@utilization", -EINVAL), "add cycles");
}

static void an_unavailable_event_leaves_the_others(_unused_ void **state)
{
        struct plan *plan =
                PLAN(.events = "cs,cycles,cs@utilization", .metrics = "a=cs / cycles|b=a|c=1 / cs");
        struct tally *tally = tally_of(plan);
        struct cell cells[7];

        assert_int_equal(tally_fill(tally, &extent, cells), 0);
        assert_int_equal(plan_mark_unavailable(plan, 1, &(struct error){ "no PMU", "use metal" }), 0);
        assert_int_equal(tally_fill(tally, &extent, cells), STATUS_NA);
        assert_int_equal(cells[0].kind, CELL_COUNT);
        for (size_t i = 1; i < 6; i++)
                assert_int_equal(cells[i].kind, CELL_NA);
        assert_string_equal(failure(tally, &extent, "cs@utilization", -ENODATA), "no PMU; use metal");
        assert_string_equal(failure(tally, &extent, "b", -ENODATA), "no PMU; use metal");
        assert_contains(failure(tally, &extent, "c", -ENODATA), "divides by zero");
}

static void ratios_come_after_summing(_unused_ void **state)
{
        const struct plan *plan = PLAN(.events = "cycles", .metrics = "ipc");
        struct tally *busy = tally_of(plan), *idle = tally_of(plan);

        feed(busy, "cycles", 990);
        feed(busy, "instructions", 990);
        feed(idle, "cycles", 10);
        feed(idle, "instructions", 40);
        assert_int_equal(tally_merge(busy, idle), 0);
        assert_near(value_of(busy, &extent, "ipc"), 1.03, 0);
}

static void each_step_has_its_own_ratio(_unused_ void **state)
{
        struct tally *tally = tally_of(PLAN(.events = "cycles,instructions,cs", .metrics = "ipc"));
        struct cell cells[5];

        assert_int_equal(add(tally, 0, 1000, 100, 100), 0);
        assert_int_equal(add(tally, 0, 1000, 100, 10), 1);
        assert_int_equal(add(tally, 1, 300, 200, 100), 1);
        tally_close_step(tally);
        assert_near(value_of(tally, &extent, "cycles"), 11000, 0);

        /* Scaled as a whole, this would fall to 2010 * 400 / 310. */
        step(tally, 0, 10, 200, 200);
        assert_int_equal(tally_fill(tally, &extent, cells), STATUS_SCALED);
        assert_near(cells[0].count, 11010, 0);
        assert_near(cells[0].share, 310.0 / 400, 1e-6);
        assert_near(cells[1].count, 600, 0);
        assert_near(cells[2].share, 0, 0);
        assert_near(cells[3].share, 0.5, 0);
}

static void a_counter_that_never_ran(_unused_ void **state)
{
        struct tally *tally = tally_of(PLAN(.events = "cycles"));
        struct cell cells[2];

        step(tally, 0, 0, 0, 0);
        assert_true(tally_is_empty(tally));
        assert_near(value_of(tally, &extent, "cycles"), 0, 0);

        step(tally, 0, 0, 100, 0);
        assert_false(tally_is_empty(tally));
        assert_int_equal(tally_fill(tally, &extent, cells), STATUS_NA);
        assert_contains(failure(tally, &extent, "cycles", -ENODATA), "cycles never ran");

        step(tally, 0, 150, 100, 50);
        assert_near(value_of(tally, &extent, "cycles"), 600, 0);
        step(tally, 0, 0, 100, 0);
        assert_int_equal(tally_fill(tally, &extent, cells), STATUS_SCALED);
        assert_near(cells[0].count, 900, 0);

        tally_clear(tally);
        assert_true(tally_is_empty(tally));
        assert_int_equal(tally_fill(tally, &extent, cells), 0);
}

static void unseen_work_is_na_until_there_is_a_count(_unused_ void **state)
{
        const struct plan *plan = PLAN(.events = "faults");
        struct tally *late = tally_of(plan), *pool = tally_of(plan), *counted = tally_of(plan);
        struct cell cells[2];

        step(late, 0, 0, TIME_UNSEEN, 0);
        step(late, 0, 0, TIME_UNSEEN, 0);
        assert_int_equal(tally_merge(pool, late), 0);
        assert_int_equal(tally_fill(pool, &extent, cells), STATUS_NA);
        assert_contains(failure(late, &extent, "faults", -ENODATA), "met too late");

        step(counted, 0, 7, 10, 10);
        assert_int_equal(tally_merge(counted, late), 0);
        assert_int_equal(tally_merge(pool, counted), 0);
        assert_int_equal(tally_fill(pool, &extent, cells), 0);
        assert_true(cells[0].count == 7);

        step(late, 0, 0, 10, 10);
        assert_int_equal(tally_fill(late, &extent, cells), 0);
        assert_true(cells[0].kind == CELL_COUNT && cells[0].count == 0);
}

static void a_glimpse_is_not_extrapolated(_unused_ void **state)
{
        struct tally *tally = tally_of(PLAN(.events = "cycles"));

        step(tally, 0, 0, 20000000, 20000);
        assert_contains(failure(tally, &extent, "cycles", -ENODATA), "cycles");
        step(tally, 0, 40000000, 79980000, 39980000);
        assert_near(value_of(tally, &extent, "cycles"), 99980000, 0);
        step(tally, 0, 0, 20020000, 20000);
        assert_near(value_of(tally, &extent, "cycles"), 119980000, 0);

        /* A whole turn is a sample, however long the step. */
        step(tally, 0, 2000000, 100000000, 1000000);
        assert_near(value_of(tally, &extent, "cycles"), 319980000, 0);
}

/* Each lives 1 ms, and meets a running counter for all of it or not at all. */
static void short_threads_are_not_undercounted(_unused_ void **state)
{
        const struct plan *plan = PLAN(.events = "cycles");
        struct tally *pool = tally_of(plan), *merged = tally_of(plan), *thread = tally_of(plan);

        for (int i = 0; i < 600; i++) {
                bool met = i % 3 == 2;
                const struct reading reading = { met ? 5000 : 0, NSEC_PER_MSEC, met ? NSEC_PER_MSEC : 0 };

                assert_true(tally_add(pool, 0, &reading) >= 0);
                if (i % 50 == 0)
                        tally_close_step(pool);
                tally_clear(thread);
                step(thread, 0, reading.value, reading.enabled, reading.running);
                assert_int_equal(isnan(value_of(thread, &extent, "cycles")) != 0, !met);
                assert_int_equal(tally_merge(merged, thread), 0);
        }
        assert_near(value_of(pool, &extent, "cycles"), 600 * 5000, 600 * 5000 * 0.005);
        assert_near(value_of(merged, &extent, "cycles"), 600 * 5000, 0);
}

static void rare_events_are_not_rounded_away(_unused_ void **state)
{
        struct tally *tally = tally_of(PLAN(.events = "cycles"));

        for (int i = 0; i < 1000; i++)
                step(tally, 0, 1, 140, 100);
        assert_near(value_of(tally, &extent, "cycles"), 1400, 0);
}

static void five_years_of_a_hundred_thousand_threads(_unused_ void **state)
{
        const uint64_t day = NSEC_PER_SEC * 86400 * 100000;
        const wide_t all = (wide_t) day * 1826;
        const struct extent years = { NSEC_PER_SEC * 86400 * 1826, 100000, all };
        const struct plan *plan = PLAN(.events = "task-clock,off-cpu,cycles,task-clock@utilization");
        struct tally *tally = tally_of(plan), *twice = tally_of(plan);
        struct cell cells[5];

        for (int i = 0; i < 1826; i++) {
                step(tally, 0, day, day, day);
                step(tally, 1, day / 4, day / 4, day / 4);
                step(tally, 2, day, day, day / 2);
        }
        assert_int_equal(tally_fill(tally, &years, cells), STATUS_SCALED);
        assert_true(cells[0].count == all && cells[0].share == 0);
        assert_true(cells[1].count == all / 4 * 3);
        assert_near(cells[2].count, 2 * all, 1e9);
        assert_near(cells[2].share, 0.5, 0);
        assert_near(cells[3].real, 100, 1e-9);

        assert_int_equal(tally_merge(twice, tally), 0);
        assert_int_equal(tally_merge(twice, tally), 0);
        assert_true(tally_sum(twice, 0).value == 2 * all && tally_sum(twice, 0).running == 2 * all);
}

static void latency(_unused_ void **state)
{
        struct plan *plan = PLAN(.events = "cs,w=runqueue-wait@latency");
        struct tally *tally = tally_of(plan);
        struct cell cells[6];
        struct error error;
        size_t source = 0;

        assert_int_equal(tally_fill(tally, &extent, cells), 0);
        assert_int_equal(cells[1].kind, CELL_NA);
        assert_contains(failure(tally, &extent, "w.max", -ENODATA), "no span");

        assert_int_equal(tally_add_spans(tally, 1, histogram_bucket(5000000), 95, 5000000), 0);
        assert_int_equal(tally_add_spans(tally, 1, histogram_bucket(67108865), 5, 67108865), 0);
        assert_false(tally_is_empty(tally));
        assert_near(value_of(tally, &extent, "w.p50"), 5e6, 5e6 / 16);
        assert_near(value_of(tally, &extent, "w.p90"), 5e6, 5e6 / 16);
        assert_near(value_of(tally, &extent, "w.p99"), 67108865, 0);
        assert_near(value_of(tally, &extent, "w.max"), 67108865, 0);

        static const char *const names[] = { "w", "w.p99", "runqueue-wait" };
        for (size_t i = 0; i < ELEMENTSOF(names); i++, source = 0) {
                assert_int_equal(plan_find_histogram(plan, names[i], &source, &error), 0);
                assert_int_equal(source, 1);
        }
        assert_int_equal(plan_find_histogram(plan, "cs", &source, &error), -EINVAL);
        assert_string_equal(error.remedy, "the watch has one for w");

        assert_int_equal(plan_mark_unavailable(plan, 1, &error), 0);
        assert_int_equal(tally_fill(tally, &extent, cells), STATUS_NA);
        assert_int_equal(cells[4].kind, CELL_NA);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(options_normalize),
                cmocka_unit_test(queries),
                cmocka_unit_test(an_unavailable_event_leaves_the_others),
                cmocka_unit_test(ratios_come_after_summing),
                cmocka_unit_test(each_step_has_its_own_ratio),
                cmocka_unit_test(a_counter_that_never_ran),
                cmocka_unit_test(unseen_work_is_na_until_there_is_a_count),
                cmocka_unit_test(a_glimpse_is_not_extrapolated),
                cmocka_unit_test(short_threads_are_not_undercounted),
                cmocka_unit_test(rare_events_are_not_rounded_away),
                cmocka_unit_test(five_years_of_a_hundred_thousand_threads),
                cmocka_unit_test(latency),
        };
        return cmocka_run_group_tests(tests, NULL, fixture_teardown);
}
