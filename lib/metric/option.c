#include "metric/option.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "metric/event.h"

static const struct option_form forms[] = {
        { .keyword = "rate",
          .symbol = "rate",
          .kind = OPTION_RATE,
          .excludes = OPTION_BIT(OPTION_UTILIZATION) | OPTION_BIT(OPTION_LATENCY),
          .meaning = "per second of the window" },
        { .keyword = "average",
          .symbol = "average",
          .kind = OPTION_AVERAGE,
          .excludes = OPTION_BIT(OPTION_LATENCY),
          .meaning = "divided by the row's threads" },
        { .keyword = "utilization",
          .symbol = "utilization",
          .kind = OPTION_UTILIZATION,
          .excludes = OPTION_BIT(OPTION_RATE) | OPTION_BIT(OPTION_LATENCY),
          .meaning = "percent of the threads' lifetime for a time, else of their cycles" },
        { .keyword = "cpu",
          .symbol = "disaggregation",
          .kind = OPTION_DISAGGREGATION,
          .type = OPTION_TYPE_U32,
          .excludes = OPTION_BIT(OPTION_LATENCY),
          .meaning = "only on these CPUs" },
        { .keyword = "node",
          .symbol = "disaggregation",
          .kind = OPTION_DISAGGREGATION,
          .type = OPTION_TYPE_U32,
          .excludes = OPTION_BIT(OPTION_LATENCY),
          .by_node = true,
          .meaning = "only on these NUMA nodes" },
        { .keyword = "latency",
          .symbol = "latency",
          .kind = OPTION_LATENCY,
          .excludes = OPTIONS_NORMALIZING | OPTION_BIT(OPTION_DISAGGREGATION),
          .meaning = "p50, p90, p99 and maximum of single spans" },
};

struct parser {
        const char *text;
        const char *event;
        const struct option_support *support;
        struct error *error;
};

static const struct cpus *node_cpus(const struct topology *topology, uint64_t number)
{
        for (size_t i = 0; i < topology->n_nodes; i++)
                if (topology->nodes[i].number == number)
                        return &topology->nodes[i].cpus;
        return NULL;
}

/* A node of memory alone runs no thread. */
static bool allows(const struct option_form *form, const struct topology *topology, uint64_t value)
{
        if (!form->by_node)
                return value < CPUS_MAX && cpus_has(&topology->cpus, (uint32_t) value);
        const struct cpus *cpus = node_cpus(topology, value);
        return cpus && cpus_count(cpus) > 0;
}

/* No value from this one on is allowed. */
static uint64_t values_end(const struct option_form *form, const struct topology *topology)
{
        uint64_t end = 0;

        for (size_t i = 0; form->by_node && i < topology->n_nodes; i++)
                end = MAX(end, topology->nodes[i].number + UINT64_C(1));
        for (size_t i = 0; !form->by_node && i < ELEMENTSOF(topology->cpus.bits); i++)
                end = topology->cpus.bits[i] ? (i + 1) * 64 : end;
        return end;
}

bool option_next_value(const struct option_form *form, const struct option_support *support, uint64_t from,
                       struct option_value *ret)
{
        if (form->type == OPTION_TYPE_NONE || !support->topology)
                return false;

        uint64_t end = values_end(form, support->topology);
        while (from < end && !allows(form, support->topology, from))
                from++;
        if (from >= end)
                return false;

        *ret = (struct option_value){ from, from };
        while (allows(form, support->topology, ret->last + 1))
                ret->last++;
        return true;
}

void option_cpus(const struct option_form *form, const struct topology *topology, struct option_value value,
                 struct cpus *ret)
{
        *ret = (struct cpus){ 0 };
        for (uint64_t number = value.first; number <= value.last; number++) {
                if (!form->by_node) {
                        cpus_add(ret, (uint32_t) number);
                        continue;
                }
                const struct cpus *cpus = node_cpus(topology, number);
                for (size_t i = 0; cpus && i < ELEMENTSOF(cpus->bits); i++)
                        ret->bits[i] |= cpus->bits[i];
        }
}

