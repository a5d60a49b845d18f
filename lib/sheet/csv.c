/* RFC 4180, for programs and spreadsheets. */
#include <csv.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "sheet/echo.h"
#include "sheet/render.h"
#include "sheet/spreadsheet.h"
#include "sheet/value.h"

struct writer {
        const struct sheet_style *style;
        struct notation notation;
        char separator;
        struct buffer field;
        struct echo *above;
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

static void add_label(struct writer *writer, const struct column *column, const struct cell *cell,
                      struct echo *above)
{
        size_t start = writer->out->length;

        if (echo_matches(above, cell))
                echo_add(above, writer->out);
        else if (cell->kind == CELL_TEXT)
                add_text(writer, cell->text);
        else if (cell->kind == CELL_COUNT && column->kind == COLUMN_TIMESTAMP)
                value_add_timestamp(writer->out, (uint64_t) cell->count, writer->style->milliseconds);
        else if (cell->kind == CELL_COUNT && column->kind == COLUMN_STATUS)
                value_add_status(writer->out, (uint32_t) cell->count);
        else if (cell->kind != CELL_BLANK)
                value_add_number(writer->out, cell, &writer->notation);
        echo_note(above, cell, start, writer->out);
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

static void add_row(struct writer *writer, const struct column *columns, size_t count, const struct cell *row)
{
        struct buffer *out = writer->out;
        size_t line_start = out->length;

        for (size_t i = 0; i < count; i++) {
                char *start = buffer_reserve(out, 1 + NUMBER_SIZE), *at = start;
                if (!start)
                        return;
                *at = writer->separator;
                at += i > 0;

                /* A number is written sooner than it is compared and copied. */
                bool number = (row[i].kind == CELL_COUNT || row[i].kind == CELL_REAL) &&
                              columns[i].kind != COLUMN_TIMESTAMP && columns[i].kind != COLUMN_STATUS;
                if (number)
                        at = value_put_number(at, &row[i], &writer->notation);
                buffer_advance(out, (size_t) (at - start));
                if (!number)
                        add_label(writer, &columns[i], &row[i], &writer->above[i]);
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
                .above = calloc(sheet_column_count(sheet) + 1, sizeof(struct echo)),
                .out = out,
        };
        if (!writer.above)
                return -ENOMEM;
        if (style->decimal_comma)
                writer.notation.point = ',';

        if (part & SHEET_HEAD)
                add_head(&writer, sheet);
        for (size_t i = 0; (part & SHEET_RESULT) && i < sheet_row_count(sheet); i++)
                add_row(&writer, sheet_columns(sheet), sheet_column_count(sheet), sheet_walk(sheet, i));
        return out->failed || writer.field.failed ? -ENOMEM : 0;
}
