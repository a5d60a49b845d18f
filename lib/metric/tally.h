/* The sums of one row, by a plan's sources, and the cells that they give. */
#pragma once

#include "metric/histogram.h"
#include "metric/plan.h"

/* The change in one counter over some stretch. It was multiplexed if running < enabled. */
struct reading {
        uint64_t value;
        uint64_t enabled;
        uint64_t running;
};

/* As the only field of a reading, `enabled`: work of unknown size was missed. The source is NA until it
 * has a count, and is not scaled for it. */
#define TIME_UNSEEN 1

/* What a row covers, beside its counts. */
struct extent {
        uint64_t time;
        uint64_t threads;
        wide_t lifetime; /* of its threads, summed */
};

struct tally;

/* The plan must outlive the tally. NULL when out of memory. */
struct tally *tally_new(const struct plan *plan);
void tally_free(struct tally *tally);
DEFINE_CLEANUP(struct tally *, tally_free)
void tally_clear(struct tally *tally);

/* These three return 0 or -ENOMEM. tally_add() returns 1 if the tally now needs tally_close_step(). */
int tally_add(struct tally *tally, size_t source, const struct reading *reading);
/* `count` spans in one bucket of histogram_bucket(); none was longer than `max`, which did occur. */
int tally_add_spans(struct tally *tally, size_t source, uint32_t bucket, uint64_t count, uint64_t max);
/* Time in which a counter never ran joins the open step of `into`, and so is estimated from all that is
 * merged. If `into` lives on, close its step afterwards: an estimate in an open step may yet fall. */
int tally_merge(struct tally *into, const struct tally *from);

/* Scales what was added since the last call by its own ratio. Totals never fall. */
void tally_close_step(struct tally *tally);

/* Fills plan_column_count() cells. Returns STATUS_NA and STATUS_SCALED as they apply. */
uint32_t tally_fill(const struct tally *tally, const struct extent *extent, struct cell *cells);

/* The same for one cell, of a query that plan_query() has looked up. */
uint32_t tally_fill_one(const struct tally *tally, const struct extent *extent, const struct measure *measure,
                        struct cell *cell);

/* One value, for a query that plan_query() has looked up. -ENODATA, with the reason, if it is NA. */
int tally_measure(const struct tally *tally, const struct extent *extent, const struct measure *measure,
                  struct cell *ret, struct error *error);

/* Raises a source's value to the highest that was passed here since the tally was cleared. 0 or -ENOMEM. */
int tally_hold(struct tally *tally, size_t source, wide_t *value);

const struct plan *tally_plan(const struct tally *tally);
/* Whether it holds no count, time or span. */
bool tally_is_empty(const struct tally *tally);
/* Whether a source that can be counted is NA, for work that it missed. */
bool tally_has_pending(const struct tally *tally);
/* 0 if the source has a value here; else -ENODATA, with the reason. */
int tally_check_source(const struct tally *tally, size_t source, struct error *error);
/* Adds each such reason and remedy that is not among the notes yet. 0 or -ENOMEM. */
int tally_note_reasons(const struct tally *tally, struct strings *notes);

/* One source, as if its step were closed. Between closed steps the first three only grow. */
struct tally_sum {
        wide_t value;   /* scaled; for off-cpu, the time on a CPU */
        wide_t enabled; /* the time that the value stands for */
        wide_t running;
        wide_t pending; /* further time, with no estimate yet; the source is NA while there is any */
};

struct tally_sum tally_sum(const struct tally *tally, size_t source);
/* Adds a saved sum without scaling it again. For the difference of two, pass no `pending`: a later sum
 * includes its estimate. 0 or -ENOMEM. */
int tally_add_sum(struct tally *tally, size_t source, const struct tally_sum *sum);
/* NULL while the source has no spans. Valid until the tally changes; tally_add_spans() restores it. */
const struct histogram *tally_histogram(const struct tally *tally, size_t source);
