#include "daemon/history/recall.h"

#include <malloc.h>

#include "base/parse.h"
#include "daemon/history/state.h"

enum {
        MANY_ENTRIES = 1000
};

struct recall {
        struct job job;
        struct history *history;
        char *id_or_name;
        bool done, abandoned;

        struct entry *entries;
        int code;
        struct error error;
};

void recall_free(struct recall *recall)
{
        if (!recall)
                return;
        recall->abandoned = true;
        if (!recall->done)
                return;

        recall->history->n_recalls--;
        catalog_forget_past(recall->history);
        bool was_large = HASH_COUNT(recall->entries) > MANY_ENTRIES;
        entries_free(&recall->entries);
        /* glibc would keep what so many small blocks took. */
        if (was_large)
                malloc_trim(0);
        free(recall->id_or_name);
        free(recall);
}

static int take_stored(void *context, const struct stored_watch *stored, struct error *error)
{
        struct recall *recall = context;
        struct database *database = recall->history->database;
        struct entry *entry;

        int r = entries_add(&recall->entries, stored->id, stored->definition, &entry);
        if (r < 0)
                return database_blame(database, r, error);
        entry->is_past = entry->is_stored = true;
        return recall->id_or_name ? store_read_coverage(database, stored->id, &entry->coverage, error) : 0;
}

static void run(struct job *job)
{
        struct recall *recall = (struct recall *) job;
        struct database *database = recall->history->database;
        const struct watch_reader reader = { take_stored, recall };
        uint64_t id = INT64_MAX;

        if (!recall->id_or_name) {
                recall->code = store_read_past(database, &reader, &recall->error);
                return;
        }
        (void) parse_unsigned(recall->id_or_name, INT64_MAX, &id, &recall->error);
        recall->code =
                store_read_namesakes(database, (int64_t) id, recall->id_or_name, &reader, &recall->error);
}

static int by_id(const struct entry *a, const struct entry *b)
{
        return COMPARE(a->info.id, b->info.id);
}

/* Where both have a watch, the one that it goes to keeps its own. */
static int copy_past(const struct entry *from, struct entry **to, bool only_with_steps)
{
        for (struct entry *copy; from; from = from->hh.next) {
                if (!from->is_past || (only_with_steps && from->coverage.end == 0) ||
                    entries_get(*to, from->info.id))
                        continue;

                int r = entries_add(to, from->info.id,
                                    unpacker_of(from->definition.data, from->definition.length), &copy);
                if (r < 0)
                        return r;
                copy->is_past = true;
                copy->is_stored = from->is_stored;
                copy->coverage = from->coverage;
        }
        HASH_SORT(*to, by_id);
        return 0;
}

static void finish(struct job *job)
{
        struct recall *recall = (struct recall *) job;
        struct history *history = recall->history;

        recall->done = true;
        if (recall->abandoned) {
                recall_free(recall);
                return;
        }
        if (recall->code >= 0 &&
            (recall->id_or_name ? copy_past(recall->entries, &history->entries, false)
                                : copy_past(history->entries, &recall->entries, true)) < 0)
                recall->code = error_memory(&recall->error);
        history->listener.progressed(history->listener.context);
}

struct recall *recall_new(struct history *history, const char *id_or_name)
{
        _cleanup_free_ struct recall *recall = calloc(1, sizeof(*recall));
        if (!recall || (id_or_name && !(recall->id_or_name = strdup(id_or_name))))
                return NULL;

        recall->job = (struct job){ .run = run, .finish = finish };
        recall->history = history;
        history->n_recalls++;
        worker_submit(history->worker, &recall->job);
        return TAKE_PTR(recall);
}

int recall_poll(const struct recall *recall, struct error *error)
{
        if (!recall->done || recall->code >= 0)
                return recall->done;
        *error = recall->error;
        return recall->code;
}

const struct watch_info *recall_next_past(const struct recall *recall, const struct watch_info *past)
{
        const struct entry *entry = past ? ((const struct entry *) past)->hh.next : recall->entries;

        return entry ? &entry->info : NULL;
}
