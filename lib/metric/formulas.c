/* Metrics as typed, as a plan's formulas and the events that they bring in. */
#include <stdio.h>

#include "base/array.h"
#include "base/suggest.h"
#include "metric/event.h"
#include "metric/list.h"
#include "metric/plan-internal.h"
#include "metric/shipped.h"

struct compiler {
        struct plan *plan;
        const struct plan_spec *spec;
        struct error *error;
};

/* A formula on its way in. */
struct definition {
        const char *tag;
        const char *text;
        size_t offset; /* of the expression in the text */
        enum unit unit;
        bool named;                    /* shipped or from the config, so written without this plan in mind */
        const struct definition *user; /* the formula that brings this one in */
};

static int add_formula(const struct compiler *compiler, const struct definition *definition);

void formula_done(struct formula *formula)
{
        free(formula->tag);
        free(formula->operands);
        expression_done(&formula->expression);
}

static struct slice tag_of(const char *text)
{
        return slice_trimmed(text, text + strcspn(text, "="));
}

/* The user's metrics come before the shipped ones, and a later one before an earlier. */
static bool find_definition(const struct plan_spec *spec, const char *name, struct definition *ret)
{
        for (size_t i = spec->known_metrics ? spec->known_metrics->count : 0; i-- > 0;) {
                const char *text = spec->known_metrics->items[i], *equals = strchr(text, '=');
                if (equals && slice_is(tag_of(text), name)) {
                        *ret = (struct definition){ .tag = name,
                                                    .text = text,
                                                    .offset = (size_t) (equals + 1 - text),
                                                    .named = true };
                        return true;
                }
        }

        const struct shipped_metric *shipped = shipped_metric_find(name);
        if (!shipped || !shipped->formula)
                return false;
        *ret = (struct definition){
                .tag = name, .text = shipped->formula, .unit = shipped->unit, .named = true
        };
        return true;
}

static bool find_formula(const struct plan *plan, const char *name, size_t *ret)
{
        for (*ret = 0; *ret < plan->n_formulas; ++*ret) {
                const struct formula *formula = &plan->formulas[*ret];
                const char *rest = startswith(formula->tag, name);
                if (rest && (streq(rest, "") || (formula->user_only && streq(rest, ":u"))))
                        return true;
        }
        return false;
}

/* The column with the plain count of an event, whatever its tag. */
static const struct measure *find_total(const struct plan *plan, const char *event)
{
        size_t source = plan_find_source(plan, event);

        for (size_t i = 0; source != NO_SOURCE && i < plan->n_columns; i++)
                if (plan->columns[i].source == source && plan->columns[i].options == 0)
                        return &plan->columns[i];
        return NULL;
}

/* Finds or adds the column of an item. Returns 1 if it counts user space alone, as the defaults then do. */
static int bring_in(const struct compiler *compiler, const char *item, bool adapt, size_t *ret)
{
        struct plan *plan = compiler->plan;
        size_t length = strcspn(item, "@");
        const struct known_event *known = known_event_find(item, length);
        bool user_only = adapt && plan->user_only && known && known->builtin == BUILTIN_NONE;
        _cleanup_(buffer_done) struct buffer name = { 0 };

        buffer_printf(&name, "%.*s%s%s", (int) length, item, user_only ? ":u" : "", item + length);
        if (name.failed)
                return error_memory(compiler->error);

        const struct measure *found =
                item[length] ? plan_find_column(plan, name.data, name.length) : find_total(plan, name.data);
        *ret = found ? (size_t) (found - plan->columns) : plan->n_columns;
        int r = found ? 0 : plan_add_events(plan, compiler->spec, name.data, compiler->error);
        return r < 0 ? r : user_only;
}

static void suggest_metrics(const struct plan_spec *spec, struct suggestion *suggestion)
{
        for (size_t i = 0; shipped_metric_at(i); i++)
                suggest_consider(suggestion, shipped_metric_at(i)->name);
        for (size_t i = 0; spec->known_metrics && i < spec->known_metrics->count; i++) {
                const struct slice tag = tag_of(spec->known_metrics->items[i]);
                char name[SUGGESTION_SIZE + 1];
                snprintf(name, sizeof(name), "%.*s", slice_quoted(tag), tag.start);
                suggest_consider(suggestion, name);
        }
}

