/* Several checks on the steps of several rows. Its memory grows with the rows, never with the steps. */
#pragma once

#include "metric/findings.h"
#include "metric/tally.h"

enum {
        JUDGE_CHECKS_MAX = 64,
        JUDGE_BYTES_MAX = 32 << 20, /* for its rows */
};

struct judge_spec {
        struct strings expressions;
        uint64_t skip;    /* warm-up steps */
        uint64_t samples; /* that a row must have after them */
        uint64_t pass;    /* expressions that must; 0 for all */
};

static inline void judge_spec_done(struct judge_spec *spec)
{
        strings_done(&spec->expressions);
}

/* One row in one step. */
struct judged_row {
        const char *label;         /* as the report names it; "" for the total */
        uint64_t serial;           /* tells apart rows with the same label */
        const struct tally *tally; /* NULL if the step was not observed */
        struct extent extent;
        uint32_t status; /* with STATUS_GAP or STATUS_LOST, its values are missing */
};

struct judge;

int judge_new(const struct judge_spec *spec, struct judge **ret, struct error *error);
void judge_free(struct judge *judge);
DEFINE_CLEANUP(struct judge *, judge_free)

/* Begins the next step. `start` is in nanoseconds since the epoch, or 0. */
void judge_begin_step(struct judge *judge, uint64_t start);

/* The rows come either from tallies of this plan, which must last until the last row... */
int judge_bind(struct judge *judge, const struct plan *plan, struct error *error);
int judge_add_row(struct judge *judge, const struct judged_row *row, struct error *error);

/* ...or there is one, with a value for each of these names, NaN where there is none. */
const struct strings *judge_names(const struct judge *judge);
int judge_add_values(struct judge *judge, uint64_t length, const double *values, struct error *error);

/* Adds a finding for each expression, and sets the threshold. Returns 0 or -ENOMEM. */
int judge_conclude(const struct judge *judge, struct findings *findings);
