/* What goes into each step, and what comes out of a range. */
#include "tests/unit/daemon/history/fixture.h"

#include <stdio.h>

#include "metric/bucket.h"
#include "tests/support/query.h"

enum {
        FOREVER = 1000 * 1000 * 1000
};

static struct span *begin(struct simulation *simulation, const char *events)
{
        simulation_start(simulation);
        struct span *span = simulation_spawn(simulation, "app", "busy-1");
        simulation_watch(simulation, "w", events);
        return span;
}

static void work_each_second(struct simulation *simulation, struct span *span, int seconds, uint64_t value)
{
        for (int i = 0; i < seconds; i++) {
                simulation_work(simulation, span, value);
                simulation_pass(simulation, SECOND);
        }
}

static void work_lands_in_its_second_and_an_idle_pool_is_0(void **state)
{
        struct simulation *simulation = *state;
        struct span *busy = begin(simulation, "page-faults");

        simulation_spawn(simulation, "app", "idle-1");
        simulation_spawn(simulation, "app", "idle-2");
        for (uint64_t i = 0; i < 150; i++)
                work_each_second(simulation, busy, 1, 100 + i);
        simulation_work(simulation, busy, 250);
        simulation_pass(simulation, SECOND / 4);

        /* From the middle of a chain, through saved, unsaved and open steps. */
        _cleanup_(steps_freep) struct steps *steps = walk(simulation, 70, FOREVER, 1);
        for (int64_t second = 70; second <= 150; second++) {
                const struct step *step = simulation_next_step(simulation, steps);
                uint64_t time = second < 150 ? SECOND : SECOND / 4;
                assert_int_equal(step->start, T0 + second);
                assert_int_equal(step->status, 0);
                assert_int_equal(step->n_pools, 2);
                assert_int_equal(step->total.extent.time, time);
                assert_int_equal(step->total.extent.threads, 3);
                assert_int_equal(first_value(&step->total), 100 + second);
                assert_int_equal(first_value(pool_in(step, "busy-*")), 100 + second);
                assert_int_equal(first_value(pool_in(step, "idle-*")), 0);
                assert_int_equal(pool_in(step, "idle-*")->extent.threads, 2);
                assert_int_equal(pool_in(step, "idle-*")->extent.lifetime, 2 * time);
        }
        assert_null(simulation_next_step(simulation, steps));
}

static void idle_pools_add_nothing_to_a_step(void **state)
{
        struct simulation *simulation = *state;
        struct span *busy = begin(simulation, "page-faults");
        char name[NAME_SIZE];

        for (int i = 0; i < 500; i++) {
                (void) snprintf(name, sizeof(name), "p%dx", i);
                simulation_spawn(simulation, "app", name);
        }
        work_each_second(simulation, busy, 30, 5);
        assert_in_range(ask_database(simulation, "SELECT max(length(data)) FROM seconds WHERE id > 1"), 1,
                        40);
}

static void a_step_has_the_most_threads_at_once_and_a_range_all_of_them(void **state)
{
        struct simulation *simulation = *state;

        begin(simulation, "page-faults");
        for (int i = 0; i < 20; i++) {
                struct span *a = simulation_spawn(simulation, "app", "job-1");
                struct span *b = simulation_spawn(simulation, "app", "job-2");
                simulation_pass(simulation, SECOND / 10);
                simulation_exit(simulation, a);
                simulation_exit(simulation, b);
        }
        simulation_pass(simulation, SECOND);
        simulation_pass(simulation, SECOND);

        _cleanup_(steps_freep) struct steps *steps = walk(simulation, 0, FOREVER, 1);
        const struct step *step = simulation_next_step(simulation, steps);
        assert_int_equal(pool_in(step, "job-*")->extent.threads, 2);
        assert_int_equal(step->total.extent.threads, 3);
        for (int i = 0; i < 3; i++)
                step = simulation_next_step(simulation, steps);
        assert_null(pool_in(step, "job-*"));

        assert_int_equal(summarize(simulation, 0, FOREVER, "job-*").threads, 40);
        assert_int_equal(summarize(simulation, 0, FOREVER, "job-*").lifetime, 4 * SECOND);
        assert_int_equal(summarize(simulation, 0, FOREVER, NULL).threads, 41);
}

static void assert_same(struct summary a, struct summary b)
{
        assert_int_equal(a.value, b.value);
        assert_int_equal(a.time, b.time);
        assert_int_equal(a.threads, b.threads);
        assert_int_equal(a.lifetime, b.lifetime);
        assert_int_equal(a.status, b.status);
}

