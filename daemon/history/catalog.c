/* The watches that the history knows, present and past. */
#include <assert.h>

#include "base/parse.h"
#include "base/suggest.h"
#include "daemon/history/state.h"

struct unpacker entry_definition(const struct entry *entry)
{
        struct unpacker sealed = unpacker_of(entry->definition.data, entry->definition.length);
        return unpack_sealed(&sealed);
}

static void entry_free(struct entry *entry)
{
        watch_spec_done(&entry->info.spec);
        buffer_done(&entry->definition);
        buffer_done(&entry->writer.scratch);
        free(entry);
}

DEFINE_CLEANUP(struct entry *, entry_free)

static int add_entry(struct history *history, uint64_t id, struct unpacker definition, struct entry **ret)
{
        _cleanup_(entry_freep) struct entry *entry = calloc(1, sizeof(*entry));
        if (!entry)
                return -ENOMEM;

        if (definition.at)
                buffer_add(&entry->definition, definition.at, unpacker_left(&definition));
        definition = entry_definition(entry);
        int r = entry->definition.failed ? -ENOMEM : watch_info_from_definition(&definition, &entry->info);
        if (r < 0)
                return r;

        entry->info.id = id;
        HASH_ADD(hh, history->entries, info.id, sizeof(id), entry);
        if (!entry->hh.tbl)
                return -ENOMEM;
        *ret = TAKE_PTR(entry);
        return 0;
}

static int take_stored(void *context, const struct stored_watch *stored, struct error *error)
{
        struct history *history = context;
        struct entry *entry;

        int r = add_entry(history, stored->id, stored->definition, &entry);
        if (r < 0)
                return database_blame(history->database, r, error);

        entry->is_past = !stored->present;
        history->n_saved += stored->present;
        return store_read_coverage(history->database, stored->id, &entry->coverage, error);
}

int catalog_load(struct history *history, struct error *error)
{
        int r = store_read_counters(history->database, &history->counters, error)
                        ?: store_read_watches(history->database, take_stored, history, error);
        size_t count = TAKE(history->n_saved, 0);
        if (r < 0)
                return r;

        history->saved = calloc(count + 1, sizeof(*history->saved));
        history->saved_windows = calloc(count + 1, sizeof(*history->saved_windows));
        if (!history->saved || !history->saved_windows)
                return error_memory(error);

        for (const struct entry *entry = history->entries; entry && r >= 0; entry = entry->hh.next) {
                if (entry->is_past)
                        continue;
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

struct entry *catalog_get(const struct history *history, uint64_t id)
{
        struct entry *entry;

        HASH_FIND(hh, history->entries, &id, sizeof(id), entry);
        return entry;
}

struct entry *catalog_update(struct history *history, const struct watch *watch)
{
        _cleanup_(buffer_done) struct buffer definition = { 0 }, sealed = { 0 };
        uint64_t id = watch_info(watch)->id;
        struct entry *entry = catalog_get(history, id);

        watch_pack_definition(watch, &definition);
        pack_sealed(&sealed, &definition);
        if (sealed.failed || (entry && entry->definition.length == sealed.length &&
                              memcmp(entry->definition.data, sealed.data, sealed.length) == 0))
                return entry;

        if (entry) {
                const struct buffer old = TAKE(entry->definition, sealed);
                sealed = old;
        } else if (add_entry(history, id, unpacker_of(sealed.data, sealed.length), &entry) < 0)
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

void catalog_delete(struct history *history, struct entry *entry)
{
        assert(history->entries);
        HASH_DEL(history->entries, entry);
        entry_free(entry);
}

int catalog_find(const struct history *history, const char *id_or_name, struct entry **ret,
                 struct error *error)
{
        struct suggestion suggestion = { .typed = id_or_name };
        struct entry *found = NULL;
        uint64_t id;

        if (parse_unsigned(id_or_name, UINT64_MAX, &id, error) == 0)
                found = catalog_get(history, id);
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

const struct watch_info *history_next_past(const struct history *history, const struct watch_info *past)
{
        const struct entry *entry = past ? ((const struct entry *) past)->hh.next : history->entries;

        while (entry && !(entry->is_past && entry->coverage.end > 0))
                entry = entry->hh.next;
        return entry ? &entry->info : NULL;
}
