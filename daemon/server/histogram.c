#include "daemon/server/histogram.h"

#include "base/text.h"
#include "daemon/server/verb-metrics.h"
#include "daemon/watch/histograms.h"
#include "metric/bucket.h"
#include "sheet/order.h"
#include "sheet/value.h"

enum {
        LINES_WANTED = 20,
        BAR_WIDTH = 36,
        DURATION_WIDTH = sizeof("999.99 ms") - 1,
        COUNT_WIDTH = sizeof("999,999,999") - 1,
        /* The reply is built whole. */
        BUCKET_ROWS_MAX = 500000,
};

/* The rows to show, in order: each has spans. */
struct selection {
        struct sheet *sheet;
        const struct histogram **histograms; /* by the sheet's rows */
        size_t *order;
        size_t count;
        size_t n_labels;
};

static void selection_done(struct selection *selection)
{
        sheet_free(selection->sheet);
        free(selection->histograms);
        free(selection->order);
}

static int select_rows(struct watch *watch, const struct sheet_query *query, const char *tag,
                       const struct layout *layout, struct selection *selection, struct error *error)
{
        /* They are about other columns. */
        _cleanup_(strings_done) struct strings notes = { 0 };

        int r = watch_histograms(watch, query, tag, &selection->histograms, error)
                        ?: watch_sheet(watch, query, &selection->sheet, &notes, error)
                        ?: order_rows(selection->sheet, layout->sort, SIZE_MAX, &selection->order, error);
        if (r < 0)
                return r;

        selection->n_labels = sheet_column_of_kind(selection->sheet, COLUMN_THREADS);
        for (size_t i = 0; i < sheet_row_count(selection->sheet) && selection->count < layout->limit; i++)
                if (selection->histograms[selection->order[i]])
                        selection->order[selection->count++] = selection->order[i];
        return 0;
}

static uint32_t row_status(const struct selection *selection, size_t row)
{
        const struct cell *status =
                &sheet_row(selection->sheet, row)[sheet_column_count(selection->sheet) - 1];
        return (uint32_t) status->count & ~(uint32_t) (STATUS_NA | STATUS_SCALED);
}

static void add_quantity(struct buffer *out, const char *before, size_t width, struct cell cell,
                         enum unit unit)
{
        _cleanup_(buffer_done) struct buffer text = { 0 };

        cell_render_quantity(&cell, unit, &text);
        buffer_printf(out, "%s%*s", before, (int) width, buffer_text(&text));
        out->failed |= text.failed;
}

static void draw_heading(const struct selection *selection, size_t row, const char *tag, struct buffer *out)
{
        const struct cell *cells = sheet_row(selection->sheet, row);
        const struct histogram *histogram = selection->histograms[row];

        text_add_printable(out, tag);
        for (size_t i = 0; i < selection->n_labels; i++) {
                if (!cell_has_value(&cells[i]) || (cells[i].kind == CELL_TEXT && !*cells[i].text))
                        continue;
                buffer_printf(out, "%s %s ", i == 0 ? " in" : ",", sheet_column(selection->sheet, i)->name);
                if (cells[i].kind == CELL_TEXT)
                        text_add_printable(out, cells[i].text);
                else
                        cell_render_bare(&cells[i], out);
        }
        add_quantity(out, "\nspans ", 0, cell_count(histogram_count(histogram)), UNIT_COUNT);
        add_quantity(out, ", p50 ", 0, cell_count(histogram_percentile(histogram, 50)), UNIT_NANOSECONDS);
        add_quantity(out, ", p90 ", 0, cell_count(histogram_percentile(histogram, 90)), UNIT_NANOSECONDS);
        add_quantity(out, ", p99 ", 0, cell_count(histogram_percentile(histogram, 99)), UNIT_NANOSECONDS);
        add_quantity(out, ", max ", 0, cell_count(histogram_max(histogram)), UNIT_NANOSECONDS);
        if (row_status(selection, row) != 0) {
                buffer_puts(out, ", status ");
                value_add_status(out, row_status(selection, row));
        }
        buffer_putc(out, '\n');
}

