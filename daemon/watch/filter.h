/* Narrows a query to some rows, by their labels. */
#pragma once

#include "daemon/watch/watch.h"

struct row;
struct rows;

void row_filter_done(struct row_filter *filter);
bool row_filter_names_any(const struct row_filter *filter);
/* Refuses a label that the view's rows do not have. */
int row_filter_check(const struct row_filter *filter, enum view view, struct error *error);
bool row_filter_passes(const struct row_filter *filter, const char *unit, const char *process,
                       const char *pool);
/* The same for a row of a view that row_filter_check() allows. */
bool row_filter_passes_row(const struct row_filter *filter, const struct watch *watch, enum view view,
                           const struct row *row);
/* Of a pool's row, folded ones too. */
const char *pool_row_label(const struct rows *rows, const struct row *row, size_t label);
