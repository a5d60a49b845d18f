/* What survives a restart, and what expires. */
#include "daemon/history/state.h"
#include "tests/unit/daemon/history/fixture.h"

#include <stdio.h>
#include <sys/stat.h>

#include "sheet/render.h"

enum {
        FOREVER = 1000 * 1000 * 1000
};

static void render_views(const struct simulation *simulation, struct buffer *out)
{
        for (enum view view = 0; view < VIEW_COUNT; view++) {
                _cleanup_(sheet_freep) struct sheet *sheet = NULL;
                _cleanup_(strings_done) struct strings notes = { 0 };
                struct error error;

                assert_int_equal(watch_sheet(simulation->watch, &(struct sheet_query){ .view = view }, &sheet,
                                             &notes, &error),
                                 0);
                assert_int_equal(sheet_sort(sheet, NULL, SIZE_MAX, &error), 0);
                assert_int_equal(sheet_render_csv(sheet, &(struct sheet_style){ 0 }, SHEET_WHOLE, out), 0);
        }
}

/* Most of what is saved here is changes: rows that worked, died or were folded. */
static void every_view_comes_back_as_it_was(void **state)
{
        enum {
                THREADS = 3000
        };
        _cleanup_(buffer_done) struct buffer before = { 0 }, after = { 0 };
        struct simulation *simulation = *state;
        struct span *spans[THREADS];
        char name[NAME_SIZE];
        unsigned seed = 3;

        simulation_start(simulation);
        for (size_t i = 0; i < THREADS; i++)
                spans[i] = simulation_spawn(simulation, "app", "worker-1");
        simulation_watch(simulation, "w", "task-clock,task-clock@utilization,off-cpu");
        for (int i = 0; i < 6000; i++) {
                size_t at = (size_t) rand_r(&seed) % THREADS;
                simulation_work(simulation, spans[at], (uint64_t) rand_r(&seed) % 100000 + 1);
                if (i % 2 == 0) {
                        (void) snprintf(name, sizeof(name), "p%dx", i % 5000);
                        simulation_exit(simulation, spans[at]);
                        spans[at] = simulation_spawn(simulation, "app", name);
                }
                if (i % 10 == 0)
                        simulation_pass(simulation, SECOND / 3);
        }
        simulation_pass(simulation, 0);
        simulation->watch->status = STATUS_GAP;
        render_views(simulation, &before);
        assert_contains(before.data, ROW_EXITED);
        simulation_stop(simulation);
        assert_true(ask_database(simulation, "SELECT count(*) FROM windows") > 1);

        simulation->wall += 100 * SECOND;
        simulation->monotonic = 5;
        simulation_start(simulation);
        simulation_watch(simulation, NULL, NULL);
        render_views(simulation, &after);
        assert_true(streq(before.data, after.data));
}

static uint64_t threads_after_restart(struct simulation *simulation, const char *boot)
{
        simulation->boot = boot;
        simulation->last_id = 0;
        simulation_start(simulation);
        simulation_spawn(simulation, "app", "worker-1");
        simulation_spawn(simulation, "app", "worker-2");
        simulation_watch(simulation, "w", "page-faults");
        simulation_pass(simulation, SECOND);

        uint64_t threads = watch_threads(simulation->watch);
        assert_int_equal(HASH_COUNT(simulation->watch->views[VIEW_THREAD].by_key), threads);
        assert_int_equal(HASH_COUNT(simulation->watch->views[VIEW_PROCESS].by_key), threads);
        simulation_stop(simulation);
        return threads;
}

static void a_thread_is_the_same_after_a_restart_but_not_after_a_reboot(void **state)
{
        assert_int_equal(threads_after_restart(*state, "first"), 2);
        assert_int_equal(threads_after_restart(*state, "first"), 2);
        assert_int_equal(threads_after_restart(*state, "second"), 4);
        assert_int_equal(threads_after_restart(*state, "second"), 4);
}

static bool includes_process_1(struct simulation *simulation, const char *boot, const struct buffer *window)
{
        char *id = (char *) "1";
        const struct watch_spec spec = { .name = (char *) "w",
                                         .selector.pids = { .items = &id, .count = 1 } };
        struct watch *watch = NULL;
        struct error error;

        assert_int_equal(watch_new(&spec, (struct plan_spec){ .known_metrics = &(struct strings){ 0 } },
                                   &watch, NULL, &error),
                         0);
        assert_int_equal(watch_unpack_window(watch, boot, unpacker_of(window->data, window->length)), 0);
        bool includes =
                scope_includes(watch->scope, tracker_find_thread(simulation->roster.tracker, 1)->span);
        watch_free(watch);
        return includes;
}

