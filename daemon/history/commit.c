/* Saves steps, definitions and windows together, every few seconds, and has the database kept in bounds. */
#include <utlist.h>

#include "daemon/history/state.h"

/* With the open step, a crash loses less than five seconds. */
#define COMMIT_INTERVAL (3500 * NSEC_PER_MSEC)

enum {
        WINDOW_CHANGES_MIN = 16 * 1024, /* bytes that may pile up on however small a window */
};

static void add_entries(struct history *history, struct batch *batch)
{
        for (struct entry *entry = history->entries; entry; entry = entry->hh.next) {
                entry->being_saved = TAKE(entry->unsaved, false);
                if (!entry->being_saved)
                        continue;

                size_t offset = batch->bytes.length;
                buffer_add(&batch->bytes, entry->definition.data, entry->definition.length);
                batch_add(batch, (struct change){ .kind = entry->is_past ? CHANGE_PAST_WATCH : CHANGE_WATCH,
                                                  .watch = entry->info.id,
                                                  .offset = offset });
        }
}

static void add_window(const struct history *history, struct entry *entry, struct batch *batch)
{
        size_t offset = batch->bytes.length;
        bool whole =
                entry->whole_size == 0 || entry->changes_size > MAX(entry->whole_size, WINDOW_CHANGES_MIN);

        whole = watch_pack_window(entry->watch, history->boot, whole, &batch->bytes);
        batch_add(batch, (struct change){ .kind = whole ? CHANGE_WHOLE_WINDOW : CHANGE_WINDOW,
                                          .watch = entry->info.id,
                                          .offset = offset });

        size_t size = batch->bytes.length - offset;
        entry->whole_size = whole ? size : entry->whole_size;
        entry->changes_size = whole ? 0 : entry->changes_size + size;
}

static int64_t aging_period(const struct history *history)
{
        return history->config.keep < DAY * NSEC_PER_SEC ? MINUTE : HOUR;
}

static bool plan_upkeep(struct history *history, struct upkeep *upkeep)
{
        int64_t now = open_second(history), period = round_down(now, aging_period(history));
        bool ages = period != history->aged_at && history->monotonic >= history->distrust_until;

        if (!ages && history->written_since_upkeep < history->config.max_size / 128)
                return false;

        *upkeep = (struct upkeep){ .max_size = history->config.max_size, .now = now };
        upkeep->watches = calloc(HASH_COUNT(history->entries) + 1, sizeof(*upkeep->watches));
        if (!upkeep->watches)
                return false;
        for (const struct entry *entry = history->entries; entry; entry = entry->hh.next)
                upkeep->watches[upkeep->n_watches++].watch = entry->info.id;

        history->written_since_upkeep = 0;
        if (ages) {
                history->aged_at = period;
                upkeep->delete_before = MAX(now - (int64_t) (history->config.keep / NSEC_PER_SEC), 1);
                /* A walk under way may have been promised the seconds. */
                upkeep->roll_up_before = MAX(now - (history->n_walks > 0 ? 2 * HOUR : HOUR), 0);
        }
        return true;
}

static void run(struct job *job)
{
        struct commit *commit = (struct commit *) job;
        struct database *database = commit->history->database;

        database_limit_log(database, commit->upkeep.max_size);
        commit->code = store_write(database, &commit->batch, commit->with_counters ? &commit->counters : NULL,
                                   &commit->error);
        commit->saved = commit->code >= 0;

        /* On a full disk, what expires makes room for the next commit. */
        struct error later;
        if (commit->with_upkeep && (commit->saved || (commit->code == -ENOSPC && database->is_ready))) {
                int r = upkeep_run(&commit->upkeep, database, commit->saved ? &commit->error : &later);
                commit->code = commit->code ?: r;
        }
}

static void count_lost(struct history *history, const struct batch *batch)
{
        for (size_t i = 0; i < batch->count; i++)
                history->steps_lost += batch->changes[i].kind == CHANGE_STEP;
}

