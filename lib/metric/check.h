/* One condition on a series of steps. It is judged as the steps go by, and keeps none of them. */
#pragma once

#include "metric/expression.h"

enum {
        CHECK_FOLDS_MAX = 64,
        FOLD_NAMES_SHOWN = 4,
};

/* Worst last, so that the verdict on several is the greatest. */
enum verdict {
        VERDICT_PASSED,
        VERDICT_MISSING,
        VERDICT_FAILED,
        VERDICT_COUNT,
};

/* A part that turns the steps into one value: a function of the series, or the all() that is understood
 * around a condition on single steps. */
struct fold {
        enum node_kind kind;
        uint32_t operand;     /* the node to evaluate at each step */
        uint32_t offset, end; /* in the text; both 0 if it is understood */
};

struct check {
        char *text;
        struct expression expression; /* bind its names to slots of the steps' values */
        struct expression outer;      /* the same with a name for each fold, whose index is the slot */
        struct fold folds[CHECK_FOLDS_MAX];
        size_t n_folds;
};

struct step_mark {
        uint64_t number; /* from 1, warm-up steps included */
        uint64_t start;  /* nanoseconds since the epoch, or 0 */
        uint64_t length; /* observed */
};

/* All zeroes before the first step. */
struct fold_state {
        double value, weight; /* of the steps that had a value */
        uint64_t n_missing;
        uint64_t n_deciding; /* steps that are false under all(), or true under any() */
        /* The step that says most about the outcome, and there the values of fold_names(). */
        struct step_mark witness;
        double shown[FOLD_NAMES_SHOWN];
};

int check_parse(const char *text, struct check *ret, struct error *error);
void check_done(struct check *check);

/* `states` has one for each fold. NaN is a value that is missing. */
void check_add_step(const struct check *check, struct fold_state *states, const struct step_mark *step,
                    const double *values);
enum verdict check_verdict(const struct check *check, const struct fold_state *states);

/* NaN if it is missing. */
double fold_result(const struct fold *fold, const struct fold_state *state);
/* The nodes of the first few different names in a fold. Returns how many. */
size_t fold_names(const struct check *check, const struct fold *fold,
                  const struct node *ret[FOLD_NAMES_SHOWN]);

const char *verdict_name(enum verdict verdict);
/* 0, 3 or 1. */
int verdict_exit_status(enum verdict verdict);
