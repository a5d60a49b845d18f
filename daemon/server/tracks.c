#include "daemon/server/tracks.h"

#include "base/cleanup.h"
#include "sheet/value.h"

void tracks_done(struct tracks *tracks)
{
        trace_packer_done(&tracks->packer);
        free(tracks->columns);
        free(tracks->cells);
        free(tracks->values);
}

static void add_column(struct tracks *tracks, const struct sheet *sheet, size_t cell)
{
        const struct column *column = sheet_column(sheet, cell);
        size_t index = tracks->n_columns++;

        tracks->cells[index] = cell;
        tracks->columns[index] = (struct trace_column){
                .tag = column->name,
                .flags = (column->kind == COLUMN_TOTAL ? TRACE_ADDS_UP : 0U) |
                         (column->unit == UNIT_NANOSECONDS ? TRACE_NANOSECONDS : 0U),
        };
        tracks->unshown[index].kind = TRACE_COUNT;
}

int tracks_begin(struct tracks *tracks, const struct sheet *sheet, struct error *error)
{
        size_t count = sheet_column_count(sheet), threads_cell = 0;

        if (count > TRACE_COLUMNS_MAX)
                return error_set(error, -E2BIG, "a timeline's limit is %d columns", TRACE_COLUMNS_MAX);
        tracks->columns = calloc(count, sizeof(*tracks->columns));
        tracks->cells = calloc(count, sizeof(*tracks->cells));
        tracks->values = calloc(3 * count, sizeof(*tracks->values));
        if (!tracks->columns || !tracks->cells || !tracks->values)
                return error_memory(error);
        tracks->totals = tracks->values + count;
        tracks->unshown = tracks->totals + count;

        for (size_t cell = 0; cell < count; cell++) {
                const struct column *column = sheet_column(sheet, cell);
                if (column_is_event(column))
                        add_column(tracks, sheet, cell);
                else if (column->kind == COLUMN_THREADS)
                        threads_cell = cell;
                else if (column->kind == COLUMN_STATUS)
                        tracks->status_cell = cell;
        }
        add_column(tracks, sheet, threads_cell);
        return 0;
}

void tracks_pack_head(struct tracks *tracks, struct trace_head head)
{
        head.columns = tracks->columns;
        head.n_columns = tracks->n_columns;
        trace_pack(&tracks->packer, &(struct trace_record){ .kind = TRACE_HEAD, .head = head });
}

static struct trace_value value_of(const struct cell *cell)
{
        if (!cell_has_value(cell))
                return (struct trace_value){ .kind = TRACE_NA };
        if (cell->kind == CELL_REAL || cell->count > TRACE_COUNT_MAX)
                return (struct trace_value){ .kind = TRACE_REAL, .real = cell_number(cell) };
        return (struct trace_value){ .kind = cell->share > 0 ? TRACE_PARTIAL : TRACE_COUNT,
                                     .count = (uint64_t) cell->count };
}

/* Its labels, less the watch's name unless there is no other. */
static void name_row(const struct sheet *sheet, const struct cell *row, struct buffer *name)
{
        const char *watch = NULL;

        buffer_clear(name);
        for (size_t i = 0; i < sheet_column_count(sheet); i++) {
                if (sheet_column(sheet, i)->kind != COLUMN_TEXT || row[i].kind != CELL_TEXT)
                        continue;
                if (!watch)
                        watch = row[i].text;
                else if (name->length > 0 || row[i].text[0])
                        buffer_printf(name, "%s%s", name->length > 0 ? " / " : "", row[i].text);
        }
        if (name->length == 0 && watch)
                buffer_puts(name, watch);
}

void tracks_pack_step(struct tracks *tracks, const struct sheet *sheet, uint64_t start, uint64_t duration)
{
        _cleanup_(buffer_done) struct buffer text = { 0 };
        uint32_t status = 0;

        for (size_t i = 0; i < sheet_row_count(sheet); i++)
                status |= (uint32_t) sheet_row(sheet, i)[tracks->status_cell].count;
        if (status != 0)
                value_add_status(&text, status);
        tracks->lost |= (status & STATUS_LOST) != 0;
        tracks->end = start + duration;
        trace_pack(&tracks->packer, &(struct trace_record){ .kind = TRACE_STEP,
                                                            .step = { start, duration, status & STATUS_GAP,
                                                                      buffer_text(&text) } });

        for (size_t i = 0; i < sheet_row_count(sheet) && !text.failed; i++) {
                const struct cell *row = sheet_row(sheet, i);
                name_row(sheet, row, &text);
                for (size_t column = 0; column < tracks->n_columns; column++)
                        tracks->values[column] = value_of(&row[tracks->cells[column]]);
                trace_pack(&tracks->packer, &(struct trace_record){ .kind = TRACE_ROW,
                                                                    .row = buffer_text(&text),
                                                                    .values = tracks->values });
        }
        tracks->packer.out.failed |= text.failed;
}

int tracks_take(struct tracks *tracks, struct buffer *text)
{
        struct buffer *packed = &tracks->packer.out;

        if (packed->failed)
                return -ENOMEM;
        buffer_add(text, packed->data, packed->length);
        buffer_clear(packed);
        return 0;
}

void tracks_add_total(struct tracks *tracks, const struct sheet *sheet)
{
        /* Without labels, its cells lie further left. */
        size_t shift = tracks->status_cell + 1 - sheet_column_count(sheet);
        const struct cell *row = sheet_row(sheet, 0);
        bool first = !TAKE(tracks->has_totals, true);

        tracks->lost |= (row[tracks->status_cell - shift].count & STATUS_LOST) != 0;
        for (size_t column = 0; column < tracks->n_columns; column++) {
                const struct trace_value step = value_of(&row[tracks->cells[column] - shift]);
                struct trace_value *total = &tracks->totals[column];

                if (!(tracks->columns[column].flags & TRACE_ADDS_UP) || step.kind < TRACE_COUNT ||
                    (!first && total->kind == TRACE_NA) || total->count + step.count > TRACE_COUNT_MAX)
                        *total = (struct trace_value){ .kind = TRACE_NA };
                else
                        *total = (struct trace_value){ .kind = MAX(total->kind, step.kind),
                                                       .count = total->count + step.count };
        }
}

void tracks_pack_end(struct tracks *tracks, uint64_t dropped_runs, uint64_t dropped_spans)
{
        const struct trace_end end = { tracks->end, dropped_runs, dropped_spans, tracks->lost,
                                       tracks->unshown };

        trace_pack(&tracks->packer,
                   &(struct trace_record){ .kind = TRACE_END, .end = end, .values = tracks->totals });
}
