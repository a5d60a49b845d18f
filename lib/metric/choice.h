/* The columns that a query has chosen from a plan. With none, they are all of the plan's. */
#pragma once

#include "metric/tally.h"

/* All zeroes is none. */
struct choice {
        struct measure *measures;
        size_t count, capacity;
        struct strings names;
};

void choice_done(struct choice *choice);
/* One id, or a list of what else plan_query() takes. The plan must outlast the choice. */
int choice_add(struct choice *choice, const struct plan *plan, const char *list, struct error *error);

/* As their namesakes for a plan and a tally, so `time` is the last. */
size_t choice_column_count(const struct choice *choice, const struct plan *plan);
int choice_add_columns(const struct choice *choice, const struct plan *plan, struct sheet *sheet);
uint32_t choice_fill(const struct choice *choice, const struct tally *tally, const struct extent *extent,
                     struct cell *cells);
