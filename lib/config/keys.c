#include "config/keys.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/parse.h"
#include "base/suggest.h"

int config_parse_switch(const char *value, void *field, struct error *error)
{
        return parse_boolean(value, field, error);
}

int config_parse_strings(const char *value, void *field, struct error *error)
{
        return strings_add(field, value) < 0 ? error_memory(error) : 0;
}

int config_parse_text(const char *value, void *field, struct error *error)
{
        struct buffer *definition = field;

        buffer_puts(definition, value);
        return definition->failed ? error_memory(error) : 0;
}

int config_parse_count(const char *value, void *field, struct error *error)
{
        return parse_unsigned(value, UINT32_MAX, field, error);
}

const struct config_key config_key_enabled = { "enabled", VALUE_WORD, .parse = config_parse_switch };

/* Offers the nearest of the names that it is shown, or else lists them all. */
struct search {
        struct suggestion suggestion;
        struct buffer seen;
};

static void search_done(struct search *search)
{
        buffer_done(&search->seen);
}

static bool search_finds(struct search *search, const char *known)
{
        if (strcasecmp(search->suggestion.typed, known) == 0)
                return true;
        suggest_consider(&search->suggestion, known);
        buffer_printf(&search->seen, "%s%s", search->seen.length > 0 ? ", " : "", known);
        return false;
}

static void search_remedy(const struct search *search, const char *what, struct error *error)
{
        error_remedy(error, -EINVAL, "%s are %s", what, buffer_text(&search->seen));
        suggest_remedy(&search->suggestion, error, -EINVAL);
}

const struct config_kind *config_kind_find(const struct config_kind *kinds, const char *name,
                                           struct error *error)
{
        _cleanup_(search_done) struct search search = { .suggestion.typed = name };

        for (const struct config_kind *kind = kinds; kind->name; kind++)
                if (search_finds(&search, kind->name))
                        return kind;

        error_set(error, -EINVAL, "unknown kind of section '%.64s'", name);
        search_remedy(&search, "headings read [KIND] or [KIND NAME], and the kinds", error);
        return NULL;
}

const struct config_key *config_key_find(const struct config_kind *kind, const char *name,
                                         struct error *error)
{
        _cleanup_(search_done) struct search search = { .suggestion.typed = name };

        for (const struct config_key *key = kind->keys; key->name; key++)
                if (search_finds(&search, key->name))
                        return key;
        if (kind->named && search_finds(&search, config_key_enabled.name))
                return &config_key_enabled;

        error_set(error, -EINVAL, "unknown key '%.64s' in a [%s] section", name, kind->name);
        search_remedy(&search, "its keys", error);
        return NULL;
}