/* Whether a hyphen in the name follows something that could be subtracted from. */
static bool hides_minus(const struct plan *plan, const char *name)
{
        for (const char *dash = strchr(name, '-'); dash; dash = strchr(dash + 1, '-')) {
                const struct slice left = { name, dash };
                if (plan_find_column(plan, name, slice_length(left)) ||
                    known_event_find(name, slice_length(left)) || slice_is(left, "time"))
                        return true;
                for (size_t i = 0; i < plan->n_formulas; i++)
                        if (slice_is(left, plan->formulas[i].tag))
                                return true;
        }
        return false;
}

static int refuse_name(const struct compiler *compiler, const char *name, const char *text, size_t offset)
{
        const struct plan *plan = compiler->plan;
        struct suggestion suggestion = { .typed = name };

        error_at(compiler->error, text, offset, "unknown tag '%.64s'", name);
        if (strlen(name) <= EVENT_LENGTH_MAX && hides_minus(plan, name))
                return error_remedy(compiler->error, -EINVAL,
                                    "a minus sign needs spaces around it, as tags hold hyphens");

        error_remedy(compiler->error, -EINVAL, "use the tag of an event or of an earlier formula, or time");
        for (size_t i = 0; i < plan->n_columns; i++)
                suggest_consider(&suggestion, plan->columns[i].column.name);
        for (size_t i = 0; i < plan->n_formulas; i++)
                suggest_consider(&suggestion, plan->formulas[i].tag);
        for (size_t i = 0; known_event_at(i); i++)
                suggest_consider(&suggestion, known_event_at(i)->name);
        return suggest_remedy(&suggestion, compiler->error, -EINVAL);
}

/* Whether a name that is no tag may be brought in as an event. In a typed formula, an unknown word is
 * more likely a misspelt tag than an event that only the machine knows. */
static bool may_be_event(const struct plan *plan, const char *name, bool named)
{
        if (strlen(name) > EVENT_LENGTH_MAX)
                return false;
        return known_event_find(name, strcspn(name, ":@")) || strchr(name, '/') ||
               plan_find_source(plan, name) != NO_SOURCE || (named && !hides_minus(plan, name));
}

static int use_column(const struct compiler *compiler, size_t column, uint32_t *ret)
{
        struct plan *plan = compiler->plan;
        uint32_t input = 0;

        while (input < plan->n_inputs && plan->inputs[input] != column)
                input++;
        if (input == INPUTS_MAX)
                return error_set(compiler->error, -EINVAL,
                                 "the formulas use more columns than the limit of %d", INPUTS_MAX);
        if (input == plan->n_inputs) {
                if (ARRAY_RESERVE(plan->inputs, plan->inputs_capacity, plan->n_inputs + 1) < 0)
                        return error_memory(compiler->error);
                plan->inputs[plan->n_inputs++] = column;
        }
        *ret = VALUE_INPUTS + input;
        return 0;
}

static int bind_event(const struct compiler *compiler, const struct definition *definition,
                      struct formula *formula, size_t index)
{
        const struct plan *plan = compiler->plan;
        const char *name = formula->expression.names.items[index];
        size_t offset = expression_name_offset(&formula->expression, index);
        size_t before = plan->n_columns, column = 0;

        if (!may_be_event(plan, name, definition->named))
                return refuse_name(compiler, name, definition->text, offset);
        int r = bring_in(compiler, name, definition->named, &column);
        if (r < 0)
                return r;
        if (plan->n_columns > before + 1 || strstr(name, "=each")) {
                error_at(compiler->error, definition->text, offset, "'%.64s' is not one column", name);
                return error_remedy(compiler->error, -EINVAL, "list it among the events, and name a column");
        }
        formula->user_only |= r > 0;
        return use_column(compiler, column, &formula->operands[index]);
}