void commit_drop_pending(struct history *history)
{
        struct entry *entry;

        count_lost(history, &history->pending);
        batch_done(&history->pending);
        DL_FOREACH(history->present, entry)
                entry->writer.length = 0;
}

void commit_report(struct history *history, const struct error *problem)
{
        bool news = problem ? !history->in_trouble || !streq(problem->message, history->problem.message)
                            : history->in_trouble;

        history->in_trouble = problem;
        if (problem)
                history->problem = *problem;
        if (news)
                history->listener.trouble(history->listener.context, problem);
}

/* The steps that followed build on those that were lost. All else can be had again. */
static void recover(struct history *history, const struct commit *commit)
{
        count_lost(history, &commit->batch);
        commit_drop_pending(history);
        history->entries_changed |= commit->with_counters;
        for (struct entry *entry = history->entries; entry; entry = entry->hh.next) {
                /* A past watch that never reached the disk has no steps there, and need not be kept. */
                entry->unsaved |= entry->being_saved && (entry->is_stored || !entry->is_past);
                entry->window_changed = true;
                entry->whole_size = 0;
        }
}

static void take_coverage(struct history *history, const struct upkept *kept)
{
        struct entry *entry = entries_get(history->entries, kept->watch);
        if (!entry || !kept->changed)
                return;

        entry->coverage = kept->coverage;
        for (size_t i = 0; i < history->pending.count; i++) {
                const struct change *step = &history->pending.changes[i];
                if (step->watch == kept->watch)
                        coverage_add(&entry->coverage, step->second, step->second + 1);
        }
}

static void finish(struct job *job)
{
        struct commit *commit = (struct commit *) job;
        struct history *history = commit->history;

        if (!commit->saved)
                recover(history, commit);
        for (struct entry *entry = history->entries; entry && commit->with_counters; entry = entry->hh.next)
                entry->is_stored |= TAKE(entry->being_saved, false) && commit->saved;
        for (size_t i = 0; i < commit->upkeep.n_watches; i++)
                take_coverage(history, &commit->upkeep.watches[i]);
        history->size = commit->upkeep.size ?: history->size;
        commit_report(history, commit->code < 0 ? &commit->error : NULL);

        upkeep_done(&commit->upkeep);
        batch_done(&commit->batch);
        commit->under_way = false;
        catalog_forget_past(history);
        history->commits_done++;
        if (commit->with_counters)
                history->listener.progressed(history->listener.context);
}

void commit_if_due(struct history *history)
{
        struct commit *commit = &history->commit;
        struct entry *entry;

        if (!history->begun || commit->under_way ||
            !(history->urgent ||
              (history->pending.count > 0 && history->monotonic - history->committed_at >= COMMIT_INTERVAL)))
                return;

        *commit = (struct commit){
                .job = { .run = run, .finish = finish },
                .history = history,
                .under_way = true,
                .batch = TAKE(history->pending, (struct batch){ 0 }),
                .with_counters = TAKE(history->entries_changed, false),
                .counters = history->counters,
                .upkeep.max_size = history->config.max_size,
        };
        if (commit->with_counters)
                add_entries(history, &commit->batch);
        DL_FOREACH(history->present, entry)
                if (TAKE(entry->window_changed, false) || watch_info(entry->watch)->running)
                        add_window(history, entry, &commit->batch);

        history->written_since_upkeep +=
                commit->batch.bytes.length + commit->batch.count * sizeof(struct change);
        commit->with_upkeep = plan_upkeep(history, &commit->upkeep);
        history->urgent = false;
        history->committed_at = history->monotonic;
        history->commits_begun++;
        worker_submit(history->worker, &commit->job);
}

uint64_t history_ticket(const struct history *history)
{
        return history->commits_begun + history->urgent;
}

bool history_has_served(const struct history *history, uint64_t ticket)
{
        return history->commits_done >= ticket;
}
