#include "metric/check.h"

#include <math.h>

#include "base/cleanup.h"

enum scope {
        SCOPE_CONSTANT = 0,
        SCOPE_STEP = 1 << 0,
        SCOPE_SERIES = 1 << 1,
};

/* What is known of each node. */
struct trait {
        enum scope scope;
        bool folded; /* the outer expression has a name in its place */
        bool hidden; /* below one that is folded */
};

static bool is_fold(enum node_kind kind)
{
        return kind >= NODE_ALL;
}

static bool gives_condition(enum node_kind kind)
{
        return kind >= NODE_LESS && kind <= NODE_IS_NUMBER;
}

static bool takes_conditions(enum node_kind kind)
{
        return kind >= NODE_NOT && kind <= NODE_ANY;
}

static int expect_type(const struct check *check, size_t index, bool condition, struct error *error)
{
        const struct node *node = &check->expression.nodes[index];

        if (gives_condition(node->kind) == condition)
                return 0;
        error_at(error, check->text, node->offset, "expected %s",
                 condition ? "a condition, not a number" : "a number, not a condition");
        return error_remedy(error, -EINVAL,
                            condition ? "compare it with something, as in X > 0 or avg(X) < 80"
                                      : "join comparisons with 'and', as in 1 < X and X < 5");
}

static int trace_node(const struct check *check, struct trait *traits, size_t index, struct error *error)
{
        const struct node *nodes = check->expression.nodes, *node = &nodes[index];
        enum scope scope = node->kind == NODE_NAME ? SCOPE_STEP : SCOPE_CONSTANT;

        for (size_t end = index; end > node->first; end = nodes[end - 1].first) {
                int r = expect_type(check, end - 1, takes_conditions(node->kind), error);
                if (r < 0)
                        return r;
                scope |= traits[end - 1].scope;
        }

        if (is_fold(node->kind) && (scope & SCOPE_SERIES)) {
                error_at(error, check->text, node->offset, "expected a value of each step in this function");
                return error_remedy(error, -EINVAL, "all, any, number, avg, min, max and sum do not nest");
        }
        if (scope == (SCOPE_STEP | SCOPE_SERIES) && !takes_conditions(node->kind)) {
                error_at(error, check->text, node->offset,
                         "expected values of each step or of the whole series, not both");
                return error_remedy(error, -EINVAL, "put every tag in a function, as in max(X) < 2 * avg(X)");
        }
        for (size_t end = index; (scope & SCOPE_SERIES) && end > node->first; end = nodes[end - 1].first)
                traits[end - 1].folded |= traits[end - 1].scope == SCOPE_STEP;

        traits[index].folded = is_fold(node->kind);
        traits[index].scope = is_fold(node->kind) || (scope & SCOPE_SERIES) ? SCOPE_SERIES : scope;
        return 0;
}

static int add_fold(struct check *check, uint32_t index, struct error *error)
{
        const struct node *node = &check->expression.nodes[index];

        if (check->n_folds == CHECK_FOLDS_MAX)
                return error_at(error, check->text, node->offset,
                                "there are more functions of the series than the limit of %d",
                                CHECK_FOLDS_MAX);
        check->folds[check->n_folds++] =
                is_fold(node->kind) ? (struct fold){ node->kind, index - 1, node->offset, node->end }
                                    : (struct fold){ .kind = NODE_ALL, .operand = index };
        return 0;
}

static int make_outer(struct check *check, struct trait *traits, struct error *error)
{
        const struct expression *expression = &check->expression;
        struct expression *outer = &check->outer;

        for (size_t i = 0; i < expression->n_nodes; i++)
                for (size_t below = expression->nodes[i].first; traits[i].folded && below < i; below++)
                        traits[below].hidden = true;

        for (uint32_t i = 0; i < expression->n_nodes; i++) {
                if (traits[i].hidden)
                        continue;
                struct node *node = &outer->nodes[outer->n_nodes++];
                *node = traits[i].folded
                                ? (struct node){ .kind = NODE_NAME, .slot = (uint32_t) check->n_folds }
                                : expression->nodes[i];
                node->first = 0; /* only the whole is ever evaluated */
                if (traits[i].folded && add_fold(check, i, error) < 0)
                        return -EINVAL;
        }
        return 0;
}

