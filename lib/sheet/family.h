/* What a column is called in Prometheus. The names pass `promtool check metrics` whatever the tag. */
#pragma once

#include "sheet/sheet.h"

/* Appends the name in lower case, with an underscore for each run of other bytes than letters and digits. */
void family_add_words(struct buffer *out, const char *name);
/* Appends a family's name, less the suffix, which it returns: the base unit, and _total for a counter. */
const char *family_add_stem(struct buffer *out, const struct column *column, bool of_step);

/* A step's own count goes up and down, so it is no counter. */
static inline bool family_is_counter(const struct column *column, bool of_step)
{
        return column->kind == COLUMN_TOTAL && !of_step;
}

static inline const char *family_type(const struct column *column, bool of_step)
{
        return column->kind == COLUMN_BUCKET        ? "histogram"
               : family_is_counter(column, of_step) ? "counter"
                                                    : "gauge";
}
