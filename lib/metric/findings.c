#include "metric/findings.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"

static void finding_done(struct finding *finding)
{
        for (size_t i = 0; i < finding->n_evidence; i++) {
                free(finding->evidence[i].row);
                for (size_t k = 0; k < finding->evidence[i].n_values; k++)
                        free(finding->evidence[i].names[k]);
        }
        free(finding->evidence);
        free(finding->name);
        free(finding->expression);
        strings_done(&finding->reasons);
}

void findings_done(struct findings *findings)
{
        for (size_t i = 0; i < findings->count; i++)
                finding_done(&findings->items[i]);
        free(findings->items);
        *findings = (struct findings){ 0 };
}

struct finding *findings_add(struct findings *findings, const char *expression)
{
        _cleanup_free_ char *copy = strdup(expression);
        if (!copy || ARRAY_RESERVE(findings->items, findings->capacity, findings->count + 1) < 0)
                return NULL;

        findings->items[findings->count] =
                (struct finding){ .expression = TAKE_PTR(copy), .verdict = VERDICT_MISSING };
        return &findings->items[findings->count++];
}

size_t findings_count(const struct findings *findings, enum verdict verdict)
{
        size_t count = 0;

        for (size_t i = 0; i < findings->count; i++)
                count += findings->items[i].verdict == verdict;
        return count;
}

enum verdict findings_weigh(const struct findings *findings)
{
        size_t passed = findings_count(findings, VERDICT_PASSED);

        if (passed > 0 && passed >= findings->needed)
                return VERDICT_PASSED;
        return passed + findings_count(findings, VERDICT_MISSING) >= findings->needed ? VERDICT_MISSING
                                                                                      : VERDICT_FAILED;
}

int finding_add_reason(struct finding *finding, const char *format, ...)
{
        char text[sizeof(struct error)];
        va_list arguments;

        va_start(arguments, format);
        (void) vsnprintf(text, sizeof(text), format, arguments);
        va_end(arguments);
        return strings_contain(&finding->reasons, text) ? 0 : strings_add(&finding->reasons, text);
}

static int add_value(struct evidence *evidence, const char *name, size_t length, double value)
{
        evidence->values[evidence->n_values] = value;
        evidence->names[evidence->n_values] = strndup(name, length);
        return evidence->names[evidence->n_values++] ? 0 : -ENOMEM;
}

static int describe_fold(struct evidence *evidence, const struct check *check, const struct fold *fold,
                         const struct fold_state *state)
{
        if (fold->kind >= NODE_AVG && state->n_missing == 0) {
                if (fold->kind == NODE_MIN || fold->kind == NODE_MAX)
                        evidence->step = state->witness;
                return add_value(evidence, check->text + fold->offset, fold->end - fold->offset,
                                 fold_result(fold, state));
        }

        const struct node *nodes[FOLD_NAMES_SHOWN];
        size_t count = fold_names(check, fold, nodes);
        int r = 0;

        evidence->step = state->witness;
        evidence->n_alike = state->n_deciding ?: state->n_missing ?: evidence->n_steps;
        for (size_t i = 0; r >= 0 && i < count; i++) {
                const char *name = check->expression.names.items[nodes[i]->name];
                r = add_value(evidence, name, strlen(name), state->shown[i]);
        }
        return r;
}

int finding_add_row(struct finding *finding, const char *row, uint64_t n_steps, const struct check *check,
                    const struct fold_state *states)
{
        if (ARRAY_RESERVE(finding->evidence, finding->capacity, finding->n_evidence + check->n_folds) < 0)
                return -ENOMEM;

        for (size_t i = 0; i < check->n_folds; i++) {
                struct evidence *evidence = &finding->evidence[finding->n_evidence++];
                *evidence = (struct evidence){ .row = strdup(row), .n_steps = n_steps };
                if (!evidence->row || describe_fold(evidence, check, &check->folds[i], &states[i]) < 0)
                        return -ENOMEM;
        }
        return 0;
}
