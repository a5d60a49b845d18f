#include "daemon/watch/filter.h"

#include <fnmatch.h>

#include "daemon/watch/roster.h"

void row_filter_done(struct row_filter *filter)
{
        strings_done(&filter->pools);
        strings_done(&filter->processes);
        strings_done(&filter->units);
}

bool row_filter_names_any(const struct row_filter *filter)
{
        return filter->pools.count + filter->processes.count + filter->units.count > 0;
}

int row_filter_check(const struct row_filter *filter, enum view view, struct error *error)
{
        bool by_thread = view == VIEW_THREAD;
        const char *option = filter->units.count > 0                                             ? "unit"
                             : filter->pools.count > 0 && !by_thread                             ? "pool"
                             : filter->processes.count > 0 && !by_thread && view != VIEW_PROCESS ? "process"
                                                                                                 : NULL;
        if (view == VIEW_POOL || !option)
                return 0;

        error_set(error, -EINVAL, "--%s chooses among rows, and these rows have no %s", option, option);
        return error_remedy(error, -EINVAL, "use --by pool; 'perfctl get' sums the rows that match");
}

static bool names_unit(const char *pattern, const char *unit)
{
        const char *rest = startswith(unit, pattern);
        return rest && streq(rest, ".service");
}

static bool meets(const struct strings *patterns, const char *label, bool is_unit, bool literal)
{
        for (size_t i = 0; i < patterns->count; i++) {
                const char *pattern = patterns->items[i];
                if (streq(pattern, label) || (!literal && fnmatch(pattern, label, 0) == 0))
                        return true;
                if (is_unit ? names_unit(pattern, label)
                            : strlen(label) == NAME_SIZE - 1 && startswith(pattern, label))
                        return true;
        }
        return patterns->count == 0;
}

bool row_filter_passes(const struct row_filter *filter, const char *unit, const char *process,
                       const char *pool)
{
        return meets(&filter->pools, pool, false, filter->literal_pools) &&
               meets(&filter->processes, process, false, false) && meets(&filter->units, unit, true, false);
}

const char *pool_row_label(const struct rows *rows, const struct row *row, size_t label)
{
        const char *folded = rows_folded_name(rows, row);
        return !folded ? row_label(row, label) : label == POOL_NAME ? folded : "";
}

bool row_filter_passes_row(const struct row_filter *filter, const struct watch *watch, enum view view,
                           const struct row *row)
{
        const struct rows *rows = &watch->views[view];

        if (!row_filter_names_any(filter))
                return true;
        if (view == VIEW_POOL || rows_folded_name(rows, row))
                return row_filter_passes(filter, pool_row_label(rows, row, POOL_UNIT),
                                         pool_row_label(rows, row, POOL_PROCESS),
                                         pool_row_label(rows, row, POOL_NAME));
        if (view == VIEW_PROCESS)
                return row_filter_passes(filter, "", row_label(row, 0), "");

        struct identity identity = { .cgroup = "/" };
        char pool[POOL_NAME_SIZE];
        strncpy(identity.process, row_label(row, THREAD_PROCESS), NAME_SIZE - 1);
        strncpy(identity.name, row_label(row, THREAD_NAME), NAME_SIZE - 1);
        pool_name(watch->roster->pools, &identity, pool);
        return row_filter_passes(filter, "", identity.process, pool);
}
