#include "daemon/watch/prometheus.h"

#include "base/cleanup.h"
#include "daemon/watch/window.h"

/* Powers of two, from about 1 us to 17 s. Each is an edge of the finer buckets, so the counts are exact. */
enum {
        FIRST_POWER = 10,
        LAST_POWER = 34,
        BUCKETS = LAST_POWER - FIRST_POWER + 2,
};

static const struct column run_column = { .name = "run", .kind = COLUMN_ID };
static const struct column live_column = { .name = "live-threads",
                                           .kind = COLUMN_GAUGE,
                                           .id = COLUMN_NO_ID,
                                           .help = "Threads that are in the row now." };
static const struct column lifetime_column = { .name = "thread-lifetime",
                                               .kind = COLUMN_TOTAL,
                                               .unit = UNIT_NANOSECONDS,
                                               .id = COLUMN_NO_ID,
                                               .help = "The lifetimes of the row's threads, summed." };

static bool is_median(const struct measure *measure)
{
        return measure->kind == MEASURE_PERCENTILE && measure->percent == 50;
}

static uint64_t bucket_bound(size_t bucket)
{
        return bucket + 1 < BUCKETS ? UINT64_C(1) << (FIRST_POWER + bucket) : UINT64_MAX;
}

static int add_bucket_columns(struct sheet *sheet, const struct measure *median)
{
        _cleanup_free_ char *tag = strndup(median->column.name, strlen(median->column.name) - strlen(".p50"));
        struct column column = { .name = tag,
                                 .unit = UNIT_NANOSECONDS,
                                 .id = COLUMN_NO_ID,
                                 .help = "Lengths of single spans. The sum is within 6.25%." };
        int r = tag ? 0 : -ENOMEM;

        for (size_t i = 0; r >= 0 && i <= BUCKETS; i++) {
                column.kind = i < BUCKETS ? COLUMN_BUCKET : COLUMN_BUCKET_SUM;
                column.bound = i < BUCKETS ? bucket_bound(i) : 0;
                r = sheet_add_column(sheet, &column);
        }
        return r;
}

/* The event's own total will not do for the sum: it holds spans that have not ended, as an idle thread's. */
static void fill_buckets(const struct histogram *histogram, struct cell *cells)
{
        wide_t count = 0, sum = 0;
        size_t next = 0;

        for (size_t i = 0; i < BUCKETS; i++) {
                for (; next < histogram_bar_count(histogram); next++) {
                        const struct histogram_bar bar = histogram_bar(histogram, next);
                        if (bar.low >= bucket_bound(i))
                                break;
                        count += bar.count;
                        sum += (wide_t) bar.count * (bar.low + (bar.high - bar.low) / 2);
                }
                cells[i] = cell_count(count);
        }
        cells[BUCKETS] = cell_count(sum);
}

static int add_columns(const struct plan *plan, const struct sheet *plain, struct sheet *sheet)
{
        int r = 0;

        for (size_t i = 0; r >= 0 && i < sheet_column_count(plain); i++)
                r = sheet_add_column(sheet, sheet_column(plain, i));
        r = r ?: sheet_add_column(sheet, &run_column)
              ?: sheet_add_column(sheet, &live_column)
              ?: sheet_add_column(sheet, &lifetime_column);
        for (size_t i = 0; r >= 0 && i < plan_column_count(plan); i++)
                if (is_median(plan_column(plan, i)))
                        r = add_bucket_columns(sheet, plan_column(plan, i));
        return r;
}