/* A line holds 1, 2, 4 or 8 buckets: as few as leave the drawing short. */
static void draw_bars(const struct histogram *histogram, struct buffer *out)
{
        size_t n_bars = histogram_bar_count(histogram);
        uint32_t first = histogram_bar(histogram, 0).bucket,
                 last = histogram_bar(histogram, n_bars - 1).bucket;
        uint32_t shift = 0;
        while (shift < 3 && (last >> shift) - (first >> shift) >= LINES_WANTED)
                shift++;

        wide_t counts[HISTOGRAM_BUCKETS] = { 0 }, most = 1;
        for (size_t i = 0; i < n_bars; i++) {
                const struct histogram_bar bar = histogram_bar(histogram, i);
                counts[bar.bucket >> shift] += bar.count;
                most = MAX(most, counts[bar.bucket >> shift]);
        }

        for (uint32_t line = first >> shift; line <= last >> shift; line++) {
                wide_t count = counts[line];
                /* The first and last lines hold something, so an empty one has two neighbors. */
                if (count == 0 && counts[line - 1] == 0 && counts[line + 1] == 0) {
                        if (counts[line - 2] > 0)
                                buffer_printf(out, "  %*s\n", DURATION_WIDTH, ":");
                        continue;
                }
                add_quantity(out, "  ", DURATION_WIDTH, cell_count(histogram_bucket_low(line << shift)),
                             UNIT_NANOSECONDS);
                add_quantity(out, " .. ", DURATION_WIDTH,
                             cell_count(histogram_bucket_low((line + 1) << shift)), UNIT_NANOSECONDS);
                add_quantity(out, " ", COUNT_WIDTH, cell_count(count), UNIT_COUNT);
                buffer_printf(out, " %5.1f%% |", 100 * (double) count / (double) histogram_count(histogram));
                /* Rounded up, so that a rare outlier shows. */
                for (wide_t drawn = 0; drawn * most < count * BAR_WIDTH; drawn++)
                        buffer_putc(out, '#');
                buffer_putc(out, '\n');
        }
}

static int add_bucket_rows(const struct selection *selection, size_t row, struct sheet *table)
{
        for (size_t i = 0; i < histogram_bar_count(selection->histograms[row]); i++) {
                const struct histogram_bar bar = histogram_bar(selection->histograms[row], i);
                struct cell *cell = sheet_add_row(table);
                if (!cell)
                        return -ENOMEM;
                cell = mempcpy(cell, sheet_row(selection->sheet, row), selection->n_labels * sizeof(*cell));
                *cell++ = cell_count(bar.low);
                *cell++ = cell_count(bar.high);
                *cell++ = cell_count(bar.count);
                *cell = cell_count(row_status(selection, row));
        }
        return 0;
}

static int render_buckets(const struct selection *selection, const struct layout *layout, struct buffer *out)
{
        static const struct column columns[] = {
                { .name = "low", .kind = COLUMN_GAUGE, .unit = UNIT_NANOSECONDS, .id = COLUMN_NO_ID },
                { .name = "high", .kind = COLUMN_GAUGE, .unit = UNIT_NANOSECONDS, .id = COLUMN_NO_ID },
                { .name = "spans", .kind = COLUMN_TOTAL, .unit = UNIT_COUNT, .id = COLUMN_NO_ID },
                TABLE_COLUMN("status", COLUMN_STATUS),
        };
        _cleanup_(sheet_freep) struct sheet *table =
                table_new(sheet_column(selection->sheet, 0), selection->n_labels);
        struct sheet_stream stream = { .style = layout->style };
        int r = table ? 0 : -ENOMEM;

        for (size_t i = 0; r >= 0 && i < ELEMENTSOF(columns); i++)
                r = sheet_add_column(table, &columns[i]);
        r = r ?: sheet_stream_add(&stream, table, out);
        for (size_t i = 0; r >= 0 && i < selection->count; i++) {
                sheet_clear_rows(table);
                r = add_bucket_rows(selection, selection->order[i], table)
                            ?: sheet_stream_add(&stream, table, out);
        }
        return r ?: sheet_stream_end(&stream, out);
}

static int check_size(const struct selection *selection, struct error *error)
{
        size_t buckets = 0;

        for (size_t i = 0; i < selection->count; i++)
                buckets += histogram_bar_count(selection->histograms[selection->order[i]]);
        if (buckets <= BUCKET_ROWS_MAX)
                return 0;
        error_set(error, -E2BIG, "the histograms have more buckets than the limit of %d", BUCKET_ROWS_MAX);
        return error_remedy(error, -E2BIG, "add --limit, or use --by pool");
}

int send_histograms(struct call *call, struct watch *watch, const struct sheet_query *query, const char *tag,
                    const struct layout *layout, struct error *error)
{
        _cleanup_(selection_done) struct selection selection = { 0 };
        int r = select_rows(watch, query, tag, layout, &selection, error) ?: check_size(&selection, error);
        if (r < 0)
                return r;

        if (layout->style.format == FORMAT_PROMETHEUS)
                return send_series(call, watch, layout, error);
        if (selection.count == 0 && layout->limit > 0 &&
            call_note(call, "no span of %.64s has ended in the window", tag) < 0)
                return error_memory(error);

        struct buffer *out = call_text(call);
        if (layout->style.format != FORMAT_PRINTF)
                return render_buckets(&selection, layout, out) < 0 ? error_memory(error)
                                                                   : call_send(call, error);
        for (size_t i = 0; i < selection.count; i++) {
                buffer_puts(out, i > 0 ? "\n" : "");
                draw_heading(&selection, selection.order[i], tag, out);
                draw_bars(selection.histograms[selection.order[i]], out);
        }
        return call_send(call, error);
}
