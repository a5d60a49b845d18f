/* The metrics and sets of conf/metrics.def. */
#pragma once

#include "sheet/sheet.h"

struct shipped_metric {
        const char *name;
        const char *formula; /* NULL for a set */
        const char *members; /* of a set: metrics and events, with commas between */
        enum unit unit;
        const char *meaning;
};

/* NULL past the last. */
const struct shipped_metric *shipped_metric_at(size_t index);
const struct shipped_metric *shipped_metric_find(const char *name);
