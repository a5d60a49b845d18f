#include "metric/plan-internal.h"

#include <inttypes.h>

#include "base/array.h"
#include "metric/event.h"

enum {
        /* The general counters that nearly every PMU has. A larger group might never run. */
        GROUP_SIZE_MAX = 4
};

static const char *default_events(const struct plan_spec *spec, bool hardware)
{
        if (hardware)
                return spec->user_only ? "cycles:u,instructions:u" : "cycles,instructions";
        return spec->user_only ? "task-clock,page-faults:u,context-switches,cpu-migrations"
                               : "task-clock,page-faults,context-switches,cpu-migrations";
}

static int add_lists(struct plan *plan, const struct plan_spec *spec, struct error *error)
{
        int r = 0;

        if (spec->events && spec->events->count > 0) {
                for (size_t i = 0; r >= 0 && i < spec->events->count; i++)
                        r = plan_add_events(plan, spec, spec->events->items[i], error);
                return r;
        }

        r = plan_add_events(plan, spec, default_events(spec, false), error);
        if (r >= 0 && spec->hardware_defaults)
                r = plan_add_events(plan, spec, default_events(spec, true), error);
        return r;
}

static int build(struct plan *plan, const struct plan_spec *spec, struct error *error)
{
        static const struct measure time = {
                .column = { .name = "time",
                            .kind = COLUMN_TIME,
                            .unit = UNIT_NANOSECONDS,
                            .id = EVENT_ID_TIME },
                .kind = MEASURE_TIME,
                .source = NO_SOURCE,
                .cycles = NO_SOURCE,
        };

        int r = add_lists(plan, spec, error);
        if (r >= 0)
                r = plan_add_metrics(plan, spec, error);
        if (r < 0)
                return r;
        return plan_append_column(plan, &time) < 0 ? error_memory(error) : 0;
}

int plan_new(const struct plan_spec *spec, struct plan **ret, struct error *error)
{
        struct plan *plan = malloc(sizeof(*plan));
        if (!plan)
                return error_memory(error);
        *plan = (struct plan){ .next_id = EVENT_ID_FIRST_FREE, .user_only = spec->user_only };

        int r = build(plan, spec, error);
        if (r < 0) {
                plan_free(plan);
                return r;
        }
        *ret = plan;
        return 0;
}

void plan_free(struct plan *plan)
{
        if (!plan)
                return;

        for (size_t i = 0; i < plan->n_sources; i++) {
                free(plan->sources[i].event);
                free(plan->sources[i].cpus);
                free(plan->sources[i].unavailable);
        }
        for (size_t i = 0; i < plan->n_formulas; i++)
                formula_done(&plan->formulas[i]);
        lookup_done(&plan->columns_by_name);
        lookup_done(&plan->sources_by_key);
        free(plan->sources);
        free(plan->columns);
        free(plan->formulas);
        free(plan->inputs);
        free(plan);
}

size_t plan_source_count(const struct plan *plan)
{
        return plan->n_sources;
}

const struct source *plan_source(const struct plan *plan, size_t index)
{
        return &plan->sources[index];
}

int plan_mark_unavailable(struct plan *plan, size_t source, const struct error *reason)
{
        struct error **unavailable = &plan->sources[source].unavailable;

        if (!*unavailable)
                *unavailable = malloc(sizeof(**unavailable));
        if (!*unavailable)
                return -ENOMEM;
        **unavailable = *reason;
        return 0;
}

size_t plan_find_source(const struct plan *plan, const char *event)
{
        const struct event_traits wanted = event_traits(event);

        for (size_t i = 0; i < plan->n_sources; i++) {
                if (plan->sources[i].cpus)
                        continue;
                const char *name = plan->sources[i].event;
                const char *rest = startswith(name, wanted.known ? wanted.known->name : event);
                if (rest && streq(rest, wanted.known && wanted.modifiers ? wanted.modifiers - 1 : ""))
                        return i;
        }
        return NO_SOURCE;
}

static int append_source(struct plan *plan, const char *key, const struct options *place,
                         const struct topology *topology)
{
        _cleanup_free_ char *event = strndup(key, strcspn(key, " "));
        _cleanup_free_ struct cpus *cpus = place->place ? malloc(sizeof(*cpus)) : NULL;

        if (!event || (place->place && !cpus) ||
            ARRAY_RESERVE(plan->sources, plan->sources_capacity, plan->n_sources + 1) < 0 ||
            !lookup_need(&plan->sources_by_key, key, plan->n_sources))
                return -ENOMEM;
        if (cpus)
                option_cpus(place->place, topology, place->where, cpus);

        struct source *source = &plan->sources[plan->n_sources++];
        *source = (struct source){ .builtin = event_traits(event).builtin, .cpus = TAKE_PTR(cpus) };
        source->event = TAKE_PTR(event);
        return 0;
}

