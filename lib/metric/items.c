/* The items of an event list, as a plan's sources and columns. */
#include <inttypes.h>

#include "metric/event.h"
#include "metric/list.h"
#include "metric/plan-internal.h"

struct adder {
        struct plan *plan;
        struct option_support support;
        uint32_t group; /* of the item at hand, or 0 */
};

struct measure plan_sum_measure(const struct plan *plan, size_t source, uint32_t options)
{
        return (struct measure){
                .column = { .kind = options & OPTIONS_NORMALIZING ? COLUMN_GAUGE : COLUMN_TOTAL,
                            .unit = option_unit(event_traits(plan->sources[source].event).unit, options),
                            .id = COLUMN_NO_ID,
                            .per_thread = options & OPTION_BIT(OPTION_AVERAGE) },
                .kind = MEASURE_SUM,
                .options = options,
                .source = source,
                .cycles = NO_SOURCE,
        };
}

/* With `each`, TAG becomes TAG.cpu3, and an item without a tag reads as if @cpu=3 had been written. */
static void add_name(struct buffer *name, const struct item *item, const struct options *options)
{
        if (slice_length(item->tag) > 0) {
                buffer_add(name, item->tag.start, slice_length(item->tag));
                if (options->each)
                        buffer_printf(name, ".%s%" PRIu64, options->place->keyword, options->where.first);
                return;
        }

        buffer_puts(name, item->event);
        for (size_t i = 0; i < ELEMENTSOF(item->options); i++) {
                struct slice rest = item->options[i];
                const char *each = memmem(rest.start, slice_length(rest), "each", strlen("each"));
                if (each) {
                        buffer_add_without_blanks(name, (struct slice){ rest.start, each });
                        buffer_printf(name, "%" PRIu64, options->where.first);
                        rest.start = each + strlen("each");
                }
                buffer_add_without_blanks(name, rest);
        }
}

static int add_column(struct plan *plan, const struct item *item, const struct options *options,
                      const char *suffix, struct measure measure, struct error *error)
{
        _cleanup_(buffer_done) struct buffer name = { 0 };

        add_name(&name, item, options);
        buffer_puts(&name, suffix);
        if (name.failed)
                return error_memory(error);

        int r = plan_check_name(plan, name.data, item->list, item->offset, error);
        if (r < 0)
                return r;
        measure.column.name = name.data;
        return plan_append_column(plan, &measure) < 0 ? error_memory(error) : 0;
}

static int add_percentiles(struct plan *plan, const struct item *item, const struct options *options,
                           struct measure measure, struct error *error)
{
        static const struct {
                const char *suffix;
                uint32_t percent;
        } columns[] = { { ".p50", 50 }, { ".p90", 90 }, { ".p99", 99 }, { ".max", 100 } };
        int r = 0;

        plan->sources[measure.source].latency = true;
        measure.kind = MEASURE_PERCENTILE;
        measure.column.kind = COLUMN_GAUGE;
        for (size_t i = 0; r >= 0 && i < ELEMENTSOF(columns); i++) {
                measure.percent = columns[i].percent;
                r = add_column(plan, item, options, columns[i].suffix, measure, error);
        }
        return r;
}

/* The item on one set of CPUs. */
static int add_place(const struct adder *adder, const struct item *item, const struct options *options,
                     struct error *error)
{
        struct plan *plan = adder->plan;
        const struct topology *topology = adder->support.topology;
        const struct event_traits traits = event_traits(item->event);
        size_t source;

        if (plan_need_source(plan, item->event, options, topology, adder->group, &source) < 0)
                return error_memory(error);

        struct measure measure = plan_sum_measure(plan, source, options->given);
        if (options->given & OPTION_BIT(OPTION_LATENCY))
                return add_percentiles(plan, item, options, measure, error);

        if (options->given & OPTION_BIT(OPTION_UTILIZATION) && traits.unit != UNIT_NANOSECONDS) {
                if (plan_need_source(plan, event_cycles(item->event, plan->user_only), options, topology, 0,
                                     &measure.cycles) < 0)
                        return error_memory(error);
        }
        if (traits.known && !traits.modifiers && !options->given)
                measure.column.id = traits.known->id;
        return add_column(plan, item, options, "", measure, error);
}

static int add_each_place(const struct adder *adder, const struct item *item, struct options options,
                          struct error *error)
{
        struct option_value value;

        for (uint64_t from = 0; option_next_value(options.place, &adder->support, from, &value);
             from = value.last + 1)
                for (uint64_t number = value.first; number <= value.last; number++) {
                        options.where = (struct option_value){ number, number };
                        int r = add_place(adder, item, &options, error);
                        if (r < 0)
                                return r;
                }
        return 0;
}

static int add_item(void *context, const struct item *item, struct error *error)
{
        struct adder *adder = context;
        const struct event_traits traits = event_traits(item->event);
        struct options options = { 0 };

        if (++adder->plan->n_items > PLAN_ITEMS_MAX) {
                error_at(error, item->list, item->offset, "there are more events than the limit of %d",
                         PLAN_ITEMS_MAX);
                return error_remedy(error, -EINVAL, "split them over several watches");
        }
        if (traits.known && traits.known->type == KNOWN_TYPE_SCHEDULER && traits.modifiers) {
                error_at(error, item->list, item->offset, "%s comes from the scheduler and takes no modifier",
                         traits.known->name);
                return error_remedy(error, -EINVAL, "leave out :%.16s", traits.modifiers);
        }
        for (size_t i = 0; i < ELEMENTSOF(item->options); i++) {
                int r = options_parse(item->list, item->options[i], item->event, &adder->support, &options,
                                      error);
                if (r < 0)
                        return r;
        }

        if (item->leader)
                adder->group = ++adder->plan->n_groups;
        if (!item->grouped)
                adder->group = 0;
        return options.each ? add_each_place(adder, item, options, error)
                            : add_place(adder, item, &options, error);
}

int plan_add_events(struct plan *plan, const struct plan_spec *spec, const char *list, struct error *error)
{
        struct adder adder = { .plan = plan, .support = { spec->topology, !spec->no_latency } };
        return list_parse(list, add_item, &adder, error);
}
