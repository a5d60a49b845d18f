#include "counter/catalog.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "counter/machine.h"
#include "counter/names.h"
#include "counter/tracepoint.h"
#include "metric/event.h"

struct catalog {
        struct sheet *sheet;
        const struct option_support *support;
        bool by_option;
        bool failed; /* out of memory */
        struct buffer text;
};

/* What every row of one event says. */
struct entry {
        const char *name;
        struct event_traits traits;
        const char *kind;
        bool countable;
        struct error reason;
};

static void catalog_done(struct catalog *catalog)
{
        sheet_free(catalog->sheet);
        buffer_done(&catalog->text);
}

static void add_columns(struct catalog *catalog)
{
        static const char *const by_event[] = {
                "event", "id", "unit", "kind", "countable", "options", "reason", NULL,
        };
        static const char *const by_option[] = {
                "event",  "id",   "unit",   "kind",        "countable", "option",
                "symbol", "type", "values", "result_unit", "reason",    NULL,
        };

        for (const char *const *name = catalog->by_option ? by_option : by_event; *name; name++) {
                const struct column column = { .name = *name,
                                               .kind = streq(*name, "id") ? COLUMN_ID : COLUMN_TEXT,
                                               .id = COLUMN_NO_ID };
                catalog->failed |= sheet_add_column(catalog->sheet, &column) < 0;
        }
}

/* Takes what has been written to catalog->text. */
static struct cell take_text(struct catalog *catalog)
{
        const char *kept = sheet_keep(catalog->sheet, buffer_text(&catalog->text));

        catalog->failed |= !kept || catalog->text.failed;
        buffer_clear(&catalog->text);
        return kept && *kept ? cell_text(kept) : (struct cell){ .kind = CELL_BLANK };
}

static void describe_options(struct catalog *catalog, const char *event)
{
        for (const struct option_form *form = NULL; (form = option_next(event, catalog->support, form));) {
                buffer_printf(&catalog->text, "%s%s", catalog->text.length > 0 ? " " : "", form->keyword);
                if (form->type == OPTION_TYPE_NONE)
                        continue;
                buffer_puts(&catalog->text, "=[");
                option_describe_values(form, catalog->support, &catalog->text);
                buffer_putc(&catalog->text, ']');
        }
}

static void add_row(struct catalog *catalog, const struct entry *entry, const struct option_form *form)
{
        const struct event_traits *traits = &entry->traits;
        struct cell *cell = sheet_add_row(catalog->sheet);
        if (!cell) {
                catalog->failed = true;
                return;
        }

        bool has_id = traits->known && !traits->modifiers && traits->known->id != COLUMN_NO_ID;
        buffer_puts(&catalog->text, entry->name);
        *cell++ = take_text(catalog);
        *cell++ = has_id ? cell_count((wide_t) traits->known->id) : (struct cell){ .kind = CELL_BLANK };
        *cell++ = cell_text(sheet_unit_name(traits->unit));
        *cell++ = cell_text(entry->kind);
        *cell++ = cell_text(entry->countable ? "yes" : "no");

        if (form) {
                *cell++ = cell_text(form->keyword);
                *cell++ = cell_text(form->symbol);
                *cell++ = cell_text(option_type_name(form->type));
                option_describe_values(form, catalog->support, &catalog->text);
                *cell++ = take_text(catalog);
                *cell++ = cell_text(sheet_unit_name(option_unit(traits->unit, OPTION_BIT(form->kind))));
        } else {
                describe_options(catalog, entry->name);
                *cell++ = take_text(catalog);
        }

        if (!entry->countable) {
                /* The row names the event already. */
                const char *cause = strstr(entry->reason.message, ": ");
                buffer_puts(&catalog->text, cause ? cause + 2 : entry->reason.message);
                if (form && entry->reason.remedy[0])
                        buffer_printf(&catalog->text, "; %s", entry->reason.remedy);
        }
        *cell = take_text(catalog);
}

