/* A table of watches by id, as the history knows them. */
#include <assert.h>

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

int entries_add(struct entry **entries, uint64_t id, struct unpacker definition, struct entry **ret)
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
        HASH_ADD(hh, *entries, info.id, sizeof(id), entry);
        if (!entry->hh.tbl)
                return -ENOMEM;
        *ret = TAKE_PTR(entry);
        return 0;
}

struct entry *entries_get(struct entry *entries, uint64_t id)
{
        struct entry *entry;

        HASH_FIND(hh, entries, &id, sizeof(id), entry);
        return entry;
}

void entries_delete(struct entry **entries, struct entry *entry)
{
        assert(*entries);
        HASH_DEL(*entries, entry);
        entry_free(entry);
}

void entries_free(struct entry **entries)
{
        while (*entries)
                entries_delete(entries, *entries);
}