static int bind_name(const struct compiler *compiler, const struct definition *definition,
                     struct formula *formula, size_t index)
{
        const struct plan *plan = compiler->plan;
        const char *name = formula->expression.names.items[index];
        uint32_t *operand = &formula->operands[index];

        if (streq(name, "time") || streq(name, "threads")) {
                *operand = streq(name, "time") ? VALUE_TIME : VALUE_THREADS;
                return 0;
        }
        /* In a named metric, cycles means cycles, even where a list has given that tag to something else. */
        if (definition->named && known_event_find(name, strlen(name)))
                return bind_event(compiler, definition, formula, index);

        const struct measure *column = plan_find_column(plan, name, strlen(name));
        if (column)
                return use_column(compiler, (size_t) (column - plan->columns), operand);

        struct definition other;
        size_t earlier;
        if (!find_formula(plan, name, &earlier)) {
                if (!find_definition(compiler->spec, name, &other))
                        return bind_event(compiler, definition, formula, index);
                other.user = definition;
                int r = add_formula(compiler, &other);
                if (r < 0)
                        return r;
                earlier = plan->n_formulas - 1;
        }
        *operand = VALUE_FORMULAS + (uint32_t) earlier;
        formula->user_only |= definition->named && plan->formulas[earlier].user_only;
        return 0;
}

static int check_room(const struct compiler *compiler, const struct definition *definition)
{
        size_t count = compiler->plan->n_formulas + 1;

        for (const struct definition *user = definition->user; user; user = user->user, count++)
                if (streq(user->tag, definition->tag)) {
                        error_set(compiler->error, -EINVAL, "the metric '%.64s' is defined through itself",
                                  definition->tag);
                        return error_remedy(compiler->error, -EINVAL, "use events, or choose another tag");
                }
        if (count <= PLAN_FORMULAS_MAX)
                return 0;
        error_set(compiler->error, -EINVAL, "there are more formulas than the limit of %d",
                  PLAN_FORMULAS_MAX);
        return error_remedy(compiler->error, -EINVAL, "split them over several watches");
}

static int add_formula(const struct compiler *compiler, const struct definition *definition)
{
        _cleanup_(formula_done) struct formula formula = { .unit = definition->unit };
        struct plan *plan = compiler->plan;

        int r = check_room(compiler, definition);
        if (r >= 0)
                r = expression_parse(definition->text, definition->offset, &formula.expression,
                                     compiler->error);
        if (r < 0)
                return r;

        formula.operands = calloc(formula.expression.names.count + 1, sizeof(*formula.operands));
        if (!formula.operands)
                return error_memory(compiler->error);
        for (size_t i = 0; i < formula.expression.names.count; i++) {
                r = bind_name(compiler, definition, &formula, i);
                if (r < 0)
                        return r;
                expression_bind(&formula.expression, i, formula.operands[i]);
        }

        char *tag;
        if (asprintf(&tag, "%s%s", definition->tag, formula.user_only ? ":u" : "") < 0)
                return error_memory(compiler->error);
        formula.tag = tag;
        r = plan_check_name(plan, tag, definition->named ? definition->tag : definition->text, 0,
                            compiler->error);
        if (r < 0)
                return r;

        if (ARRAY_RESERVE(plan->formulas, plan->formulas_capacity, plan->n_formulas + 1) < 0)
                return error_memory(compiler->error);
        plan->formulas[plan->n_formulas++] = TAKE(formula, (struct formula){ 0 });
        return 0;
}

static int add_names(const struct compiler *compiler, const char *names, bool in_set);

static int add_named(const struct compiler *compiler, const char *name, bool in_set)
{
        const struct shipped_metric *set = shipped_metric_find(name);
        struct definition definition;
        size_t index;

        if (find_definition(compiler->spec, name, &definition))
                return find_formula(compiler->plan, name, &index) ? 0 : add_formula(compiler, &definition);
        if (set)
                return add_names(compiler, set->members, true);
        if (in_set)
                return bring_in(compiler, name, true, &index);

        struct suggestion suggestion = { .typed = name };
        error_set(compiler->error, -EINVAL, "unknown metric '%.64s'", name);
        error_remedy(compiler->error, -EINVAL,
                     "write TAG=FORMULA, or name a metric such as ipc, or the set cpu, memory or scheduler");
        suggest_metrics(compiler->spec, &suggestion);
        return suggest_remedy(&suggestion, compiler->error, -EINVAL);
}

