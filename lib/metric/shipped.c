#include "metric/shipped.h"

#define METRIC(name, unit, formula, meaning) { name, formula, NULL, UNIT_##unit, meaning },
#define SET(name, members, meaning) { name, NULL, members, UNIT_NONE, meaning },

static const struct shipped_metric metrics[] = {
#include "conf/metrics.def"
};

const struct shipped_metric *shipped_metric_at(size_t index)
{
        return index < ELEMENTSOF(metrics) ? &metrics[index] : NULL;
}

const struct shipped_metric *shipped_metric_find(const char *name)
{
        for (size_t i = 0; i < ELEMENTSOF(metrics); i++)
                if (streq(metrics[i].name, name))
                        return &metrics[i];
        return NULL;
}
