/* The history's life, and the closing of each second's step. */
#include <utlist.h>

#include "daemon/history/state.h"
#include "daemon/watch/window.h"

/* The clocks are read one after the other, and the wall clock is nudged now and then. */
#define JUMP_MIN (500 * NSEC_PER_MSEC)
/* A clock that is set wrong is mostly set right again soon, and must not have erased the past by then. */
#define LEAP_MIN (MINUTE * NSEC_PER_SEC)
#define DISTRUST_TIME (HOUR * NSEC_PER_SEC)

enum {
        PENDING_MAX = 16 << 20 /* bytes that wait for a disk which does not answer */
};

static void history_free(struct history *history)
{
        worker_free(history->worker);
        database_free(history->database);
        catalog_forget_saved(history);
        entries_free(&history->entries);
        batch_done(&history->pending);
        free(history->boot);
        free(history);
}

DEFINE_CLEANUP(struct history *, history_free)

int history_open(const char *directory, const struct history_config *config, const char *boot,
                 const struct history_listener *listener, struct history **ret,
                 struct history_start *ret_start, struct error *error)
{
        _cleanup_(history_freep) struct history *history = calloc(1, sizeof(*history));
        if (!history || !(history->boot = strdup(boot)))
                return error_memory(error);

        history->config = *config;
        history->listener = *listener;
        int r = database_open(directory, &history->database, error)
                        ?: catalog_load(history, error) ?: worker_new(&history->worker, error);
        if (r < 0)
                return r;

        *ret_start = (struct history_start){
                .run = (uint64_t) ++history->counters.run,
                .last_id = (uint64_t) history->counters.last_watch,
                .watches = history->saved,
                .n_watches = history->n_saved,
        };
        *ret = TAKE_PTR(history);
        return 0;
}

/* Not at once: the watch may be about to change again, within this very request. */
static void commit_soon(struct history *history)
{
        if (!TAKE(history->urgent, true))
                worker_make_readable(history->worker);
}

void history_begin(struct history *history)
{
        catalog_forget_saved(history);
        for (struct entry *entry = history->entries; entry; entry = entry->hh.next)
                if (!entry->watch && !entry->is_past)
                        catalog_retire(history, entry);
        history->begun = history->entries_changed = true;
        history->urgent = false;
        commit_soon(history);
}

void history_configure(struct history *history, const struct history_config *config)
{
        history->config = *config;
        history->aged_at = 0;
        history->written_since_upkeep = config->max_size;
        commit_soon(history);
}

int history_fd(const struct history *history)
{
        return worker_fd(history->worker);
}

void history_dispatch(struct history *history)
{
        worker_dispatch(history->worker);
        commit_if_due(history);
}

void entry_sum_up(const struct entry *entry)
{
        struct watch *watch = entry->watch;

        if (series_set_sum_up(&watch->step) < 0)
                watch->step.status |= STATUS_LOST;
        watch->step.status |= watch->status & STATUS_POLLED;
}

static void close_step(struct history *history, struct entry *entry, int64_t second)
{
        struct batch *pending = &history->pending;
        size_t offset = pending->bytes.length;

        watch_keep_opening(entry->watch, second);
        entry_sum_up(entry);
        record_write(&entry->writer, &entry->watch->step, &(struct record_head){ second, second + 1, false },
                     &pending->bytes);
        batch_add(pending, (struct change){ .kind = CHANGE_STEP,
                                            .watch = entry->info.id,
                                            .id = ++history->counters.last_step,
                                            .second = second,
                                            .offset = offset });
        coverage_add(&entry->coverage, second, second + 1);
        series_set_next_step(&entry->watch->step);
}

/* Where the daemon was held up, the first second has all that was counted, and empty ones follow it: nothing
 * is missing, so they are no gap. */
static void close_steps(struct history *history, int64_t end)
{
        struct entry *entry;

        DL_FOREACH(history->present, entry)
                for (int64_t second = open_second(history); second < end && watch_info(entry->watch)->running;
                     second++)
                        close_step(history, entry, second);

        if (history->commit.under_way && history->pending.bytes.length > PENDING_MAX) {
                commit_drop_pending(history);
                commit_report(history, &(struct error){ "the disk does not keep up with the history",
                                                        "put the state directory on a faster one" });
        }
}

static bool is_long_after_last_run(const struct history *history, int64_t second)
{
        int64_t end = history->counters.end;

        return end > 0 && second > end + DAY;
}

void history_observe(struct history *history, uint64_t monotonic, uint64_t wall)
{
        int64_t second = (int64_t) (wall / NSEC_PER_SEC), open = open_second(history);
        int64_t jump = (int64_t) ((wall - history->wall) - (monotonic - history->monotonic));
        bool first = history->wall == 0, steady = llabs(jump) < (int64_t) JUMP_MIN;

        if (first ? is_long_after_last_run(history, second) : jump > (int64_t) LEAP_MIN)
                history->distrust_until = monotonic + DISTRUST_TIME;
        /* Two readings of the clocks may differ by a hair, and on either side of a second's boundary. */
        if (!first && steady && second < open)
                return;
        if (!first && second != open)
                close_steps(history, steady ? MIN(second, open + HOUR) : open + 1);

        history->monotonic = monotonic;
        history->wall = wall;
        if (second != open)
                commit_if_due(history);
}

uint64_t history_step_end(const struct history *history)
{
        return history->monotonic + (NSEC_PER_SEC - history->wall % NSEC_PER_SEC);
}

void history_age(struct history *history, uint64_t monotonic, uint64_t wall)
{
        history_observe(history, monotonic, wall);
        commit_soon(history);
}

void history_watch_changed(struct history *history, struct watch *watch)
{
        struct entry *entry = catalog_update(history, watch);
        if (!entry) {
                watch_mark_lost(watch);
                return;
        }

        if (!entry->watch) {
                entry->watch = watch;
                DL_APPEND(history->present, entry);
                watch->step.status |= watch->info.running ? watch->status & STATUS_GAP : 0;
        }
        /* The pause may lie within one or two seconds, and so leave none without a record. */
        if (TAKE(entry->window_ended, !watch->info.running) && watch->info.running)
                watch->step.status |= STATUS_GAP;
        if (!watch->info.running && (watch->step.time > 0 || watch->step.touched))
                close_step(history, entry, open_second(history));
        entry->window_changed = true;
        commit_soon(history);
}

void history_watch_dropped(struct history *history, struct watch *watch)
{
        struct entry *entry = entries_get(history->entries, watch->info.id);
        if (!entry || !entry->watch)
                return;

        entry->watch = NULL;
        DL_DELETE(history->present, entry);
        catalog_retire(history, entry);
        commit_soon(history);
}

void history_close(struct history *history)
{
        struct entry *entry;

        if (!history)
                return;
        worker_drain(history->worker);
        DL_FOREACH(history->present, entry)
                if (entry->watch->info.running) {
                        entry->watch->step.status |= STATUS_GAP;
                        close_step(history, entry, open_second(history));
                }
        history->urgent = true;
        commit_if_due(history);
        worker_drain(history->worker);
        history_free(history);
}

struct history_state history_state(const struct history *history)
{
        return (struct history_state){ history->in_trouble ? &history->problem : NULL, history->size,
                                       history->steps_lost };
}
