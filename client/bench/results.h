/* Scores as rows of a sheet. */
#pragma once

#include "client/bench/score.h"

/* Refuses a plan whose tags are taken by the benchmark's own columns. */
int results_add_columns(struct sheet *sheet, const struct plan *plan, enum format format,
                        struct error *error);
/* Returns 0 or -ENOMEM. */
int results_add_rows(struct sheet *sheet, const struct scores *scores, enum format format);