/* Threads come, work and go at random, the daemon restarts now and then, and each minute is asked for before
 * and after it is rolled up. */
static void sums_are_exact_across_the_roll_up(void **state)
{
        enum {
                POOLS = 4,
                THREADS = 12,
                MINUTES = 20
        };
        static const char *const pools[POOLS + 1] = { "a", "b", "c", "d", NULL };
        struct simulation *simulation = *state;
        struct span *spans[THREADS] = { 0 };
        struct summary before[MINUTES][POOLS + 1];
        uint64_t expected[POOLS + 1] = { 0 };
        unsigned seed = 7;

        begin(simulation, "page-faults");
        while (simulation->wall < (T0 + (int64_t) MINUTES * MINUTE) * SECOND) {
                size_t at = (size_t) rand_r(&seed) % THREADS;
                int dice = rand_r(&seed) % 1000;
                if (dice < 3) {
                        simulation_stop(simulation);
                        simulation->wall += (uint64_t) (rand_r(&seed) % 20) * SECOND;
                        memset(spans, 0, sizeof(spans));
                        begin(simulation, "page-faults");
                } else if (!spans[at] && dice < 100)
                        spans[at] = simulation_spawn(simulation, "app", pools[at % POOLS]);
                else if (spans[at] && dice < 100)
                        simulation_exit(simulation, TAKE_PTR(spans[at]));
                else if (spans[at] && dice < 500) {
                        uint64_t value = (uint64_t) rand_r(&seed);
                        simulation_work(simulation, spans[at], value);
                        expected[at % POOLS] += value;
                        expected[POOLS] += value;
                }
                simulation_pass(simulation, (uint64_t) (rand_r(&seed) % 700) * NSEC_PER_MSEC);
        }
        for (int64_t minute = 0; minute < MINUTES; minute++)
                for (size_t i = 0; i <= POOLS; i++)
                        before[minute][i] =
                                summarize(simulation, minute * MINUTE, (minute + 1) * MINUTE, pools[i]);

        for (int i = 0; i < 120; i++)
                simulation_pass(simulation, MINUTE * SECOND);
        assert_int_equal(ask_database(simulation, "SELECT count(*) FROM minutes"), 1);
        assert_int_equal(ask_database(simulation, "SELECT min(minute) FROM seconds"), T0 + HOUR);

        for (size_t i = 0; i <= POOLS; i++) {
                assert_true(expected[i] > 0);
                assert_int_equal(summarize(simulation, 0, FOREVER, pools[i]).value, expected[i]);
                for (int64_t minute = 0; minute < MINUTES; minute++)
                        assert_same(summarize(simulation, minute * MINUTE, (minute + 1) * MINUTE, pools[i]),
                                    before[minute][i]);
        }
}

static void a_step_finer_than_stored_and_an_empty_range_say_what_exists(void **state)
{
        struct simulation *simulation = *state;
        struct steps *steps = NULL;
        struct error error;

        work_each_second(simulation, begin(simulation, "page-faults"), 2 * HOUR + 10, 3);
        assert_int_equal(try_walk(simulation, 0, FOREVER, 10, &steps, &error), -ENODATA);
        assert_contains(error.message, "whole minutes from 2026-01-01T00:00:00 until 2026-01-01T01:00:00");
        assert_int_equal(try_walk(simulation, -100, -50, 1, &steps, &error), -ENODATA);
        assert_contains(error.message, "from 2026-01-01T00:00:00 until 2026-01-01T02:00:11");

        steps = walk(simulation, 0, FOREVER, STEP_FINEST);
        assert_int_equal(steps_query(steps)->step, MINUTE);
        steps_free(steps);
        steps = walk(simulation, HOUR, FOREVER, STEP_FINEST);
        assert_int_equal(steps_query(steps)->step, 1);
        steps_free(steps);

        /* Ranges that meet within a minute add up. */
        assert_int_equal(summarize(simulation, 0, 100, NULL).value +
                                 summarize(simulation, 100, HOUR + 5, NULL).value,
                         3 * (HOUR + 5));
}

