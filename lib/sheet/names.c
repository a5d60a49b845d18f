#include "sheet/names.h"

#include "base/cleanup.h"

/* Each name's number is how often it has been asked for. */
static struct lookup *use(struct lookup **names, const char *name)
{
        struct lookup *entry = lookup_need(names, name, 0);
        if (entry)
                entry->number++;
        return entry;
}

size_t names_count(struct lookup **names, const char *name)
{
        const struct lookup *entry = use(names, name);
        return entry ? entry->number : 0;
}

const char *names_take(struct lookup **names, const char *stem, const char *separator, const char *suffix)
{
        _cleanup_(buffer_done) struct buffer name = { 0 };

        buffer_printf(&name, "%s%s", stem, suffix);
        struct lookup *plain = name.failed ? NULL : use(names, name.data), *entry = plain;
        while (entry && entry->number > 1) {
                if (entry != plain)
                        plain->number++;
                buffer_clear(&name);
                buffer_printf(&name, "%s%s%zu%s", stem, separator, plain->number, suffix);
                entry = name.failed ? NULL : use(names, name.data);
        }
        return entry ? entry->key : NULL;
}