int plan_need_source(struct plan *plan, const char *event, const struct options *place,
                     const struct topology *topology, uint32_t group, size_t *ret)
{
        _cleanup_(buffer_done) struct buffer key = { 0 };

        event_add_usual_name(&key, event);
        if (place->place)
                buffer_printf(&key, " %s %" PRIu64 " %" PRIu64, place->place->keyword, place->where.first,
                              place->where.last);
        const struct lookup *found = lookup_find(plan->sources_by_key, buffer_text(&key), key.length);

        /* As in perf, an event that stands in two groups is counted in each. */
        uint32_t present = found ? plan->sources[found->number].group : 0;
        if (group > 0 && present > 0 && present != group) {
                buffer_printf(&key, " group %" PRIu32, group);
                found = lookup_find(plan->sources_by_key, buffer_text(&key), key.length);
        }
        if (key.failed || (!found && append_source(plan, key.data, place, topology) < 0))
                return -ENOMEM;

        *ret = found ? found->number : plan->n_sources - 1;
        if (group > 0)
                plan->sources[*ret].group = group;
        return 0;
}

static bool in_group_of(const struct source *source, const struct source *other)
{
        return other->group > 0 ? source->group == other->group
                                : source->group == 0 && streq(source->event, other->event);
}

/* Whether the groups of both fit in one. An event takes one counter, however many sets of CPUs it has. */
static bool fit_together(const struct plan *plan, const struct source *a, const struct source *b)
{
        const char *events[GROUP_SIZE_MAX];
        size_t count = 0;

        for (const struct source *source = plan->sources; source < plan->sources + plan->n_sources;
             source++) {
                if (!in_group_of(source, a) && !in_group_of(source, b))
                        continue;
                size_t seen = 0;
                while (seen < count && !streq(events[seen], source->event))
                        seen++;
                if (seen == GROUP_SIZE_MAX)
                        return false;
                if (seen == count)
                        events[count++] = source->event;
        }
        return true;
}

void plan_group_sources(struct plan *plan, size_t a, size_t b)
{
        const struct source first = plan->sources[a], second = plan->sources[b];

        if (in_group_of(&first, &second) || !event_traits(first.event).hardware ||
            !event_traits(second.event).hardware || !fit_together(plan, &first, &second))
                return;

        uint32_t group = first.group > 0 ? first.group : second.group > 0 ? second.group : ++plan->n_groups;
        for (struct source *source = plan->sources; source < plan->sources + plan->n_sources; source++)
                if (in_group_of(source, &first) || in_group_of(source, &second))
                        source->group = group;
}

size_t plan_column_count(const struct plan *plan)
{
        return plan->n_columns;
}

const struct measure *plan_column(const struct plan *plan, size_t index)
{
        return &plan->columns[index];
}

const struct measure *plan_find_column(const struct plan *plan, const char *name, size_t length)
{
        const struct lookup *found = lookup_find(plan->columns_by_name, name, length);
        return found ? &plan->columns[found->number] : NULL;
}

int plan_check_name(const struct plan *plan, const char *name, const char *text, size_t offset,
                    struct error *error)
{
        static const char *const reserved[] = { "time_utc", "watch",  "unit",   "pid",     "tid",  "process",
                                                "pool",     "cgroup", "thread", "threads", "time", "status" };
        bool taken = plan_find_column(plan, name, strlen(name));

        for (size_t i = 0; i < ELEMENTSOF(reserved); i++)
                if (streq(name, reserved[i])) {
                        error_at(error, text, offset, "'%s' is one of a sheet's own columns", name);
                        return error_remedy(error, -EINVAL, "leave it out, or choose another tag");
                }
        for (size_t i = 0; i < plan->n_formulas; i++)
                taken |= streq(name, plan->formulas[i].tag);
        if (!taken)
                return 0;
        error_at(error, text, offset, "two columns have the tag '%.128s'", name);
        return error_remedy(error, -EINVAL, "leave one out, or give it a tag of its own with TAG=");
}

int plan_append_column(struct plan *plan, const struct measure *measure)
{
        if (ARRAY_RESERVE(plan->columns, plan->columns_capacity, plan->n_columns + 1) < 0)
                return -ENOMEM;
        const struct lookup *name =
                lookup_need(&plan->columns_by_name, measure->column.name, plan->n_columns);
        if (!name)
                return -ENOMEM;

        plan->columns[plan->n_columns] = *measure;
        struct column *column = &plan->columns[plan->n_columns++].column;
        column->name = name->key;
        if (column->id == COLUMN_NO_ID || (column->id >= 0 && plan->fixed_ids >> column->id & 1))
                column->id = plan->next_id++;
        else if (column->id >= 0)
                plan->fixed_ids |= UINT64_C(1) << column->id;
        return 0;
}

int plan_add_columns(const struct plan *plan, struct sheet *sheet)
{
        for (size_t i = 0; i < plan->n_columns; i++) {
                int r = sheet_add_column(sheet, &plan->columns[i].column);
                if (r < 0)
                        return r;
        }
        return 0;
}
