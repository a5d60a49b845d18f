/* One number from a watch, over the rows that match a filter. */
#include "base/cleanup.h"
#include "base/suggest.h"
#include "daemon/watch/filter.h"
#include "daemon/watch/window.h"

static int add_row(const struct watch *watch, const struct row *row, struct tally *sum, struct extent *extent)
{
        extent->threads += row->threads;
        extent->lifetime += row_lifetime(row, watch->now);
        return tally_merge(sum, row->tally);
}

static int sum_thread(const struct watch *watch, const struct row_filter *filter, struct tally *sum,
                      struct extent *extent, struct error *error)
{
        const struct rows *rows = &watch->views[VIEW_THREAD];
        uint64_t newest = 0;

        if (filter->units.count > 0)
                return error_set(error, -EINVAL, "--tid names one thread, and does not go with --unit");

        /* An id may have been reused: it means the thread that had it last. */
        for (const struct row *row = NULL; (row = rows_next(rows, row));) {
                if (row->ids.tid != filter->tid || row->ids.serial < newest ||
                    !row_filter_passes_row(filter, watch, VIEW_THREAD, row))
                        continue;
                if (row->ids.serial > newest) {
                        newest = row->ids.serial;
                        tally_clear(sum);
                        extent->lifetime = 0;
                }
                if (add_row(watch, row, sum, extent) < 0)
                        return error_memory(error);
        }
        extent->threads = 1;
        if (newest > 0)
                return 0;

        error_set(error, -ENODATA, "watch '%s' has no such row for thread %d", watch->info.spec.name,
                  filter->tid);
        return error_remedy(error, -ENODATA, "'perfctl show %s --by thread' lists its threads",
                            watch->info.spec.name);
}

static int no_pool_matches(const struct watch *watch, const struct row_filter *filter, struct error *error)
{
        const struct rows *rows = &watch->views[VIEW_POOL];
        bool by_pool = filter->pools.count > 0;
        struct suggestion suggestion = { .typed = by_pool                       ? filter->pools.items[0]
                                                  : filter->processes.count > 0 ? filter->processes.items[0]
                                                                                : filter->units.items[0] };
        size_t label = by_pool ? POOL_NAME : filter->processes.count > 0 ? POOL_PROCESS : POOL_UNIT;

        for (const struct row *row = NULL; (row = rows_next(rows, row));)
                if (!streq(pool_row_label(rows, row, label), suggestion.typed))
                        suggest_consider(&suggestion, pool_row_label(rows, row, label));
        error_set(error, -ENODATA, "no row of watch '%s' matches '%.64s'%s", watch->info.spec.name,
                  suggestion.typed,
                  filter->pools.count + filter->processes.count + filter->units.count > 1 ? " and the rest"
                                                                                          : "");
        error_remedy(error, -ENODATA, "'perfctl show %s' lists its rows", watch->info.spec.name);
        return suggest_remedy(&suggestion, error, -ENODATA);
}

static int sum_pools(const struct watch *watch, const struct row_filter *filter, struct tally *sum,
                     struct extent *extent, struct error *error)
{
        const struct rows *rows = &watch->views[VIEW_POOL];
        struct row_filter narrowed = *filter;
        bool found = false;

        /* A pool's name looks like a glob: a row of that very name wins. */
        narrowed.literal_pools = true;
        for (size_t i = 0; i < filter->pools.count && narrowed.literal_pools; i++) {
                const struct row *row = NULL;
                while ((row = rows_next(rows, row)) &&
                       !streq(pool_row_label(rows, row, POOL_NAME), filter->pools.items[i]))
                        ;
                narrowed.literal_pools = row;
        }
        for (const struct row *row = NULL; (row = rows_next(rows, row));) {
                if (!row_filter_passes_row(&narrowed, watch, VIEW_POOL, row))
                        continue;
                found = true;
                if (add_row(watch, row, sum, extent) < 0)
                        return error_memory(error);
        }
        return found ? 0 : no_pool_matches(watch, filter, error);
}

int watch_get(struct watch *watch, const char *event, const struct row_filter *filter, struct cell *ret,
              struct error *error)
{
        struct measure measure;
        bool wants_threads = streq(event, "threads");
        int r = wants_threads ? 0 : plan_query(watch->plan, event, &measure, error);
        if (r < 0)
                return r;

        const struct row *total = watch->views[VIEW_TOTAL].other;
        struct extent extent = { watch_time(watch), total->threads, row_lifetime(total, watch->now) };
        _cleanup_(tally_freep) struct tally *sum = NULL;
        if (filter->tid != 0 || row_filter_names_any(filter)) {
                extent = (struct extent){ .time = extent.time };
                sum = tally_new(watch->plan);
                if (!sum)
                        return error_memory(error);
                r = (filter->tid != 0 ? sum_thread : sum_pools)(watch, filter, sum, &extent, error);
                if (r < 0)
                        return r;
        }

        if (!wants_threads)
                return tally_measure(sum ?: total->tally, &extent, &measure, ret, error);
        *ret = cell_count(extent.threads);
        return 0;
}