static void spans_and_scaling_are_kept(void **state)
{
        struct simulation *simulation = *state;
        struct span *busy = begin(simulation, "wait=runqueue-wait@latency,cycles");
        struct error error;
        struct cell cell;

        for (uint64_t wait = 1000; wait <= 100000; wait += 1000) {
                const struct reading readings[] = { { wait, 0, 0 }, { 50, 1000, 500 } };
                const struct latency_cell span = { LATENCY_RUNQUEUE, histogram_bucket(wait), 1 };
                simulation_count(simulation, busy,
                                 &(struct sample){ .readings = readings,
                                                   .cpu = -1,
                                                   .latencies = &span,
                                                   .n_latencies = 1,
                                                   .longest[LATENCY_RUNQUEUE] = wait });
                simulation_pass(simulation, 2 * MINUTE * SECOND);
        }

        _cleanup_(steps_freep) struct steps *steps = walk(simulation, 0, FOREVER, STEP_WHOLE);
        const struct step_row *row = pool_in(simulation_next_step(simulation, steps), "busy-*");
        assert_true(ask_database(simulation, "SELECT count(*) FROM minutes") > 0);
        assert_int_equal(query_tally(row->tally, &row->extent, "wait.max", &cell, &error), 0);
        assert_int_equal(cell.count, 100000);
        assert_int_equal(query_tally(row->tally, &row->extent, "wait.p50", &cell, &error), 0);
        assert_in_range(cell.count, 46875, 53125);
        assert_int_equal(query_tally(row->tally, &row->extent, "cycles", &cell, &error), 0);
        assert_int_equal(cell.count, 100 * 100);
        assert_float_equal(cell.share, 0.5, 1e-6);
}

static void a_late_refresh_makes_a_long_step_and_no_gap(void **state)
{
        struct simulation *simulation = *state;
        struct span *busy = begin(simulation, "page-faults");

        simulation_work(simulation, busy, 30);
        simulation_pass(simulation, 3 * SECOND);
        work_each_second(simulation, busy, 1, 10);

        _cleanup_(steps_freep) struct steps *steps = walk(simulation, 0, 4, 1);
        assert_int_equal(simulation_next_step(simulation, steps)->total.extent.time, 3 * SECOND);
        assert_int_equal(simulation_next_step(simulation, steps)->start, T0 + 3);
        assert_same(summarize(simulation, 0, 4, NULL), (struct summary){ 40, 4 * SECOND, 1, 4 * SECOND, 0 });

        /* A range without the long step's first second lacks its work, and must not read as idle. */
        assert_same(summarize(simulation, 1, 4, NULL), (struct summary){ 10, SECOND, 1, SECOND, STATUS_GAP });
        _cleanup_(steps_freep) struct steps *within = walk(simulation, 1, 3, STEP_WHOLE);
        assert_false(simulation_next_step(simulation, within)->observed);
}

static void a_clock_set_back_overwrites_and_doubles_nothing(void **state)
{
        struct simulation *simulation = *state;
        struct span *busy = begin(simulation, "page-faults");

        work_each_second(simulation, busy, 100, 1);
        simulation->wall -= 71 * SECOND;
        work_each_second(simulation, busy, 1, 1);
        work_each_second(simulation, busy, 100, 1000);
        assert_same(summarize(simulation, 45, 46, "busy-*"),
                    (struct summary){ 1001, 2 * SECOND, 1, 2 * SECOND, 0 });

        const struct summary all = { 100101, 201 * SECOND, 1, 201 * SECOND, 0 };
        assert_same(summarize(simulation, 0, 130, NULL), all);

        /* Also into an hour that has been rolled up, and once that has been again. */
        work_each_second(simulation, busy, 2 * HOUR, 0);
        simulation->wall = (T0 + 9) * SECOND;
        simulation_pass(simulation, SECOND);
        work_each_second(simulation, busy, 5, 7);
        assert_int_equal(summarize(simulation, 0, 180, "busy-*").value, all.value + 35);
        work_each_second(simulation, busy, 2 * HOUR, 0);
        assert_int_equal(ask_database(simulation, "SELECT count(*) FROM minutes"), 2);
        assert_int_equal(summarize(simulation, 0, FOREVER, "busy-*").value, all.value + 35);
        assert_int_equal(summarize(simulation, 0, FOREVER, NULL).time, watch_time(simulation->watch));
}

