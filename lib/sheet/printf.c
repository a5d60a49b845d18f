/* The format for people. */
#include <locale.h>
#include <wchar.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "sheet/echo.h"
#include "sheet/render.h"

enum {
        GAP = 2,
        THREAD_NAME_WIDTH = 15,
        LAST_SOFTWARE_EVENT = 6,
};

struct slot {
        size_t width;
        struct echo above;
        size_t above_width;
};

struct table {
        const struct sheet *sheet;
        const struct column *columns;
        const struct sheet_style *style;
        struct notation notation;
        struct slot *slots;
        struct buffer field; /* the text of one cell */
        locale_t utf8;       /* opened at the first character past ASCII */
};

static void table_done(struct table *table)
{
        free(table->slots);
        buffer_done(&table->field);
        if (table->utf8)
                freelocale(table->utf8);
}

static size_t character_width(struct table *table, uint32_t character)
{
        if (!table->utf8)
                table->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

        locale_t previous = uselocale(table->utf8);
        int width = wcwidth((wchar_t) character);
        uselocale(previous);
        return width < 0 ? 1 : (size_t) width;
}

static size_t field_width(struct table *table)
{
        size_t width = 0;
        uint32_t character = 0;

        for (const char *text = buffer_text(&table->field); *text && !table->field.failed;) {
                bool ascii = (uint8_t) *text < 0x80;
                text += ascii ? 1 : text_decode(text, &character);
                width += ascii ? 1 : character_width(table, character);
        }
        return width;
}

static void add_text(struct buffer *field, const char *text)
{
        text_add_printable(field, *text ? text : "-");

        /* A final space would be lost in the padding. */
        if (!field->failed && field->data[field->length - 1] == ' ') {
                field->length--;
                buffer_puts(field, "\\x20");
        }
}

static struct notation notation_for_people(bool decimal_comma)
{
        return (struct notation){
                .point = decimal_comma ? ',' : '.',
                .group = decimal_comma ? '.' : ',',
                .significant = 2,
                .for_people = true,
        };
}

static void add_duration(struct buffer *out, const struct notation *notation, const struct cell *cell)
{
        static const struct {
                const char *name;
                double nanoseconds;
                double below;
        } units[] = {
                { " ns", 1, 999.995 },      { " us", 1e3, 999.995 },  { " ms", 1e6, 999.995 },
                { " s", 1e9, 999.995 },     { " min", 60e9, 99.995 }, { " h", 3600e9, 99.995 },
                { " d", 86400e9, 999.995 }, { " y", 31557600e9, 0 },
        };
        double nanoseconds = cell_number(cell);
        size_t i = 0;

        while (i + 1 < ELEMENTSOF(units) && fabs(nanoseconds) / units[i].nanoseconds >= units[i].below)
                i++;
        struct cell scaled = i == 0 ? *cell : cell_real(nanoseconds / units[i].nanoseconds);
        value_add_number(out, &scaled, notation);
        buffer_puts(out, units[i].name);
}

static void add_quantity(struct buffer *out, const struct notation *notation, enum unit unit,
                         const struct cell *cell)
{
        if (unit == UNIT_NANOSECONDS || unit == UNIT_NANOSECONDS_PER_SECOND)
                add_duration(out, notation, cell);
        else
                value_add_number(out, cell, notation);

        if (unit == UNIT_PER_SECOND || unit == UNIT_NANOSECONDS_PER_SECOND)
                buffer_puts(out, "/s");
        else if (unit == UNIT_PERCENT)
                buffer_putc(out, '%');
}

void cell_render_quantity(const struct cell *cell, enum unit unit, struct buffer *out)
{
        const struct notation notation = notation_for_people(false);
        add_quantity(out, &notation, cell_has_value(cell) ? unit : UNIT_NONE, cell);
}

static void add_cell(struct table *table, const struct column *column, const struct cell *cell)
{
        struct buffer *field = &table->field;

        if (!cell_has_value(cell))
                buffer_puts(field, cell->kind == CELL_BLANK ? "-" : "NA");
        else if (cell->kind == CELL_TEXT)
                add_text(field, cell->text);
        else if (column->kind == COLUMN_ID)
                value_add_number(field, cell, &NOTATION_PLAIN);
        else if (column->kind == COLUMN_TIMESTAMP)
                value_add_timestamp(field, (uint64_t) cell->count, table->style->milliseconds);
        else if (column->kind == COLUMN_STATUS)
                value_add_status(field, (uint32_t) cell->count);
        else
                add_quantity(field, &table->notation,
                             column->kind == COLUMN_TIME ? UNIT_NANOSECONDS : column->unit, cell);
}

