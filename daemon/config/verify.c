#include "daemon/config/verify.h"

#include "base/cleanup.h"
#include "counter/machine.h"
#include "daemon/config/selector.h"
#include "metric/expression.h"
#include "metric/list.h"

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

static int plan_on(const struct watch_spec *spec, const struct strings *known_metrics,
                   const struct topology *topology, struct plan **ret, struct error *error)
{
        const struct plan_spec plan_spec = { .events = &spec->events,
                                             .metrics = &spec->metrics,
                                             .known_metrics = known_metrics,
                                             .topology = topology };
        return plan_new(&plan_spec, ret, error);
}

int compile_plan(const struct watch_spec *spec, const struct strings *known_metrics, struct plan **ret,
                 struct error *error)
{
        _cleanup_(topology_done) struct topology topology = { 0 };

        return machine_topology(&topology, error) ?: plan_on(spec, known_metrics, &topology, ret, error);
}

static int compile_columns(const struct watch_spec *spec, const struct strings *known_metrics,
                           const struct topology *topology, struct error *error)
{
        struct plan *plan;

        int r = plan_on(spec, known_metrics, topology, &plan, error);
        if (r < 0)
                return r;

        for (size_t i = 0; r >= 0 && i < plan_source_count(plan); i++) {
                const struct source *source = plan_source(plan, i);
                struct encoding encoding;

                /* One config serves many machines: what this one cannot count is only NA. */
                if (source->builtin == BUILTIN_NONE)
                        r = encoding_from_name(source->event, &encoding, error);
                if (r != -EINVAL && r != -ENOMEM)
                        r = 0;
        }
        plan_free(plan);
        return r;
}

/* Compiles ever more of the section, in a plan's own order, until the same fault shows. */
static unsigned find_faulty_line(const struct section *section, const struct strings *known_metrics,
                                 const struct topology *topology, const struct error *fault)
{
        static const enum value_form order[] = { VALUE_LIST, VALUE_FORMULA };
        _cleanup_(watch_spec_done) struct watch_spec part = { 0 };
        struct error error;

        for (size_t pass = 0; pass < ELEMENTSOF(order); pass++)
                for (size_t i = 0; i < section->n_entries; i++) {
                        const struct entry *entry = &section->entries[i];
                        if (entry->key->form == order[pass] && entry_fill(entry, &part, &error) >= 0 &&
                            compile_columns(&part, known_metrics, topology, &error) < 0 &&
                            streq(error.message, fault->message))
                                return entry->line;
                }
        return section->line;
}

int verify_columns(const struct section *section, const struct watch_spec *spec,
                   const struct strings *known_metrics, struct error *error)
{
        _cleanup_(topology_done) struct topology topology = { 0 };

        int r = machine_topology(&topology, error);
        if (r < 0)
                return r;

        r = compile_columns(spec, known_metrics, &topology, error);
        if (r < 0)
                return section_blame(section, find_faulty_line(section, known_metrics, &topology, error), r,
                                     error);
        return 0;
}

int verify_metric(const struct section *section, const char *definition, struct error *error)
{
        _cleanup_(expression_done) struct expression expression = { 0 };
        size_t length = strlen(section->name);

        int r = tag_check(section->name, (struct slice){ section->name, section->name + length }, error);
        if (r < 0)
                return section_blame(section, section->line, r, error);

        const struct entry *formula = section->entries;
        while (formula->key->form != VALUE_FORMULA)
                formula++;
        r = expression_parse(definition + length + 1, 0, &expression, error);
        return r < 0 ? section_blame(section, formula->line, r, error) : 0;
}
