/* Watches over a scripted machine, on simulated time. */
#include "tests/support/unit.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/watch/prometheus.h"
#include "daemon/watch/roster.h"

struct machine {
        struct roster roster;
        struct watch *watch;
        uint64_t now;
        int32_t last_id;
};

/* One event, in slot 0. */
static void machine_start(struct machine *machine, const char *event, const char *thread_glob)
{
        _cleanup_(watch_spec_done) struct watch_spec spec = { .name = strdup("w") };
        struct strings no_metrics = { 0 };
        struct error error;

        *machine = (struct machine){ .now = NSEC_PER_SEC };
        assert_int_equal(roster_init(&machine->roster), 0);
        assert_int_equal(strings_add(&spec.events, event), 0);
        if (thread_glob)
                assert_int_equal(strings_add(&spec.selector.threads, thread_glob), 0);
        assert_int_equal(watch_new(&spec, (struct plan_spec){ .known_metrics = &no_metrics }, &machine->watch,
                                   NULL, &error),
                         0);
        machine->watch->roster = &machine->roster;
        machine->watch->slots[0] = 0;
        roster_enlist(&machine->roster, machine->watch, machine->now);
}

static void end(struct machine *machine, struct span *span)
{
        tracker_exit(machine->roster.tracker, span->thread, machine->now);
        tracker_release(machine->roster.tracker, span);
}

static void machine_stop(struct machine *machine)
{
        for (struct thread *thread; (thread = tracker_next_thread(machine->roster.tracker, NULL));)
                end(machine, thread->span);
        roster_dismiss(&machine->roster, machine->watch);
        watch_free(machine->watch);
        roster_done(&machine->roster);
}

static struct span *spawn(struct machine *machine, const char *process, const char *name, bool born)
{
        struct identity identity = { .cgroup = "/" };
        int32_t id = ++machine->last_id;

        snprintf(identity.process, NAME_SIZE, "%s", process);
        snprintf(identity.name, NAME_SIZE, "%s", name);
        return tracker_arrive(machine->roster.tracker,
                              &(struct arrival){ .pid = id, .tid = id, .born = born }, &identity,
                              machine->now);
}

static struct span *rename_to(struct machine *machine, struct span *span, const char *name, uint64_t cpu_time)
{
        struct identity identity = span->identity;

        memset(identity.name, 0, NAME_SIZE);
        snprintf(identity.name, NAME_SIZE, "%s", name);
        struct span *next = tracker_change(machine->roster.tracker, span->thread, &identity, false, cpu_time,
                                           machine->now);
        tracker_release(machine->roster.tracker, span);
        return next;
}

static void work(struct machine *machine, struct span *span, uint64_t value, uint64_t enabled,
                 uint64_t running)
{
        tracker_count(
                machine->roster.tracker, span,
                &(struct sample){ .readings = &(struct reading){ value, enabled, running }, .cpu = -1 });
}

static void pass(struct machine *machine, uint64_t time)
{
        tracker_publish(machine->roster.tracker);
        machine->now += time;
        watch_settle(machine->watch, machine->now);
}

static struct cell get(struct machine *machine, const char *event, const char *pool)
{
        struct row_filter filter = { .pools = { .items = (char **) &pool, .count = pool ? 1 : 0 } };
        struct cell cell = { .kind = CELL_NA };
        struct error error;

        int r = watch_get(machine->watch, event, &filter, &cell, &error);
        assert_true(r == 0 || r == -ENODATA);
        return cell;
}

/* The sum of the event's column, which stands just before time and status. */
static wide_t sum_of_view(struct machine *machine, enum view view, size_t *ret_rows)
{
        _cleanup_(sheet_freep) struct sheet *sheet = NULL;
        _cleanup_(strings_done) struct strings notes = { 0 };
        struct error error;
        wide_t sum = 0;

        assert_int_equal(
                watch_sheet(machine->watch, &(struct sheet_query){ .view = view }, &sheet, &notes, &error),
                0);
        for (size_t i = 0; i < sheet_row_count(sheet); i++)
                sum += sheet_row(sheet, i)[sheet_column_count(sheet) - 3].count;
        *ret_rows = sheet_row_count(sheet);
        return sum;
}

