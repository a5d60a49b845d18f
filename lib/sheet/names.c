#include "sheet/names.h"

#include <uthash.h>

#include "base/cleanup.h"

struct names {
        UT_hash_handle hh;
        size_t uses;
        char name[];
};

void names_done(struct names **names)
{
        struct names *entry = *names;

        HASH_CLEAR(hh, *names);
        while (entry)
                free(TAKE(entry, entry->hh.next));
}

static struct names *use(struct names **names, const char *name)
{
        size_t length = strlen(name);
        struct names *entry;
        unsigned hash;

        HASH_VALUE(name, (unsigned) length, hash);
        HASH_FIND_BYHASHVALUE(hh, *names, name, (unsigned) length, hash, entry);
        if (!entry) {
                entry = calloc(1, sizeof(*entry) + length + 1);
                if (!entry)
                        return NULL;
                memcpy(entry->name, name, length + 1);
                HASH_ADD_KEYPTR_BYHASHVALUE(hh, *names, entry->name, (unsigned) length, hash, entry);
                if (!entry->hh.tbl) {
                        free(entry);
                        return NULL;
                }
        }
        entry->uses++;
        return entry;
}

size_t names_count(struct names **names, const char *name)
{
        const struct names *entry = use(names, name);
        return entry ? entry->uses : 0;
}

const char *names_take(struct names **names, const char *stem, const char *separator, const char *suffix)
{
        _cleanup_(buffer_done) struct buffer name = { 0 };

        buffer_printf(&name, "%s%s", stem, suffix);
        struct names *plain = name.failed ? NULL : use(names, name.data), *entry = plain;
        while (entry && entry->uses > 1) {
                if (entry != plain)
                        plain->uses++;
                buffer_clear(&name);
                buffer_printf(&name, "%s%s%zu%s", stem, separator, plain->uses, suffix);
                entry = name.failed ? NULL : use(names, name.data);
        }
        return entry ? entry->name : NULL;
}
