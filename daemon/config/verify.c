#include "daemon/config/verify.h"

#include "base/cleanup.h"
#include "daemon/config/selector.h"

static int compile_selector(const struct section *section, unsigned line, const struct selector_spec *spec,
                            struct strings *notes, struct error *error)
{
        struct selector *selector;
        int r = selector_new(spec, &selector, notes, error);
        if (r < 0)
                return section_blame(section, line, r, error);

        selector_free(selector);
        return 0;
}

static int verify_alternative(const struct section *section, const struct entry *entry, struct strings *notes,
                              struct error *error)
{
        _cleanup_(watch_spec_done) struct watch_spec alone = { 0 };
        _cleanup_(strings_done) struct strings told = { 0 };

        int r = entry_fill(entry, &alone, error);
        if (r >= 0)
                r = compile_selector(section, entry->line, &alone.selector, &told, error);
        for (size_t i = 0; r >= 0 && i < told.count; i++)
                if (section_note(section, entry->line, told.items[i], notes) < 0)
                        return error_memory(error);
        return r;
}

int verify_selector(const struct section *section, const struct selector_spec *spec, struct strings *notes,
                    struct error *error)
{
        for (size_t i = 0; i < section->n_entries; i++) {
                const struct entry *entry = &section->entries[i];
                int r = entry->key->form == VALUE_NAME ? verify_alternative(section, entry, notes, error) : 0;
                if (r < 0)
                        return r;
        }
        return compile_selector(section, section->line, spec, NULL, error);
}
