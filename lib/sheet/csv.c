/* RFC 4180, for programs and spreadsheets. */
#include <csv.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "sheet/render.h"
#include "sheet/spreadsheet.h"
#include "sheet/value.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Where a column's last field stands in the output. Most labels repeat those of the row above. */
struct span {
        size_t start;
        size_t length;
};

struct writer {
        const struct sheet_style *style;
        struct notation notation;
        char separator;
        struct buffer field;
        struct span *above;
        struct buffer *out;
};

static void writer_done(struct writer *writer)
{
        buffer_done(&writer->field);
        free(writer->above);
}

/* A spreadsheet's import may split at any of the three separators, and a reader may trim spaces. */
static bool needs_quotes(const struct buffer *field)
{
        return field->data[0] == ' ' || field->data[field->length - 1] == ' ' ||
               strpbrk(field->data, ",;\t\"\r\n");
}

static void add_text(struct writer *writer, const char *text)
{
        struct buffer *field = &writer->field;

        if (!*text || field->failed)
                return;
        buffer_clear(field);
        if (spreadsheet_would_convert(text))
                buffer_putc(field, '\'');
        text_add_printable_lines(field, text);
        if (field->failed)
                return;

        if (!needs_quotes(field)) {
                buffer_add(writer->out, field->data, field->length);
                return;
        }
        size_t room = 2 * field->length + 2;
        char *end = buffer_reserve(writer->out, room);
        if (end)
                buffer_advance(writer->out, csv_write(end, room, field->data, field->length));
}

static void add_cell(struct writer *writer, const struct column *column, const struct cell *cell)
{
        if (cell->kind == CELL_TEXT)
                add_text(writer, cell->text);
        else if (cell->kind == CELL_COUNT && column->kind == COLUMN_TIMESTAMP)
                value_add_timestamp(writer->out, (uint64_t) cell->count, writer->style->milliseconds);
        else if (cell->kind == CELL_COUNT && column->kind == COLUMN_STATUS)
                value_add_status(writer->out, (uint32_t) cell->count);
        else if (cell->kind != CELL_BLANK)
                value_add_number(writer->out, cell, &writer->notation);
}

static bool repeats(const struct cell *cell, const struct cell *above)
{
        if (cell->kind != above->kind)
                return false;
        if (cell->kind == CELL_TEXT)
                return streq(cell->text, above->text);
        return cell->kind == CELL_COUNT && cell->count == above->count;
}

static void add_again(struct buffer *out, const struct span *span)
{
        /* Growing moves the buffer, so that comes before taking an address in it. */
        if (buffer_reserve(out, span->length))
                buffer_add(out, out->data + span->start, span->length);
}

static void end_line(struct buffer *out, size_t line_start)
{
        /* Readers skip an empty line. */
        buffer_puts(out, out->length == line_start ? "\"\"\r\n" : "\r\n");
}

static void add_head(struct writer *writer, const struct sheet *sheet)
{
        if (writer->style->bom)
                buffer_puts(writer->out, BYTE_ORDER_MARK);

        size_t line_start = writer->out->length;
        for (size_t i = 0; i < sheet_column_count(sheet); i++) {
                if (i > 0)
                        buffer_putc(writer->out, writer->separator);
                add_text(writer, sheet_column(sheet, i)->name);
        }
        end_line(writer->out, line_start);
}

static void add_row(struct writer *writer, const struct sheet *sheet, size_t index)
{
        const struct cell *row = sheet_row(sheet, index),
                          *above = index > 0 ? sheet_row(sheet, index - 1) : NULL;
        struct buffer *out = writer->out;
        size_t line_start = out->length, count = sheet_column_count(sheet);

        for (size_t i = 0; i < count; i++) {
                if (i > 0)
                        buffer_putc(out, writer->separator);
                if (above && repeats(&row[i], &above[i])) {
                        add_again(out, &writer->above[i]);
                        continue;
                }
                size_t start = out->length;
                add_cell(writer, sheet_column(sheet, i), &row[i]);
                writer->above[i] = (struct span){ start, out->length - start };
        }
        end_line(out, line_start);
}

int sheet_render_csv(const struct sheet *sheet, const struct sheet_style *style, enum sheet_part part,
                     struct buffer *out)
{
        _cleanup_(writer_done) struct writer writer = {
                .style = style,
                .notation = NOTATION_PLAIN,
                .separator = style->decimal_comma ? ';' : ',',
                .above = calloc(sheet_column_count(sheet) + 1, sizeof(struct span)),
                .out = out,
        };
        if (!writer.above)
                return -ENOMEM;
        if (style->decimal_comma)
                writer.notation.point = ',';

        if (part & SHEET_HEAD)
                add_head(&writer, sheet);
        for (size_t i = 0; (part & SHEET_RESULT) && i < sheet_row_count(sheet); i++)
                add_row(&writer, sheet, i);
        return out->failed || writer.field.failed ? -ENOMEM : 0;
}
