/* Finds what a user asks of a plan. */
#include <stdio.h>

#include "base/parse.h"
#include "base/suggest.h"
#include "metric/event.h"
#include "metric/list.h"
#include "metric/plan-internal.h"

enum {
        QUERY_SIZE = 2 * (EVENT_LENGTH_MAX + 1)
};

static const struct measure *find_by_id_or_tag(const struct plan *plan, const char *text)
{
        struct error ignored;
        uint64_t number;

        if (!is_one_of(*text, DIGITS "-") ||
            parse_unsigned(text + (*text == '-'), INT32_MAX, &number, &ignored) < 0)
                return plan_find_column(plan, text, strlen(text));

        int32_t id = *text == '-' ? -(int32_t) number : (int32_t) number;
        for (size_t i = 0; i < plan->n_columns; i++)
                if (plan->columns[i].column.id == id)
                        return &plan->columns[i];
        return NULL;
}

static bool find_measure(const struct plan *plan, const char *text, struct measure *ret)
{
        const struct measure *column = find_by_id_or_tag(plan, text);
        if (column) {
                *ret = *column;
                return true;
        }

        size_t source = plan_find_source(plan, text);
        if (source == NO_SOURCE)
                return false;
        *ret = plan_sum_measure(plan, source, 0);
        ret->column.name = plan->sources[source].event;
        return true;
}

static int refuse_query(const struct plan *plan, const char *query, struct error *error)
{
        _cleanup_(buffer_done) struct buffer list = { 0 };
        struct suggestion suggestion = { .typed = query };

        for (size_t i = 0; i < plan->n_columns; i++) {
                const struct column *column = &plan->columns[i].column;
                if (is_one_of(*query, LETTERS "_"))
                        suggest_consider(&suggestion, column->name);
                if (list.length + strlen(column->name) < sizeof(error->remedy) - 48)
                        buffer_printf(&list, "%s%s (%d)", list.length > 0 ? ", " : "", column->name,
                                      column->id);
        }
        error_set(error, -EINVAL, "no column has the tag or id '%.64s'", query);
        error_remedy(error, -EINVAL, "the columns include %s", buffer_text(&list));
        return suggest_remedy(&suggestion, error, -EINVAL);
}

/* The cycles on the same CPUs as the source. */
static int find_cycles(const struct plan *plan, struct measure *measure, struct error *error)
{
        const struct source *source = &plan->sources[measure->source];
        const char *cycles = event_cycles(source->event, plan->user_only);

        for (size_t i = 0; i < plan->n_sources; i++) {
                const struct cpus *cpus = plan->sources[i].cpus;
                if (streq(plan->sources[i].event, cycles) &&
                    (cpus && source->cpus ? memcmp(cpus, source->cpus, sizeof(*cpus)) == 0
                                          : cpus == source->cpus)) {
                        measure->cycles = i;
                        return 0;
                }
        }
        error_set(error, -EINVAL, "@utilization of %.64s divides by %s, which the watch does not count%s",
                  source->event, cycles, source->cpus ? " on the same CPUs" : "");
        return error_remedy(error, -EINVAL, "add %s to its events", cycles);
}

static int apply_options(const struct plan *plan, const char *query, struct slice part,
                         struct measure *measure, struct error *error)
{
        static const struct option_support support = { 0 };
        struct options options = { .given = measure->options };
        const char *name = measure->column.name;

        if (measure->kind != MEASURE_SUM) {
                error_at(error, query, (size_t) (part.start - query), "%.64s takes no option", name);
                return error_remedy(error, -EINVAL, "options apply to the count of an event");
        }
        for (const char *at = part.start; at; at = strchr(at + 1, '@'))
                if (startswith(at, "@cpu") || startswith(at, "@node") || startswith(at, "@latency")) {
                        error_at(error, query, (size_t) (at - query), "the watch has no such column");
                        return error_remedy(error, -EINVAL,
                                            "a query can add @rate, @average or @utilization; any other "
                                            "option must be in the watch's events");
                }

        int r = options_parse(query, part, plan->sources[measure->source].event, &support, &options, error);
        if (r < 0)
                return r;

        bool is_time = event_traits(plan->sources[measure->source].event).unit == UNIT_NANOSECONDS;
        *measure = plan_sum_measure(plan, measure->source, options.given);
        measure->column.name = name;
        return options.given & OPTION_BIT(OPTION_UTILIZATION) && !is_time ? find_cycles(plan, measure, error)
                                                                          : 0;
}

/* TAG@latency is four columns, and the likeliest slip is to ask for it as one. */
static const struct measure *find_median(const struct plan *plan, const char *tag)
{
        char name[QUERY_SIZE];
        snprintf(name, sizeof(name), "%s.p50", tag);

        const struct measure *column = plan_find_column(plan, name, strlen(name));
        return column && column->kind == MEASURE_PERCENTILE ? column : NULL;
}

int plan_query(const struct plan *plan, const char *query, struct measure *ret, struct error *error)
{
        const struct slice whole = slice_trimmed(query, query + strlen(query));
        char base[QUERY_SIZE] = "";
        struct measure measure;

        if (slice_length(whole) >= sizeof(base))
                return refuse_query(plan, query, error);
        memcpy(base, whole.start, slice_length(whole));

        /* A tag may hold options itself, so the longest start that names something wins. */
        while (!find_measure(plan, base, &measure)) {
                if (find_median(plan, base)) {
                        error_set(error, -EINVAL, "%.64s is a distribution, not one value", base);
                        return error_remedy(error, -EINVAL, "ask for %.64s.p50, .p90, .p99 or .max", base);
                }
                char *option = strrchr(base, '@');
                if (!option)
                        return refuse_query(plan, base, error);
                *option = '\0';
        }

        const struct slice options = { whole.start + strlen(base), whole.end };
        int r = slice_length(options) > 0 ? apply_options(plan, query, options, &measure, error) : 0;
        if (r < 0)
                return r;
        *ret = measure;
        return 0;
}

int plan_find_histogram(const struct plan *plan, const char *tag, size_t *ret_source, struct error *error)
{
        const struct measure *median = find_median(plan, tag);
        struct measure measure = { .source = median ? median->source : NO_SOURCE };

        if (!median)
                find_measure(plan, tag, &measure);
        if (measure.source != NO_SOURCE && plan->sources[measure.source].latency) {
                *ret_source = measure.source;
                return 0;
        }

        error_set(error, -EINVAL, "'%.64s' has no histogram", tag);
        for (const struct measure *column = plan->columns; column < plan->columns + plan->n_columns; column++)
                if (column->kind == MEASURE_PERCENTILE)
                        return error_remedy(error, -EINVAL, "the watch has one for %.*s",
                                            (int) (strlen(column->column.name) - strlen(".p50")),
                                            column->column.name);
        return error_remedy(error, -EINVAL,
                            "count an event with @latency, such as wait=runqueue-wait@latency");
}