static const char *kind_of(const char *name, const struct encoding *encoding)
{
        if (strchr(name, '/'))
                return "pmu";
        switch (encoding->variants[0].attr.type) {
        case PERF_TYPE_HARDWARE:
                return "hardware";
        case PERF_TYPE_SOFTWARE:
                return "software";
        case PERF_TYPE_TRACEPOINT:
                return "tracepoint";
        case PERF_TYPE_HW_CACHE:
                return "cache";
        case PERF_TYPE_BREAKPOINT:
                return "breakpoint";
        default:
                return "raw";
        }
}

/* Returns -EINVAL, with the cause in entry->reason, for a name that means nothing. */
static int examine(const char *name, struct entry *entry)
{
        struct encoding encoding;

        *entry = (struct entry){ .name = name, .traits = event_traits(name) };
        const struct known_event *known = entry->traits.known;

        /* What the engines can know without a counter of its own needs only that they may count at all. */
        int r = encoding_from_name(entry->traits.builtin ? "task-clock" : name, &encoding, &entry->reason);
        if (r < 0) {
                entry->kind = strchr(name, '/') ? "pmu" : known ? "software" : "tracepoint";
                return r == -ENODATA ? 0 : r;
        }
        entry->kind = known && known->type == KNOWN_TYPE_SCHEDULER ? "scheduler" : kind_of(name, &encoding);
        entry->countable = machine_try(name, &encoding, &entry->reason) >= 0;
        return 0;
}

static int add_named(struct catalog *catalog, const char *name, struct error *error)
{
        struct entry entry;

        int r = examine(name, &entry);
        if (r < 0) {
                *error = entry.reason;
                return r;
        }
        for (const struct option_form *form = NULL; (form = option_next(name, catalog->support, form));)
                add_row(catalog, &entry, form);
        return 0;
}

static int add_matches(struct catalog *catalog, const char *glob, struct error *error)
{
        for (enum name_source source = 0; source < (glob ? NAME_SOURCES : NAMES_VENDOR); source++) {
                _cleanup_(strings_done) struct strings names = {};
                if (names_list("", source, &names) < 0)
                        return error_memory(error);

                /* There are thousands of tracepoints, and who may count in the kernel may count them alike.
                 */
                bool alike = source == NAMES_TRACEPOINT && machine_counts_kernel();
                struct entry entry = {};
                for (size_t i = 0; i < names.count; i++) {
                        if (glob && fnmatch(glob, names.items[i], FNM_CASEFOLD) != 0)
                                continue;
                        entry.name = names.items[i];
                        if ((alike && entry.countable) || examine(entry.name, &entry) >= 0)
                                add_row(catalog, &entry, NULL);
                }
        }
        if (sheet_row_count(catalog->sheet) > 0 || catalog->failed)
                return 0;

        /* Where tracefs is out of reach, that is the likelier cause. */
        if (glob && strchr(glob, ':') && tracepoint_check("", error) < 0)
                return error_prefix(error, -ENODATA, "no event matches '%s'", glob);
        error_set(error, -EINVAL, "no event matches '%s'", glob);
        return error_remedy(error, -EINVAL, "perfctl events '*' lists them all");
}

int catalog_build(const char *pattern, const struct option_support *support, struct sheet **ret,
                  struct error *error)
{
        _cleanup_(catalog_done) struct catalog catalog = {
                .sheet = sheet_new(),
                .support = support,
                .by_option = pattern && !strpbrk(pattern, "*?["),
        };
        if (!catalog.sheet)
                return error_memory(error);

        add_columns(&catalog);
        if (catalog.failed)
                return error_memory(error);

        int r = pattern && catalog.by_option ? add_named(&catalog, pattern, error)
                                             : add_matches(&catalog, pattern, error);
        if (r < 0)
                return r;
        if (catalog.failed)
                return error_memory(error);
        *ret = TAKE_PTR(catalog.sheet);
        return 0;
}
