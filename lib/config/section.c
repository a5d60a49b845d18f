#include "config/section.h"

#include "base/array.h"
#include "base/buffer.h"
#include "base/cleanup.h"

enum {
        SECTIONS_MAX = 4096,
        ENTRIES_MAX = 512,
        NOTES_MAX = 256, /* more would only flood the log */
};

static void section_done(struct section *section)
{
        for (size_t i = 0; i < section->n_entries; i++)
                free(section->entries[i].value);
        free(section->entries);
        free(section->name);
        free(section->file);
}

void sections_done(struct sections *sections)
{
        for (size_t i = 0; i < sections->count; i++)
                section_done(&sections->items[i]);
        free(sections->items);
        *sections = (struct sections){ 0 };
}

int sections_open(struct sections *sections, const struct config_kind *kind, const char *name,
                  const char *file, unsigned line, struct section **ret, struct strings *notes,
                  struct error *error)
{
        size_t at = 0;
        while (at < sections->count &&
               (sections->items[at].kind != kind || !streq(sections->items[at].name, name)))
                at++;

        if (at == SECTIONS_MAX)
                return error_set(error, -EINVAL, "there are more sections than the limit of %d",
                                 SECTIONS_MAX);
        if (ARRAY_RESERVE(sections->items, sections->capacity, at + 1) < 0)
                return error_memory(error);
        if (at == sections->count)
                sections->items[sections->count++] = (struct section){ 0 };

        /* Replacing is what conf.d is for, but within one file it is more likely a slip. */
        struct section *section = &sections->items[at];
        if (section->file && streq(section->file, file) &&
            section_note(section, section->line, "this section is replaced by a later one of the same name",
                         notes) < 0)
                return error_memory(error);

        section_done(section);
        *section = (struct section){ .kind = kind, .name = strdup(name), .file = strdup(file), .line = line };
        if (!section->name || !section->file)
                return error_memory(error);

        *ret = section;
        return 0;
}

static const struct entry *find_entry(const struct section *section, const struct config_key *key)
{
        for (size_t i = 0; i < section->n_entries; i++)
                if (section->entries[i].key == key)
                        return &section->entries[i];
        return NULL;
}

int section_add(struct section *section, const struct config_key *key, const char *value, unsigned line,
                struct error *error)
{
        const struct entry *earlier = key->repeats ? NULL : find_entry(section, key);
        if (earlier) {
                error_set(error, -EINVAL, "'%s' is already set on line %u", key->name, earlier->line);
                return error_remedy(error, -EINVAL, "remove one of the two");
        }
        if (section->n_entries == ENTRIES_MAX)
                return error_set(error, -EINVAL, "this section has more keys than the limit of %d",
                                 ENTRIES_MAX);

        if (ARRAY_RESERVE(section->entries, section->capacity, section->n_entries + 1) < 0)
                return error_memory(error);
        char *copy = strdup(value);
        if (!copy)
                return error_memory(error);

        section->entries[section->n_entries++] = (struct entry){ .key = key, .value = copy, .line = line };
        return 0;
}

int entry_fill(const struct entry *entry, void *target, struct error *error)
{
        return entry->key->parse(entry->value, (char *) target + entry->key->offset, error);
}

int section_enabled(const struct section *section, struct error *error)
{
        const struct entry *entry = find_entry(section, &config_key_enabled);
        if (!entry)
                return 1;

        bool enabled = true;
        int r = entry_fill(entry, &enabled, error);
        return r < 0 ? section_blame(section, entry->line, r, error) : enabled;
}

int section_fill(const struct section *section, void *target, struct error *error)
{
        for (const struct config_key *key = section->kind->keys; key->name; key++)
                if (key->required && !find_entry(section, key)) {
                        error_set(error, -EINVAL, "[%s %.64s] lacks the key '%s'", section->kind->name,
                                  section->name, key->name);
                        return section_blame(section, section->line, -EINVAL, error);
                }

        for (size_t i = 0; i < section->n_entries; i++) {
                const struct entry *entry = &section->entries[i];
                int r = entry->key == &config_key_enabled ? 0 : entry_fill(entry, target, error);
                if (r < 0)
                        return section_blame(section, entry->line, r, error);
        }
        return 0;
}

int section_blame(const struct section *section, unsigned line, int code, struct error *error)
{
        error_prefix(error, code, "%s:%u", section->file, line);
        return code;
}

int section_note(const struct section *section, unsigned line, const char *text, struct strings *notes)
{
        _cleanup_(buffer_done) struct buffer note = { 0 };

        if (notes->count >= NOTES_MAX)
                return 0;
        buffer_printf(&note, "%s:%u: %s", section->file, line, text);
        return note.failed ? -ENOMEM : strings_add(notes, note.data);
}
