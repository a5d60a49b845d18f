#include "base/lookup.h"

#include "base/cleanup.h"

const struct lookup *lookup_find(const struct lookup *table, const char *key, size_t length)
{
        const struct lookup *found;

        HASH_FIND(hh, table, key, (unsigned) length, found);
        return found;
}

struct lookup *lookup_need(struct lookup **table, const char *key, size_t number)
{
        unsigned length = (unsigned) strlen(key), hash;
        struct lookup *entry;

        HASH_VALUE(key, length, hash);
        HASH_FIND_BYHASHVALUE(hh, *table, key, length, hash, entry);
        if (entry)
                return entry;

        entry = malloc(sizeof(*entry) + length + 1);
        if (!entry)
                return NULL;
        entry->number = number;
        memcpy(entry->key, key, length + 1);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, *table, entry->key, length, hash, entry);
        if (entry->hh.tbl)
                return entry;
        free(entry);
        return NULL;
}

void lookup_done(struct lookup **table)
{
        struct lookup *entry = *table;

        HASH_CLEAR(hh, *table);
        while (entry)
                free(TAKE(entry, entry->hh.next));
}