static int compile(struct check *check, struct error *error)
{
        size_t count = check->expression.n_nodes, root = count - 1;
        _cleanup_free_ struct trait *traits = calloc(count, sizeof(*traits));

        check->outer.nodes = calloc(count, sizeof(struct node));
        if (!traits || !check->outer.nodes)
                return error_memory(error);

        int r = 0;
        for (size_t i = 0; r >= 0 && i < count; i++)
                r = trace_node(check, traits, i, error);
        if (r >= 0)
                r = expect_type(check, root, true, error);
        if (r < 0)
                return r;

        traits[root].folded |= traits[root].scope != SCOPE_SERIES;
        return make_outer(check, traits, error);
}

int check_parse(const char *text, struct check *ret, struct error *error)
{
        _cleanup_(check_done) struct check check = { .text = strdup(text) };
        if (!check.text)
                return error_memory(error);

        int r = expression_parse_condition(text, &check.expression, error) ?: compile(&check, error);
        if (r < 0)
                return r;
        *ret = TAKE(check, (struct check){ 0 });
        return 0;
}

void check_done(struct check *check)
{
        free(TAKE_PTR(check->text));
        expression_done(&check->expression);
        expression_done(&check->outer);
}

size_t fold_names(const struct check *check, const struct fold *fold,
                  const struct node *ret[FOLD_NAMES_SHOWN])
{
        const struct node *nodes = check->expression.nodes;
        size_t count = 0;

        for (size_t i = nodes[fold->operand].first; i <= fold->operand && count < FOLD_NAMES_SHOWN; i++) {
                bool is_new = nodes[i].kind == NODE_NAME;
                for (size_t k = 0; k < count; k++)
                        is_new = is_new && ret[k]->name != nodes[i].name;
                if (is_new)
                        ret[count++] = &nodes[i];
        }
        return count;
}

/* Returns whether the step says more than the witness so far. */
static bool take_value(enum node_kind kind, struct fold_state *state, double value, double weight)
{
        bool first = state->weight == 0, beats = false;

        if (isnan(value))
                return state->n_missing++ == 0 && state->n_deciding == 0;

        state->weight += weight;
        if (kind == NODE_ALL || kind == NODE_ANY) {
                if ((value != 0) == (kind == NODE_ANY))
                        return state->n_deciding++ == 0;
        } else if (kind == NODE_SUM) {
                state->value += value;
        } else if (kind == NODE_AVG) {
                /* By length, as the first and last steps may be slivers. Equal values give that very value.
                 */
                state->value += (value - state->value) * (weight / state->weight);
        } else if (kind == NODE_MIN || kind == NODE_MAX) {
                beats = first || (kind == NODE_MIN ? value < state->value : value > state->value);
                state->value = beats ? value : state->value;
        }
        return (first || beats) && state->n_missing == 0 && state->n_deciding == 0;
}

void check_add_step(const struct check *check, struct fold_state *states, const struct step_mark *step,
                    const double *values)
{
        for (size_t i = 0; i < check->n_folds; i++) {
                const struct fold *fold = &check->folds[i];
                double value = expression_evaluate_node(&check->expression, fold->operand, values);
                if (!take_value(fold->kind, &states[i], value, (double) MAX(step->length, 1)))
                        continue;

                const struct node *names[FOLD_NAMES_SHOWN];
                states[i].witness = *step;
                for (size_t k = fold_names(check, fold, names); k-- > 0;)
                        states[i].shown[k] = values[names[k]->slot];
        }
}

double fold_result(const struct fold *fold, const struct fold_state *state)
{
        if (state->n_deciding > 0)
                return fold->kind == NODE_ANY;
        if (state->n_missing > 0 || state->weight == 0 || !isfinite(state->value))
                return NAN;
        return gives_condition(fold->kind) ? fold->kind != NODE_ANY : state->value;
}

enum verdict check_verdict(const struct check *check, const struct fold_state *states)
{
        double results[CHECK_FOLDS_MAX];

        for (size_t i = 0; i < check->n_folds; i++)
                results[i] = fold_result(&check->folds[i], &states[i]);

        double truth = expression_evaluate(&check->outer, results);
        if (isnan(truth))
                return VERDICT_MISSING;
        return truth != 0 ? VERDICT_PASSED : VERDICT_FAILED;
}

const char *verdict_name(enum verdict verdict)
{
        static const char *const names[] = {
                [VERDICT_PASSED] = "passed", [VERDICT_MISSING] = "missing", [VERDICT_FAILED] = "failed"
        };
        return names[verdict];
}

int verdict_exit_status(enum verdict verdict)
{
        if (verdict == VERDICT_MISSING)
                return EXIT_UNAVAILABLE;
        return verdict == VERDICT_PASSED ? EXIT_SUCCESS : EXIT_FAILURE;
}