static int add_names(const struct compiler *compiler, const char *names, bool in_set)
{
        const char *at = names + strspn(names, "," BLANKS);

        do {
                const struct slice part = slice_trimmed(at, at + strcspn(at, ","));
                _cleanup_free_ char *name = strndup(part.start, slice_length(part));
                int r = name ? add_named(compiler, name, in_set) : error_memory(compiler->error);
                if (r < 0)
                        return r;
                at = part.end + strspn(part.end, "," BLANKS);
        } while (*at);
        return 0;
}

static int add_metric(const struct compiler *compiler, const char *text)
{
        const char *equals = strchr(text, '=');
        if (!equals)
                return add_names(compiler, text, false);

        const struct slice part = tag_of(text);
        int r = tag_check(text, part, compiler->error);
        if (r < 0)
                return r;

        char tag[TAG_LENGTH_MAX + 1] = "";
        memcpy(tag, part.start, slice_length(part));
        const struct definition definition = { .tag = tag,
                                               .text = text,
                                               .offset = (size_t) (equals + 1 - text) };
        return add_formula(compiler, &definition);
}

/* A ratio of two counters that ran at different times is only an estimate of an estimate. */
static void group_operands(struct plan *plan, size_t last)
{
        uint64_t used = UINT64_C(1) << last;
        size_t first = NO_SOURCE;

        for (size_t i = last + 1; i-- > 0;) {
                const struct formula *formula = &plan->formulas[i];

                for (size_t k = 0; used >> i & 1 && k < formula->expression.names.count; k++) {
                        uint32_t operand = formula->operands[k];
                        if (operand >= VALUE_FORMULAS && operand < VALUE_INPUTS)
                                used |= UINT64_C(1) << (operand - VALUE_FORMULAS);
                        if (operand < VALUE_INPUTS)
                                continue;

                        size_t source = plan->columns[plan->inputs[operand - VALUE_INPUTS]].source;
                        if (first != NO_SOURCE)
                                plan_group_sources(plan, first, source);
                        else if (event_traits(plan->sources[source].event).hardware)
                                first = source;
                }
        }
}

static int add_formula_column(struct plan *plan, size_t index, struct error *error)
{
        const struct formula *formula = &plan->formulas[index];
        const struct measure measure = {
                .column = { .name = formula->tag,
                            .kind = COLUMN_GAUGE,
                            .unit = formula->unit,
                            .id = COLUMN_NO_ID },
                .kind = MEASURE_FORMULA,
                .source = NO_SOURCE,
                .cycles = NO_SOURCE,
                .formula = (uint32_t) index,
        };

        if (expression_has(&formula->expression, NODE_DIVIDE))
                group_operands(plan, index);
        return plan_append_column(plan, &measure) < 0 ? error_memory(error) : 0;
}

int plan_add_metrics(struct plan *plan, const struct plan_spec *spec, struct error *error)
{
        const struct compiler compiler = { .plan = plan, .spec = spec, .error = error };
        int r = 0;

        for (size_t i = 0; r >= 0 && spec->metrics && i < spec->metrics->count; i++)
                r = add_metric(&compiler, spec->metrics->items[i]);
        for (size_t i = 0; r >= 0 && i < plan->n_formulas; i++)
                r = add_formula_column(plan, i, error);

        /* @utilization divides too. One column of an item with `each` stands for all. */
        for (size_t i = 0; r >= 0 && i < plan->n_columns; i++) {
                const struct measure *column = &plan->columns[i];
                if (column->cycles != NO_SOURCE &&
                    (i == 0 || column[-1].cycles == NO_SOURCE ||
                     !streq(plan->sources[column[-1].source].event, plan->sources[column->source].event)))
                        plan_group_sources(plan, column->source, column->cycles);
        }
        return r;
}