static void five_years_of_new_names(_unused_ void **state)
{
        enum {
                THREADS = 100000,
                WEEKS = 260,
                NEW_EACH_WEEK = 100
        };
        const uint64_t week = NSEC_PER_SEC * 86400 * 7;
        _cleanup_free_ struct span **spans = calloc(THREADS, sizeof(struct span *));
        struct machine machine;
        wide_t expected = 0;
        char name[NAME_SIZE];
        size_t rows;

        machine_start(&machine, "task-clock", NULL);
        for (size_t i = 0; i < THREADS; i++)
                spans[i] = spawn(&machine, "server", "worker-1", false);
        for (size_t n = 0; n < WEEKS; n++) {
                for (size_t i = n % 26; i < THREADS; i += 26) {
                        work(&machine, spans[i], 20 * week, 20 * week, 20 * week);
                        expected += 20 * week;
                }
                for (size_t i = 0; i < NEW_EACH_WEEK; i++) {
                        snprintf(name, sizeof(name), "j%ux%ux", (uint16_t) n, (uint16_t) i);
                        struct span *job = spawn(&machine, name, name, false);
                        work(&machine, job, 7, 7, 7);
                        expected += 7;
                        end(&machine, job);
                }
                pass(&machine, week);
        }

        assert_true(expected > UINT64_MAX);
        for (enum view view = 0; view < VIEW_COUNT; view++) {
                assert_true(sum_of_view(&machine, view, &rows) == expected);
                assert_in_range(machine.watch->views[view].n_dead, 0, DEAD_ROWS_KEPT);
        }
        sum_of_view(&machine, VIEW_POOL, &rows);
        assert_int_equal(rows, 1 + DEAD_ROWS_KEPT + 1);
        assert_int_equal(get(&machine, "task-clock", name).count, 7);
        assert_int_equal(get(&machine, "threads", NULL).count, THREADS + WEEKS * NEW_EACH_WEEK);
        assert_true(get(&machine, "task-clock@utilization", "worker-*").real > 76.9);
        assert_true(get(&machine, "task-clock@utilization", "worker-*").real < 77.0);
        machine_stop(&machine);
}

static void live_pools_past_the_limit_fold(_unused_ void **state)
{
        struct machine machine;
        char name[NAME_SIZE];
        size_t rows;

        machine_start(&machine, "page-faults", NULL);
        size_t limit = machine.watch->views[VIEW_POOL].live_limit;
        assert_true(limit >= 4096);
        for (size_t i = 0; i < limit + 5; i++) {
                snprintf(name, sizeof(name), "p%ux", (uint16_t) i);
                work(&machine, spawn(&machine, "app", name, false), 3, 1, 1);
        }
        pass(&machine, 1);

        assert_int_equal(sum_of_view(&machine, VIEW_POOL, &rows), 3 * (limit + 5));
        assert_int_equal(rows, limit + 1);
        assert_int_equal(get(&machine, "page-faults", "(other)").count, 15);
        machine_stop(&machine);
}

static void a_thread_counts_once_in_a_row(_unused_ void **state)
{
        struct machine machine;

        machine_start(&machine, "page-faults", "[ab]");
        struct span *span = spawn(&machine, "app", "a", false);
        for (size_t i = 0; i < 30; i++)
                span = rename_to(&machine, span, (const char *[]){ "b", "unwatched", "a" }[i % 3], 0);
        pass(&machine, 1);

        assert_int_equal(get(&machine, "threads", "a").count, 1);
        assert_int_equal(get(&machine, "threads", "b").count, 1);
        assert_int_equal(get(&machine, "threads", NULL).count, 1);
        machine_stop(&machine);
}

static void a_passing_thread_leaves_only_its_work(_unused_ void **state)
{
        struct machine machine;

        machine_start(&machine, "page-faults", NULL);
        spawn(&machine, "app", "app", false);
        struct span *quick = spawn(&machine, "app", "app", true), *slow = spawn(&machine, "app", "app", true);
        work(&machine, quick, 2, 1, 1);
        pass(&machine, 1);
        assert_int_equal(get(&machine, "threads", "app").count, 3);

        rename_to(&machine, quick, "quick", 9 * NSEC_PER_MSEC);
        rename_to(&machine, slow, "slow", 11 * NSEC_PER_MSEC);
        pass(&machine, 1);
        assert_int_equal(get(&machine, "threads", "app").count, 2);
        assert_int_equal(get(&machine, "page-faults", "app").count, 2);
        assert_int_equal(get(&machine, "threads", NULL).count, 3);
        machine_stop(&machine);
}

