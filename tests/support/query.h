#pragma once

#include "metric/tally.h"

/* One value, as `perfctl get` would ask for it. */
static inline int query_tally(const struct tally *tally, const struct extent *extent, const char *query,
                              struct cell *ret, struct error *error)
{
        struct measure measure;
        return plan_query(tally_plan(tally), query, &measure, error)
                       ?: tally_measure(tally, extent, &measure, ret, error);
}