/* Why the event cannot have the option here, or NULL. */
static const char *obstacle(const struct option_form *form, const char *event,
                            const struct option_support *support)
{
        enum builtin builtin = event_traits(event).builtin;
        struct option_value value;

        if (form->kind == OPTION_DISAGGREGATION) {
                if (builtin == BUILTIN_OFF_CPU)
                        return "that time is spent on no CPU";
                if (!support->topology)
                        return "only a watch on the BPF engine tells CPUs apart";
                if (!option_next_value(form, support, 0, &value))
                        return "this machine lists none";
        }
        if (form->kind == OPTION_LATENCY) {
                if (builtin != BUILTIN_TASK_CLOCK && builtin != BUILTIN_RUNQUEUE_WAIT &&
                    builtin != BUILTIN_OFF_CPU)
                        return "only task-clock, runqueue-wait and off-cpu have spans";
                if (!support->latency)
                        return "only a watch on the BPF engine sees single spans";
        }
        return NULL;
}

const struct option_form *option_next(const char *event, const struct option_support *support,
                                      const struct option_form *form)
{
        for (form = form ? form + 1 : forms; form < forms + ELEMENTSOF(forms); form++)
                if (!obstacle(form, event, support))
                        return form;
        return NULL;
}

void option_describe_values(const struct option_form *form, const struct option_support *support,
                            struct buffer *out)
{
        struct option_value value;

        for (uint64_t from = 0; option_next_value(form, support, from, &value); from = value.last + 1)
                if (value.first == value.last)
                        buffer_printf(out, "%" PRIu64 ", ", value.first);
                else
                        buffer_printf(out, "%" PRIu64 "-%" PRIu64 ", ", value.first, value.last);
        if (form->type != OPTION_TYPE_NONE)
                buffer_puts(out, "each");
}

const char *option_type_name(enum option_type type)
{
        static const char *const names[] = {
                [OPTION_TYPE_NONE] = "none",
                [OPTION_TYPE_U32] = "u32",
                [OPTION_TYPE_U64] = "u64",
        };
        return names[type];
}

enum unit option_unit(enum unit unit, uint32_t options)
{
        if (options & OPTION_BIT(OPTION_UTILIZATION))
                return UNIT_PERCENT;
        if (options & OPTION_BIT(OPTION_RATE))
                return unit == UNIT_NANOSECONDS ? UNIT_NANOSECONDS_PER_SECOND : UNIT_PER_SECOND;
        return unit;
}

/* Adds to an error the options that could stand beside those given. */
static int offer_options(const struct parser *parser, uint32_t given)
{
        _cleanup_(buffer_done) struct buffer list = { 0 };

        for (const struct option_form *form = NULL;
             (form = option_next(parser->event, parser->support, form));)
                if (!(given & (form->excludes | OPTION_BIT(form->kind))))
                        buffer_printf(&list, "%s@%s", list.length > 0 ? ", " : "", form->keyword);
        return error_remedy(parser->error, -EINVAL, "here %.64s %s %s", parser->event,
                            given ? "may also take" : "takes",
                            list.length > 0 ? buffer_text(&list) : "no other option");
}

static int offer_values(const struct parser *parser, const struct option_form *form)
{
        _cleanup_(buffer_done) struct buffer list = { 0 };

        option_describe_values(form, parser->support, &list);
        return error_remedy(parser->error, -EINVAL, "@%s takes one number or range A-B; allowed here: %s",
                            form->keyword, buffer_text(&list));
}

static int parse_number(const struct parser *parser, const struct option_form *form, struct slice part,
                        uint64_t *ret)
{
        size_t offset = (size_t) (part.start - parser->text);
        char digits[24] = "";

        if (slice_length(part) < sizeof(digits))
                memcpy(digits, part.start, slice_length(part));
        if (parse_unsigned(digits, form->type == OPTION_TYPE_U32 ? UINT32_MAX : UINT64_MAX, ret,
                           parser->error) < 0)
                return error_at(parser->error, parser->text, offset, "@%s needs a %s number, not '%.*s'",
                                form->keyword, option_type_name(form->type), slice_quoted(part), part.start);
        if (!allows(form, parser->support->topology, *ret))
                return error_at(parser->error, parser->text, offset, "@%s=%" PRIu64 " is out of range",
                                form->keyword, *ret);
        return 0;
}

