/* What became of some checks, and the evidence. It owns all its text. */
#pragma once

#include "base/cleanup.h"
#include "metric/check.h"

enum {
        FINDING_ROWS_MAX = 20 /* with evidence; all are counted */
};

/* What one fold saw in one row. */
struct evidence {
        char *row;             /* "" for the total */
        uint64_t n_steps;      /* of the row */
        uint64_t n_alike;      /* steps that were false, true or missing like this one; or 0 */
        struct step_mark step; /* its number is 0 if the value is of no single step */
        size_t n_values;
        char *names[FOLD_NAMES_SHOWN];
        double values[FOLD_NAMES_SHOWN];
};

struct finding {
        char *name; /* may be NULL */
        char *expression;
        enum verdict verdict;
        uint64_t rows[VERDICT_COUNT];
        struct evidence *evidence; /* from rows with its verdict */
        size_t n_evidence, capacity;
        struct strings reasons;
};

/* All zeroes is the empty list. */
struct findings {
        struct finding *items;
        size_t count, capacity;
        uint64_t needed; /* how many must pass */
        enum verdict verdict;
};

void findings_done(struct findings *findings);
/* A missing one to fill in, valid until the next call; NULL when out of memory. */
struct finding *findings_add(struct findings *findings, const char *expression);
size_t findings_count(const struct findings *findings, enum verdict verdict);
/* Missing if the missing ones could have made up the threshold. */
enum verdict findings_weigh(const struct findings *findings);

/* These return 0 or -ENOMEM. */
int finding_add_reason(struct finding *finding, const char *format, ...) _printf_(2, 3);
int finding_add_row(struct finding *finding, const char *row, uint64_t n_steps, const struct check *check,
                    const struct fold_state *states);