static void short_threads_are_scaled_as_a_pool(_unused_ void **state)
{
        struct machine machine;

        machine_start(&machine, "cycles", NULL);
        for (size_t i = 0; i < 1000; i++) {
                struct span *span = spawn(&machine, "app", "job-1", false);
                bool met_counter = i % 4 == 0;
                work(&machine, span, met_counter ? 3000 : 0, NSEC_PER_MSEC, met_counter ? NSEC_PER_MSEC : 0);
                end(&machine, span);
        }
        pass(&machine, NSEC_PER_SEC);

        struct cell cell = get(&machine, "cycles", "job-*");
        assert_int_equal(cell.count, 3000 * 1000);
        assert_true(cell.share == 0.25F);
        machine_stop(&machine);
}

/* Whatever threads do, and however many rows fold, every view adds up to the same. */
static void views_add_up(_unused_ void **state)
{
        struct span *spans[64] = { 0 };
        struct machine machine;
        char name[NAME_SIZE];
        uint64_t expected = 0;
        size_t rows;

        srandom(1);
        machine_start(&machine, "page-faults", "w*");
        for (size_t turn = 0; turn < 200000; turn++) {
                struct span **span = &spans[(size_t) random() % ELEMENTSOF(spans)];
                snprintf(name, sizeof(name), "%c%ldx", random() % 4 ? 'w' : 'u', random() % 5000);
                if (!*span)
                        *span = spawn(&machine, name, name, random() % 2);
                else if (random() % 8 == 0)
                        end(&machine, TAKE_PTR(*span));
                else if (random() % 4 == 0)
                        *span = rename_to(&machine, *span, name, (uint64_t) random() % (20 * NSEC_PER_MSEC));
                else {
                        work(&machine, *span, turn, 1, 1);
                        expected += (*span)->identity.name[0] == 'w' ? turn : 0;
                }
                if (turn % 1000 == 0)
                        pass(&machine, NSEC_PER_SEC);
        }
        pass(&machine, 1);

        assert_true(get(&machine, "page-faults", "(exited)").count > 0);
        for (enum view view = 0; view < VIEW_COUNT; view++)
                assert_int_equal(sum_of_view(&machine, view, &rows), expected);
        machine_stop(&machine);
}

static wide_t scraped_off_cpu(struct machine *machine)
{
        _cleanup_(sheet_freep) struct sheet *sheet = NULL;
        _cleanup_(strings_done) struct strings notes = { 0 };
        struct error error;
        size_t column = 0;

        assert_int_equal(watch_series(machine->watch, VIEW_POOL, 1, &sheet, &notes, &error), 0);
        assert_int_equal(sheet_find_column(sheet, "off-cpu", &column, &error), 0);
        return sheet_row(sheet, 0)[column].count;
}

static void a_series_holds_while_off_cpu_dips(_unused_ void **state)
{
        struct machine machine;

        machine_start(&machine, "off-cpu", NULL);
        struct span *span = spawn(&machine, "p", "spinner", true);
        work(&machine, span, 700, 0, 0);
        pass(&machine, 1000);
        assert_int_equal(scraped_off_cpu(&machine), 300);

        work(&machine, span, 1100, 0, 0);
        pass(&machine, 1000);
        assert_int_equal(get(&machine, "off-cpu", NULL).count, 200);
        assert_int_equal(scraped_off_cpu(&machine), 300);

        pass(&machine, 1000);
        assert_int_equal(scraped_off_cpu(&machine), 1200);
        watch_restart(machine.watch, machine.now);
        assert_int_equal(scraped_off_cpu(&machine), 0);
        machine_stop(&machine);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(five_years_of_new_names),
                cmocka_unit_test(live_pools_past_the_limit_fold),
                cmocka_unit_test(a_thread_counts_once_in_a_row),
                cmocka_unit_test(a_passing_thread_leaves_only_its_work),
                cmocka_unit_test(short_threads_are_scaled_as_a_pool),
                cmocka_unit_test(views_add_up),
                cmocka_unit_test(a_series_holds_while_off_cpu_dips),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
