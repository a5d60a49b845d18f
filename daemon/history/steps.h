/* Walks a watch's history over a range of time, in steps. It never waits for the disk and never works for
 * long, so it is driven from a stream: see daemon/server/walk.h. */
#pragma once

#include "base/moment.h"
#include "daemon/history/history.h"

enum {
        STEP_WHOLE = 0,   /* the range is one step */
        STEP_FINEST = -1, /* a second where that is stored and the range is short, else a minute */
};

struct steps_query {
        /* Cut to what the watch has. One that reaches now includes the open step, so refresh first. */
        struct period period;
        int64_t step; /* seconds; steps begin on its multiples */
        bool by_pool; /* else only the total is read */
};

struct step_row {
        const char *unit, *process, *pool; /* "" for the total */
        /* NULL if the step was not observed. Its plan is that of steps_watch(). */
        const struct tally *tally;
        /* `threads` is the most alive at once; in STEP_WHOLE, all that were in the row. */
        struct extent extent;
};

struct step {
        int64_t start, end; /* seconds since the epoch */
        uint32_t status;    /* STATUS_GAP, STATUS_LOST and STATUS_POLLED; tally_fill() gives the rest */
        bool observed;      /* else every value is NA, and the pools are those that last lived */
        struct step_row total;
        const struct step_row *pools; /* idle ones too, in no order */
        size_t n_pools;
};

/* What steps_next() returns, unless it fails. */
enum {
        STEPS_END = 0,
        STEPS_READY, /* here is a step, valid until the next call */
        STEPS_BUSY,  /* call again, after the other clients */
        STEPS_WAIT,  /* call again after the history's `progressed` */
};

struct steps;

/* The watch may be a past one that a recall holds, and may be removed during the walk. -ENOENT if there is
 * none; -ENODATA, saying what exists, if the range holds nothing or the step is finer than stored. */
int steps_new(struct history *history, const char *id_or_name, const struct steps_query *query,
              struct steps **ret, struct strings *notes, struct error *error);
void steps_free(struct steps *steps);

/* Takes the filter over. Steps then hold only the pools that pass it, beside the whole total. */
void steps_narrow(struct steps *steps, struct row_filter *filter);
bool steps_are_narrowed(const struct steps *steps);

/* The walk's own copy, with the id, name and plan, and without rows. */
struct watch *steps_watch(const struct steps *steps);
/* As cut, and with the step chosen. */
const struct steps_query *steps_query(const struct steps *steps);
uint32_t steps_percent_done(const struct steps *steps);

int steps_next(struct steps *steps, const struct step **ret, struct error *error);
/* After the end: once more over the very same data, in steps of this length. */
void steps_rewind(struct steps *steps, int64_t step);