/* `status` is the last of the cells that watch_sheet() made, and follows the plan's. */
static int complete_row(const struct watch *watch, const struct row *row, uint64_t run, struct cell *status)
{
        const struct plan *plan = watch->plan;
        struct cell *values = status - plan_column_count(plan), *cell = status + 1;

        *cell++ = watch->status & STATUS_GAP ? cell_count(run) : (struct cell){ .kind = CELL_BLANK };
        *cell++ = watch->info.running ? cell_count(row->alive) : (struct cell){ .kind = CELL_NA };
        *cell++ = cell_count(row_lifetime(row, watch->now));

        for (size_t i = 0; i < plan_column_count(plan); i++) {
                const struct measure *measure = plan_column(plan, i);
                if (is_median(measure)) {
                        if (!plan_source(plan, measure->source)->unavailable)
                                fill_buckets(tally_histogram(row->tally, measure->source), cell);
                        cell += BUCKETS + 1;
                }
                /* It is the difference of two clocks, which are not read at the same instant. */
                if (measure->column.kind == COLUMN_TOTAL && values[i].kind == CELL_COUNT &&
                    plan_source(plan, measure->source)->builtin == BUILTIN_OFF_CPU &&
                    tally_hold(row->tally, measure->source, &values[i].count) < 0)
                        return -ENOMEM;
        }
        return 0;
}

int watch_series(struct watch *watch, enum view view, uint64_t run, struct sheet **ret, struct strings *notes,
                 struct error *error)
{
        _cleanup_(sheet_freep) struct sheet *plain = NULL, *sheet = sheet_new();
        int r = watch_sheet(watch, &(struct sheet_query){ .view = view, .without_exited = true }, &plain,
                            notes, error);
        if (r < 0)
                return r;
        if (!sheet || add_columns(watch->plan, plain, sheet) < 0)
                return error_memory(error);

        const struct row *row = NULL;
        size_t width = sheet_column_count(plain);
        for (size_t i = 0; i < sheet_row_count(plain); i++) {
                row = watch_next_row(watch, view, row);
                struct cell *cells = sheet_add_row(sheet);
                if (!cells)
                        return error_memory(error);
                memcpy(cells, sheet_row(plain, i), width * sizeof(*cells));
                if (complete_row(watch, row, run, cells + width - 1) < 0)
                        return error_memory(error);
        }
        *ret = TAKE_PTR(sheet);
        return 0;
}

static bool is_in_total(const struct column *column)
{
        return column->kind == COLUMN_TEXT || column->kind == COLUMN_ID || column->kind == COLUMN_TOTAL;
}

static int add_total_columns(const struct sheet *total, struct sheet *sheet)
{
        _cleanup_(buffer_done) struct buffer name = { 0 };

        for (size_t i = 0; i < sheet_column_count(total); i++) {
                struct column column = *sheet_column(total, i);
                buffer_clear(&name);
                buffer_printf(&name, "%s%s", column.kind == COLUMN_TOTAL ? "watch-" : "", column.name);
                column.name = name.data;
                column.help = "The total over all of a watch's pools, folded ones included.";
                if (name.failed || (is_in_total(&column) && sheet_add_column(sheet, &column) < 0))
                        return -ENOMEM;
        }
        return sheet_add_column(sheet,
                                &(struct column){ .name = "watch-running",
                                                  .kind = COLUMN_GAUGE,
                                                  .help = "1 while the watch's window is open, else 0." });
}

int watch_series_total(struct watch *watch, uint64_t run, struct sheet **ret, struct error *error)
{
        _cleanup_(sheet_freep) struct sheet *total = NULL, *sheet = sheet_new();
        _cleanup_(strings_done) struct strings notes = { 0 };

        int r = watch_series(watch, VIEW_TOTAL, run, &total, &notes, error);
        if (r < 0)
                return r;
        struct cell *cell = sheet && add_total_columns(total, sheet) >= 0 ? sheet_add_row(sheet) : NULL;
        if (!cell)
                return error_memory(error);

        for (size_t i = 0; i < sheet_column_count(total); i++)
                if (is_in_total(sheet_column(total, i)))
                        *cell++ = sheet_row(total, 0)[i];
        *cell = cell_count(watch->info.running);
        *ret = TAKE_PTR(sheet);
        return 0;
}
