/* The watches that the history holds in memory: the present ones, and past ones until they are saved or while
 * they are recalled. */
#include "base/parse.h"
#include "base/suggest.h"
#include "daemon/history/state.h"

static int take_stored(void *context, const struct stored_watch *stored, struct error *error)
{
        struct history *history = context;
        struct entry *entry;

        int r = entries_add(&history->entries, stored->id, stored->definition, &entry);
        if (r < 0)
                return database_blame(history->database, r, error);

        entry->is_stored = true;
        return store_read_coverage(history->database, stored->id, &entry->coverage, error);
}

int catalog_load(struct history *history, struct error *error)
{
        int r = store_read_counters(history->database, &history->counters, error)
                        ?: store_read_present(history->database,
                                              &(struct watch_reader){ take_stored, history }, error);
        size_t count = HASH_COUNT(history->entries);
        if (r < 0)
                return r;

        history->saved = calloc(count + 1, sizeof(*history->saved));
        history->saved_windows = calloc(count + 1, sizeof(*history->saved_windows));
        if (!history->saved || !history->saved_windows)
                return error_memory(error);

        for (const struct entry *entry = history->entries; entry && r >= 0; entry = entry->hh.next) {
                struct buffer *window = &history->saved_windows[history->n_saved];
                r = store_read_window(history->database, entry->info.id, window, error);
                history->saved[history->n_saved++] =
                        (struct saved_watch){ entry->info.id, entry_definition(entry),
                                              unpacker_of(window->data, window->length) };

                /* Restoring would give the watch up, and so overwrite what is left of it. */
                struct unpacker saves = unpacker_of(window->data, window->length);
                while (unpacker_left(&saves) > 0)
                        unpack_sealed(&saves);
                if (r >= 0 && saves.failed)
                        r = database_blame(history->database, -EBADMSG, error);
        }
        return r;
}

void catalog_forget_saved(struct history *history)
{
        while (history->n_saved > 0)
                buffer_done(&history->saved_windows[--history->n_saved]);
        free(TAKE_PTR(history->saved_windows));
        free(TAKE_PTR(history->saved));
}

struct entry *catalog_update(struct history *history, const struct watch *watch)
{
        _cleanup_(buffer_done) struct buffer definition = { 0 }, sealed = { 0 };
        uint64_t id = watch_info(watch)->id;
        struct entry *entry = entries_get(history->entries, id);

        watch_pack_definition(watch, &definition);
        pack_sealed(&sealed, &definition);
        if (sealed.failed || (entry && entry->definition.length == sealed.length &&
                              memcmp(entry->definition.data, sealed.data, sealed.length) == 0))
                return entry;

        if (entry) {
                const struct buffer old = TAKE(entry->definition, sealed);
                sealed = old;
        } else if (entries_add(&history->entries, id, unpacker_of(sealed.data, sealed.length), &entry) < 0)
                return NULL;

        history->counters.last_watch = MAX(history->counters.last_watch, (int64_t) id);
        entry->unsaved = history->entries_changed = true;
        return entry;
}

void catalog_retire(struct history *history, struct entry *entry)
{
        buffer_done(&entry->writer.scratch);
        entry->is_past = entry->unsaved = history->entries_changed = true;
}

/* Not while a recall or a commit is under way: what they read or write would be missing from both places. */
void catalog_forget_past(struct history *history)
{
        struct entry *entry, *next;

        if (history->n_recalls > 0 || history->commit.under_way)
                return;
        HASH_ITER(hh, history->entries, entry, next)
                if (entry->is_past && !entry->unsaved)
                        entries_delete(&history->entries, entry);
}

int catalog_find(const struct history *history, const char *id_or_name, struct entry **ret,
                 struct error *error)
{
        struct suggestion suggestion = { .typed = id_or_name };
        struct entry *found = NULL;
        uint64_t id;

        if (parse_unsigned(id_or_name, UINT64_MAX, &id, error) == 0)
                found = entries_get(history->entries, id);
        for (struct entry *entry = history->entries; entry; entry = entry->hh.next)
                if (streq(entry->info.spec.name, id_or_name) && !(found && found->watch && !entry->watch))
                        found = entry;
        if (found) {
                *ret = found;
                return 0;
        }

        for (const struct entry *entry = history->entries; entry; entry = entry->hh.next)
                suggest_consider(&suggestion, entry->info.spec.name);
        error_set(error, -ENOENT, "there is no watch '%.64s', now or in the history", id_or_name);
        error_remedy(error, -ENOENT, "'perfctl list --all' shows the watches");
        return suggest_remedy(&suggestion, error, -ENOENT);
}