static void a_pid_with_the_same_start_time_is_a_stranger_after_a_reboot(void **state)
{
        _cleanup_(buffer_done) struct buffer window = { 0 };
        struct simulation *simulation = *state;
        char *id = (char *) "1";
        const struct watch_spec spec = { .name = (char *) "w",
                                         .selector.pids = { .items = &id, .count = 1 } };
        struct unpacker id_and_start_time = unpacker_of("\1\1", 2);
        struct watch *watch = NULL;
        struct error error;

        simulation_start(simulation);
        simulation_spawn(simulation, "app", "app");
        assert_int_equal(watch_new(&spec, (struct plan_spec){ .known_metrics = &(struct strings){ 0 } },
                                   &watch, NULL, &error),
                         0);
        scope_unpack_targets(watch->scope, true, &id_and_start_time);
        watch_pack_window(watch, "first", true, &window);
        watch_free(watch);

        assert_true(includes_process_1(simulation, "first", &window));
        assert_false(includes_process_1(simulation, "second", &window));
}

static void downtime_is_a_gap_with_the_pools_that_last_lived(void **state)
{
        struct simulation *simulation = *state;

        for (int run = 0; run < 2; run++) {
                simulation_start(simulation);
                simulation_spawn(simulation, "app", "worker-1");
                simulation_watch(simulation, "w", "page-faults");
                simulation_pass(simulation, SECOND);
                simulation_pass(simulation, SECOND / 2);
                if (run == 0) {
                        simulation_stop(simulation);
                        simulation->wall += 2 * SECOND;
                }
        }
        assert_int_equal(watch_time(simulation->watch), 3 * SECOND);

        static const uint32_t statuses[] = { 0, STATUS_GAP, STATUS_GAP, STATUS_GAP, 0 };
        _cleanup_(steps_freep) struct steps *steps = walk(simulation, 0, 5, 1);
        for (size_t i = 0; i < ELEMENTSOF(statuses); i++) {
                const struct step *step = simulation_next_step(simulation, steps);
                assert_int_equal(step->status, statuses[i]);
                assert_int_equal(step->observed, i != 2);
                assert_int_equal(pool_in(step, "worker-*")->tally != NULL, i != 2);
        }
}

static void remove_watch(struct simulation *simulation)
{
        roster_dismiss(&simulation->roster, simulation->watch);
        history_watch_changed(simulation->history, simulation->watch);
        history_watch_dropped(simulation->history, simulation->watch);
        watch_free(TAKE_PTR(simulation->watch));
        simulation_pass(simulation, 0);
}

/* Their ids go from 1 up. */
static uint64_t count_past(struct simulation *simulation)
{
        struct recall *recall = simulation_recall(simulation, NULL);
        uint64_t count = 0;

        for (const struct watch_info *past = NULL; (past = recall_next_past(recall, past));)
                assert_int_equal(past->id, ++count);
        recall_free(recall);
        return count;
}

static void add_and_remove(struct simulation *simulation, uint64_t seconds)
{
        simulation_watch(simulation, "w", "page-faults");
        simulation->start.last_id++;
        simulation_pass(simulation, seconds * SECOND);
        remove_watch(simulation);
}

static void past_watches_take_no_memory_and_all_answer(void **state)
{
        struct simulation *simulation = *state;
        _cleanup_(strings_done) struct strings notes = { 0 };
        _cleanup_(steps_freep) struct steps *steps = NULL;
        struct error error;

        simulation_start(simulation);
        for (uint64_t i = 1; i <= 100; i++)
                add_and_remove(simulation, i);
        assert_null(simulation->history->entries);
        simulation_stop(simulation);
        simulation_start(simulation);
        assert_int_equal(count_past(simulation), 100);
        assert_int_equal(summarize(simulation, 0, FOREVER, NULL).time, 100 * SECOND);

        struct recall *recall = simulation_recall(simulation, "3");
        assert_int_equal(steps_new(simulation->history, "3",
                                   &(struct steps_query){ .period = { 0, T0 + FOREVER } }, &steps, &notes,
                                   &error),
                         0);
        recall_free(recall);
        assert_int_equal(simulation_next_step(simulation, steps)->total.extent.time, 3 * SECOND);
        assert_null(simulation->history->entries);
}

static void a_watch_that_is_removed_during_a_recall_keeps_all_its_steps(void **state)
{
        struct simulation *simulation = *state;

        simulation_start(simulation);
        simulation_watch(simulation, "w", "page-faults");
        simulation_pass(simulation, 2 * SECOND);
        struct recall *recall = recall_new(simulation->history, NULL);
        remove_watch(simulation);
        simulation_wait(simulation);
        assert_int_equal(entries_get(simulation->history->entries, 1)->coverage.end, T0 + 2);
        recall_free(recall);
        assert_null(simulation->history->entries);
}

