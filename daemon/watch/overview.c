#include "daemon/watch/overview.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "daemon/watch/window.h"

/* A pool's row or a thread's. Sorted, each pool is followed by its threads. */
struct entry {
        uint64_t pool_serial;
        uint64_t cpu;
        const struct row *row;
        bool is_pool;
};

struct entries {
        struct entry *items;
        size_t count, capacity;
};

struct tour {
        const struct watch *watch;
        size_t cpu_source;
        struct cell *cells;
        void (*visit)(void *context, const struct overview_row *row);
        void *context;
};

size_t overview_cpu_source(const struct plan *plan)
{
        for (size_t i = 0; i < plan_source_count(plan); i++)
                if (plan_source(plan, i)->builtin == BUILTIN_TASK_CLOCK && !plan_source(plan, i)->cpus)
                        return i;
        return NO_SOURCE;
}

static void entries_done(struct entries *entries)
{
        free(entries->items);
}

static int add_entry(struct entries *entries, struct entry entry)
{
        if (ARRAY_RESERVE(entries->items, entries->capacity, entries->count + 1) < 0)
                return -ENOMEM;
        entries->items[entries->count++] = entry;
        return 0;
}

static int compare_pools(const void *a, const void *b)
{
        return COMPARE(((const struct entry *) a)->pool_serial, ((const struct entry *) b)->pool_serial);
}

static int compare_entries(const void *a_pointer, const void *b_pointer)
{
        const struct entry *a = a_pointer, *b = b_pointer;
        return compare_pools(a, b) ?: COMPARE(b->is_pool, a->is_pool) ?: COMPARE(b->cpu, a->cpu)
                                   ?: COMPARE(a->row->ids.tid, b->row->ids.tid);
}

static int collect(const struct tour *tour, struct entries *entries)
{
        const struct rows *pools = &tour->watch->views[VIEW_POOL],
                          *threads = &tour->watch->views[VIEW_THREAD];

        for (const struct row *row = NULL; (row = rows_next(pools, row));)
                if (add_entry(entries, (struct entry){ row->serial, 0, row, true }) < 0)
                        return -ENOMEM;
        size_t n_pools = entries->count;
        if (n_pools == 0)
                return 0;
        qsort(entries->items, n_pools, sizeof(struct entry), compare_pools);

        uint64_t crowded = 0; /* a pool's threads tend to come together */
        for (const struct row *row = NULL; (row = rows_next(threads, row));) {
                if (row == threads->other || row == threads->exited ||
                    (!row->worked && row->pool_serial == crowded))
                        continue;

                struct entry entry = { .pool_serial = row->pool_serial, .row = row };
                const struct entry *pool =
                        bsearch(&entry, entries->items, n_pools, sizeof(entry), compare_pools);
                if (!pool || (!row->worked && pool->row->peak > OVERVIEW_IDLE_MAX)) {
                        crowded = row->pool_serial;
                        continue;
                }
                entry.cpu = (uint64_t) tally_sum(row->tally, tour->cpu_source).value;
                if (add_entry(entries, entry) < 0)
                        return -ENOMEM;
        }
        qsort(entries->items, entries->count, sizeof(struct entry), compare_entries);
        return 0;
}

static void visit_row(const struct tour *tour, enum view view, const struct row *row)
{
        const struct watch *watch = tour->watch;
        const struct rows *rows = &watch->views[view];
        const struct extent extent = { watch_time(watch), row->peak, row_lifetime(row, watch->now) };
        struct error ignored;
        struct overview_row about = {
                .view = view,
                .unit = "",
                .process = "",
                .name = rows_folded_name(rows, row),
                .pid = row->ids.pid,
                .tid = row->ids.tid,
                .threads = row->peak,
                .status = watch->status | tally_fill(row->tally, &extent, tour->cells),
                .cells = tour->cells,
        };

        if (tally_check_source(row->tally, tour->cpu_source, &ignored) == 0)
                about.cpu = cell_count(tally_sum(row->tally, tour->cpu_source).value);
        if (view == VIEW_THREAD) {
                about.name = row_label(row, THREAD_NAME);
        } else if (!about.name) {
                about.unit = row_label(row, POOL_UNIT);
                about.process = row_label(row, POOL_PROCESS);
                about.name = row_label(row, POOL_NAME);
        }
        tour->visit(tour->context, &about);
}

int watch_overview(const struct watch *watch, void (*visit)(void *context, const struct overview_row *row),
                   void *context)
{
        _cleanup_free_ struct cell *cells = calloc(plan_column_count(watch->plan), sizeof(*cells));
        _cleanup_(entries_done) struct entries entries = { 0 };
        const struct tour tour = { watch, overview_cpu_source(watch->plan), cells, visit, context };

        if (!cells || collect(&tour, &entries) < 0)
                return -ENOMEM;

        visit_row(&tour, VIEW_TOTAL, watch->views[VIEW_TOTAL].other);
        for (size_t i = 0, rank = 0; i < entries.count; i++) {
                const struct entry *entry = &entries.items[i];
                rank = entry->is_pool ? 0 : rank + 1;
                if (rank <= OVERVIEW_THREADS_MAX)
                        visit_row(&tour, entry->is_pool ? VIEW_POOL : VIEW_THREAD, entry->row);
        }
        return 0;
}