/* Puts a row's cell in table->field, or with no row the column's name. Returns its width. */
static size_t set_field(struct table *table, const struct cell *row, size_t index)
{
        const struct column *column = &table->columns[index];

        if (table->field.failed)
                return 0;
        buffer_clear(&table->field);
        if (row)
                add_cell(table, column, &row[index]);
        else
                add_text(&table->field, column->name);
        return row && row[index].kind != CELL_TEXT ? table->field.length : field_width(table);
}

static size_t usual_text_width(const char *name)
{
        if (streq(name, "watch"))
                return strlen("redis-io");
        if (streq(name, "unit"))
                return strlen("redis-server.service");
        if (streq(name, "cgroup"))
                return strlen("/system.slice/systemd-journald.service");
        return THREAD_NAME_WIDTH;
}

static size_t usual_event_width(const struct column *column)
{
        switch (column->unit) {
        case UNIT_NANOSECONDS:
                return strlen("999.99 ms");
        case UNIT_NANOSECONDS_PER_SECOND:
                return strlen("999.99 ms/s");
        case UNIT_PERCENT:
                return strlen("100.00%");
        case UNIT_NONE:
                return strlen("999,999.99");
        default:
                break;
        }

        /* Software events come by the million, cycles by the billion. */
        bool software = column->id >= 0 && column->id <= LAST_SOFTWARE_EVENT;
        return software ? strlen("999,999,999") : strlen("999,999,999,999");
}

static size_t usual_width(const struct column *column, const struct sheet_style *style)
{
        switch (column->kind) {
        case COLUMN_TEXT:
                return usual_text_width(column->name);
        case COLUMN_ID:
                return strlen("4194304");
        case COLUMN_TIMESTAMP:
                return strlen("2027-01-02T13:12:17") + (style->milliseconds ? strlen(".000") : 0);
        case COLUMN_THREADS:
                return strlen("999,999");
        case COLUMN_TIME:
                return strlen("999.99 ms");
        case COLUMN_STATUS:
                return strlen("scaled");
        default:
                return usual_event_width(column);
        }
}

static size_t column_width(struct table *table, size_t index)
{
        const struct column *column = &table->columns[index];
        size_t width = set_field(table, NULL, index);

        if (!table->style->fit) {
                size_t wanted = column->width > 0 ? column->width : usual_width(column, table->style);
                return MAX(width, wanted);
        }
        for (size_t i = 0; i < sheet_row_count(table->sheet); i++) {
                size_t needed = set_field(table, sheet_row(table->sheet, i), index);
                width = MAX(width, needed);
        }
        return width;
}

static bool aligns_left(const struct column *column)
{
        return column->kind == COLUMN_TEXT || column->kind == COLUMN_TIMESTAMP ||
               column->kind == COLUMN_STATUS;
}

/* An overlong cell pushes its neighbours right, and they give up their padding to get back in line. */
static void add_line(struct table *table, const struct cell *row, struct buffer *out)
{
        size_t position = 0, column_start = 0, count = sheet_column_count(table->sheet);

        for (size_t i = 0; i < count; i++) {
                struct slot *slot = &table->slots[i];
                bool repeats = row && echo_matches(&slot->above, &row[i]);
                size_t width = repeats ? slot->above_width : set_field(table, row, i), start = column_start;
                size_t length = repeats ? slot->above.length : table->field.length;
                if (!aligns_left(&table->columns[i]) && width < slot->width)
                        start += slot->width - width;
                if (i > 0)
                        start = MAX(start, position + GAP);

                size_t padding = start - position;
                char *at = buffer_reserve(out, padding + length);
                if (!at || table->field.failed)
                        return;
                memset(at, ' ', padding);
                memcpy(at + padding, repeats ? out->data + slot->above.start : table->field.data, length);
                buffer_advance(out, padding + length);

                echo_note(&slot->above, row ? &row[i] : NULL, out->length - length, out);
                slot->above_width = width;
                position = start + width;
                column_start += slot->width + GAP;
        }
        buffer_putc(out, '\n');
}

int sheet_render_printf(const struct sheet *sheet, const struct sheet_style *style, enum sheet_part part,
                        struct buffer *out)
{
        _cleanup_(table_done) struct table table = {
                .sheet = sheet,
                .columns = sheet_columns(sheet),
                .style = style,
                .notation = notation_for_people(style->decimal_comma),
                .slots = calloc(sheet_column_count(sheet) + 1, sizeof(struct slot)),
        };
        if (!table.slots)
                return -ENOMEM;
        for (size_t i = 0; i < sheet_column_count(sheet); i++)
                table.slots[i].width = column_width(&table, i);

        if (part & SHEET_HEAD)
                add_line(&table, NULL, out);
        for (size_t i = 0; (part & SHEET_RESULT) && i < sheet_row_count(sheet); i++)
                add_line(&table, sheet_walk(sheet, i), out);
        return out->failed || table.field.failed ? -ENOMEM : 0;
}