static void steps_expire_and_take_a_past_watch_but_not_its_id_with_them(void **state)
{
        struct simulation *simulation = *state;

        simulation->config.keep = SECOND * 10 * MINUTE;
        simulation_start(simulation);
        simulation_watch(simulation, "w", "page-faults");
        for (int i = 0; i < 30 * MINUTE + 30; i++)
                simulation_pass(simulation, SECOND);
        assert_int_equal(summarize(simulation, 0, FOREVER, NULL).time, (10 * MINUTE + 30) * SECOND);

        remove_watch(simulation);
        assert_int_equal(count_past(simulation), 1);
        assert_int_equal(summarize(simulation, 0, FOREVER, NULL).time, (10 * MINUTE + 30) * SECOND);

        simulation_pass(simulation, HOUR * SECOND);
        history_age(simulation->history, simulation->monotonic, simulation->wall);
        simulation_wait(simulation);
        assert_int_equal(count_past(simulation), 0);
        assert_int_equal(ask_database(simulation, "SELECT count(*) FROM watches"), 0);
        simulation_stop(simulation);
        simulation_start(simulation);
        simulation_watch(simulation, "w", "page-faults");
        assert_int_equal(watch_info(simulation->watch)->id, 2);
}

static uint64_t size_on_disk(const struct simulation *simulation)
{
        static const char *const suffixes[] = { "", "-wal", "-shm" };
        char path[PATH_MAX];
        struct stat status;
        uint64_t size = 0;

        for (size_t i = 0; i < ELEMENTSOF(suffixes); i++) {
                (void) snprintf(path, sizeof(path), "%s/" HISTORY_FILE "%s", simulation->directory,
                                suffixes[i]);
                size += stat(path, &status) == 0 ? (uint64_t) status.st_size : 0;
        }
        return size;
}

static void the_files_stay_within_max_size_and_the_oldest_goes_first(void **state)
{
        enum {
                POOLS = 100,
                SECONDS = 3000
        };
        struct simulation *simulation = *state;
        struct span *spans[POOLS];
        char name[NAME_SIZE];
        uint64_t largest = 0;

        simulation->config.max_size = 2 << 20;
        simulation_start(simulation);
        for (int i = 0; i < POOLS; i++) {
                (void) snprintf(name, sizeof(name), "p%dx", i);
                spans[i] = simulation_spawn(simulation, "app", name);
        }
        simulation_watch(simulation, "w", "page-faults");
        for (int second = 0; second < SECONDS; second++) {
                for (int i = 0; i < POOLS; i++)
                        simulation_work(simulation, spans[i], 100000000);
                simulation_pass(simulation, SECOND);
                largest = MAX(largest, size_on_disk(simulation));
        }
        assert_in_range(largest, 1 << 20, 2 << 20);

        simulation->config.max_size = 1 << 20;
        history_configure(simulation->history, &simulation->config);
        simulation_wait(simulation);
        assert_in_range(size_on_disk(simulation), 1 << 19, 1 << 20);

        const struct summary kept = summarize(simulation, 0, FOREVER, "p7x");
        assert_int_equal(kept.status, 0);
        assert_in_range(kept.time / SECOND, 300, SECONDS / 2);
        assert_int_equal(
                summarize(simulation, SECONDS - (int64_t) (kept.time / SECOND), FOREVER, "p7x").value,
                kept.time / 10);
        assert_string_equal(simulation->problem.message, "");
}

static void a_flipped_bit_is_an_error_and_never_a_number(void **state)
{
        _cleanup_(records_done) struct records records = { 0 };
        struct simulation *simulation = *state;

        simulation_start(simulation);
        struct span *span = simulation_spawn(simulation, "app", "worker-1");
        simulation_watch(simulation, "w", "page-faults");
        simulation_work(simulation, span, 1234);
        record_write_alone(&simulation->watch->step, &(struct record_head){ T0, T0 + 1, false },
                           &records.bytes);
        assert_int_equal(records_parse(&records), 0);
        assert_int_equal(records.count, 1);

        uint8_t *bytes = (uint8_t *) records.bytes.data;
        for (size_t bit = 0; bit < 8 * records.bytes.length; bit++) {
                bytes[bit / 8] ^= (uint8_t) (1 << bit % 8);
                assert_int_equal(records_parse(&records), -EBADMSG);
                bytes[bit / 8] ^= (uint8_t) (1 << bit % 8);
        }
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                history_test(every_view_comes_back_as_it_was),
                history_test(a_thread_is_the_same_after_a_restart_but_not_after_a_reboot),
                history_test(a_pid_with_the_same_start_time_is_a_stranger_after_a_reboot),
                history_test(downtime_is_a_gap_with_the_pools_that_last_lived),
                history_test(steps_expire_and_take_a_past_watch_but_not_its_id_with_them),
                history_test(past_watches_take_no_memory_and_all_answer),
                history_test(a_watch_that_is_removed_during_a_recall_keeps_all_its_steps),
                history_test(the_files_stay_within_max_size_and_the_oldest_goes_first),
                history_test(a_flipped_bit_is_an_error_and_never_a_number),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