static int parse_value(const struct parser *parser, const struct option_form *form, struct slice part,
                       struct options *options)
{
        options->place = form;
        options->each = slice_is(part, "each");
        if (options->each)
                return 0;

        const char *dash = memchr(part.start, '-', slice_length(part));
        struct slice first = dash && dash > part.start ? slice_trimmed(part.start, dash) : part;
        struct slice last = dash && dash > part.start ? slice_trimmed(dash + 1, part.end) : part;
        if (parse_number(parser, form, first, &options->where.first) < 0 ||
            parse_number(parser, form, last, &options->where.last) < 0)
                return offer_values(parser, form);

        if (options->where.first <= options->where.last)
                return 0;
        error_at(parser->error, parser->text, (size_t) (part.start - parser->text),
                 "the range %.*s runs backwards", slice_quoted(part), part.start);
        return offer_values(parser, form);
}

static int check_conflict(const struct parser *parser, const struct option_form *form,
                          const struct options *options, size_t offset)
{
        for (const struct option_form *other = forms; other < forms + ELEMENTSOF(forms); other++) {
                if (!(options->given & OPTION_BIT(other->kind)) ||
                    (other->kind == OPTION_DISAGGREGATION && options->place && other != options->place))
                        continue;
                if (other == form)
                        return error_at(parser->error, parser->text, offset, "@%s is given twice",
                                        form->keyword);
                if (other->kind == form->kind || form->excludes & OPTION_BIT(other->kind))
                        return error_at(parser->error, parser->text, offset, "@%s and @%s exclude each other",
                                        other->keyword, form->keyword);
        }
        return 0;
}

/* `part` runs from an @ to the next. */
static int parse_option(const struct parser *parser, struct slice part, struct options *options)
{
        size_t offset = (size_t) (part.start - parser->text);
        const char *equals = memchr(part.start, '=', slice_length(part));
        struct slice keyword = slice_trimmed(part.start + 1, equals ? equals : part.end);

        const struct option_form *form = forms;
        while (form < forms + ELEMENTSOF(forms) && !slice_is(keyword, form->keyword))
                form++;
        if (form == forms + ELEMENTSOF(forms)) {
                error_at(parser->error, parser->text, offset, "unknown option '@%.*s'", slice_quoted(keyword),
                         keyword.start);
                return offer_options(parser, options->given);
        }

        const char *why = obstacle(form, parser->event, parser->support);
        if (why)
                error_at(parser->error, parser->text, offset, "%.64s cannot take @%s: %s", parser->event,
                         form->keyword, why);
        if (why || check_conflict(parser, form, options, offset) < 0)
                return offer_options(parser, options->given);

        options->given |= OPTION_BIT(form->kind);
        if (form->type != OPTION_TYPE_NONE)
                return parse_value(parser, form, slice_trimmed(equals ? equals + 1 : part.end, part.end),
                                   options);
        if (!equals)
                return 0;
        error_at(parser->error, parser->text, (size_t) (equals - parser->text), "@%s takes no value",
                 form->keyword);
        return error_remedy(parser->error, -EINVAL, "write @%s alone", form->keyword);
}

int options_parse(const char *text, struct slice part, const char *event,
                  const struct option_support *support, struct options *options, struct error *error)
{
        const struct parser parser = { .text = text, .event = event, .support = support, .error = error };

        for (part = slice_trimmed(part.start, part.end); part.start < part.end;) {
                const char *next = memchr(part.start + 1, '@', slice_length(part) - 1);
                struct slice option = { part.start, next ? next : part.end };

                int r = parse_option(&parser, option, options);
                if (r < 0)
                        return r;
                part.start = option.end;
        }
        return 0;
}