static void a_clock_set_forward_leaves_a_gap_and_erases_nothing_at_first(void **state)
{
        const int64_t year = INT64_C(365) * 24 * HOUR;
        struct simulation *simulation = *state;
        struct span *busy = begin(simulation, "page-faults");

        work_each_second(simulation, busy, 10, 1);
        simulation->wall += (uint64_t) year * SECOND;
        work_each_second(simulation, busy, 100, 1);
        assert_same(summarize(simulation, 0, FOREVER, NULL),
                    (struct summary){ 110, 110 * SECOND, 1, 110 * SECOND, STATUS_GAP });

        work_each_second(simulation, busy, HOUR, 0);
        assert_int_equal(summarize(simulation, 0, FOREVER, NULL).value, 99);
}

static void a_clock_that_is_far_ahead_at_the_start_erases_nothing_and_later_hides_no_seconds(void **state)
{
        struct simulation *simulation = *state;

        work_each_second(simulation, begin(simulation, "page-faults"), 10, 1);
        simulation_stop(simulation);
        simulation->wall += SECOND * 365 * DAY;
        struct span *busy = begin(simulation, "page-faults");
        assert_int_equal(summarize(simulation, 0, FOREVER, NULL).value, 10);

        for (int i = 0; i < 130; i++)
                simulation_pass(simulation, MINUTE * SECOND);
        assert_int_equal(ask_database(simulation, "SELECT count(*) FROM minutes"), 1);
        simulation->wall = (T0 + 99) * SECOND;
        simulation_pass(simulation, SECOND);
        work_each_second(simulation, busy, 10, 1);

        _cleanup_(steps_freep) struct steps *steps = walk(simulation, 105, 110, 1);
        assert_int_equal(first_value(&simulation_next_step(simulation, steps)->total), 1);
}

static void a_new_window_and_folded_rows_change_no_history(void **state)
{
        struct simulation *simulation = *state;
        struct span *busy = begin(simulation, "page-faults");
        char name[NAME_SIZE];

        for (int i = 0; i < 2 * DEAD_ROWS_KEPT; i++) {
                (void) snprintf(name, sizeof(name), "p%dx", i);
                struct span *job = simulation_spawn(simulation, "app", name);
                simulation_work(simulation, job, 2);
                simulation_exit(simulation, job);
        }
        work_each_second(simulation, busy, 2, 5);
        simulation_work(simulation, busy, 5);
        simulation_pass(simulation, SECOND / 2);
        roster_dismiss(&simulation->roster, simulation->watch);
        roster_enlist(&simulation->roster, simulation->watch, simulation->monotonic - 1000);
        history_watch_changed(simulation->history, simulation->watch);
        simulation_pass(simulation, SECOND / 2);

        assert_same(summarize(simulation, 0, 3, "busy-*"),
                    (struct summary){ 15, 3 * SECOND, 1, 3 * SECOND, 0 });
        assert_int_equal(summarize(simulation, 0, 3, "p0x").value, 2);
}

static void a_walk_sees_each_step_once_while_commits_go_on(void **state)
{
        struct simulation *simulation = *state;
        struct span *busy = begin(simulation, "page-faults");

        work_each_second(simulation, busy, 70, 1);
        simulation->disk_stalls = true;
        work_each_second(simulation, busy, 70, 1);
        _cleanup_(steps_freep) struct steps *steps = walk(simulation, 0, FOREVER, STEP_WHOLE);

        simulation->disk_stalls = false;
        work_each_second(simulation, busy, 20, 1000);
        assert_int_equal(first_value(&simulation_next_step(simulation, steps)->total), 140);
        steps_rewind(steps, 100);
        assert_int_equal(first_value(&simulation_next_step(simulation, steps)->total), 100);
        assert_int_equal(first_value(&simulation_next_step(simulation, steps)->total), 40);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                history_test(work_lands_in_its_second_and_an_idle_pool_is_0),
                history_test(idle_pools_add_nothing_to_a_step),
                history_test(a_step_has_the_most_threads_at_once_and_a_range_all_of_them),
                history_test(sums_are_exact_across_the_roll_up),
                history_test(a_step_finer_than_stored_and_an_empty_range_say_what_exists),
                history_test(spans_and_scaling_are_kept),
                history_test(a_late_refresh_makes_a_long_step_and_no_gap),
                history_test(a_clock_set_back_overwrites_and_doubles_nothing),
                history_test(a_clock_set_forward_leaves_a_gap_and_erases_nothing_at_first),
                history_test(
                        a_clock_that_is_far_ahead_at_the_start_erases_nothing_and_later_hides_no_seconds),
                history_test(a_new_window_and_folded_rows_change_no_history),
                history_test(a_walk_sees_each_step_once_while_commits_go_on),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
