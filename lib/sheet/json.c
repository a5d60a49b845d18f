/* json-c writes the strings. It holds neither 128-bit numbers nor half a document, so the rest is here. */
#include "sheet/json.h"

#include <json-c/json_object.h>

#include "base/cleanup.h"
#include "base/strings.h"
#include "base/text.h"
#include "sheet/echo.h"
#include "sheet/names.h"

/* No tag starts with an @. */
#define SHARE_KEY "@share"

struct writer {
        struct strings keys; /* of the columns, quoted */
        struct buffer valid;
        json_object *string; /* one for all texts, as it keeps its memory */
        struct echo *above;
};

static void writer_done(struct writer *writer)
{
        strings_done(&writer->keys);
        buffer_done(&writer->valid);
        json_object_put(writer->string);
        free(writer->above);
}

static const char *make_valid(struct writer *writer, const char *text)
{
        buffer_clear(&writer->valid);
        text_add_valid(&writer->valid, text);
        return writer->valid.failed ? NULL : writer->valid.data;
}

/* NULL, from a failed allocation, fails the buffer. */
static void add_string(struct writer *writer, const char *valid, struct buffer *out)
{
        const char *quoted = NULL;

        /* json-c 0.16 leaks the memory of a string that is set to be empty. */
        if (valid && !*valid)
                quoted = "\"\"";
        else if (valid && (writer->string = writer->string ?: json_object_new_string("")) &&
                 json_object_set_string(writer->string, valid))
                quoted = json_object_to_json_string_ext(writer->string, JSON_C_TO_STRING_NOSLASHESCAPE);

        if (quoted)
                buffer_puts(out, quoted);
        else
                out->failed = true;
}

void json_add_text(const char *text, struct buffer *out)
{
        _cleanup_(writer_done) struct writer writer = { 0 };
        add_string(&writer, make_valid(&writer, text), out);
}

/* Columns may be named after pools. A reader would keep only one of two with the same key. */
static int make_keys(struct writer *writer, const struct sheet *sheet)
{
        _cleanup_(lookup_done) struct lookup *taken = NULL;
        _cleanup_(buffer_done) struct buffer key = { 0 };

        if (names_count(&taken, SHARE_KEY) == 0)
                return -ENOMEM;
        for (size_t i = 0; i < sheet_column_count(sheet); i++) {
                const char *name = make_valid(writer, sheet_column(sheet, i)->name);
                buffer_clear(&key);
                add_string(writer, name ? names_take(&taken, name, "#", "") : NULL, &key);
                if (key.failed || strings_add(&writer->keys, key.data) < 0)
                        return -ENOMEM;
        }
        return 0;
}

static void add_column(const struct column *column, const char *key, struct buffer *out)
{
        buffer_printf(out, "{\"name\":%s,\"id\":", key);
        if (column->id == COLUMN_NO_ID)
                buffer_puts(out, "null");
        else
                buffer_printf(out, "%d", column->id);

        if (column->unit == UNIT_NONE)
                buffer_puts(out, ",\"unit\":null}");
        else
                buffer_printf(out, ",\"unit\":\"%s%s\"}", sheet_unit_name(column->unit),
                              column->per_thread ? "-per-thread" : "");
}

int json_add_start(const struct sheet *sheet, enum sheet_part part, struct buffer *out)
{
        buffer_putc(out, '{');
        if (part & SHEET_HEAD) {
                _cleanup_(writer_done) struct writer writer = { 0 };
                int r = make_keys(&writer, sheet);
                if (r < 0)
                        return r;

                buffer_puts(out, "\"columns\":[");
                for (size_t i = 0; i < writer.keys.count; i++) {
                        if (i > 0)
                                buffer_putc(out, ',');
                        add_column(sheet_column(sheet, i), writer.keys.items[i], out);
                }
                buffer_puts(out, part & SHEET_RESULT ? "]," : "]");
        }
        if (part & SHEET_RESULT)
                buffer_puts(out, "\"rows\":[");
        return out->failed ? -ENOMEM : 0;
}

static void add_cell(struct writer *writer, const struct sheet_style *style, const struct column *column,
                     const struct cell *cell, struct buffer *out)
{
        if (!cell_has_value(cell)) {
                buffer_puts(out, "null");
        } else if (cell->kind == CELL_TEXT) {
                add_string(writer, make_valid(writer, cell->text), out);
        } else if (column->kind == COLUMN_TIMESTAMP) {
                buffer_putc(out, '"');
                value_add_timestamp(out, (uint64_t) cell->count, style->milliseconds);
                buffer_putc(out, '"');
        } else if (column->kind == COLUMN_STATUS) {
                buffer_putc(out, '"');
                value_add_status(out, (uint32_t) cell->count);
                buffer_putc(out, '"');
        } else {
                value_add_number(out, cell, &NOTATION_PLAIN);
        }
}

static void add_key(const struct writer *writer, size_t index, bool first, struct buffer *out)
{
        if (!first)
                buffer_putc(out, ',');
        buffer_puts(out, writer->keys.items[index]);
        buffer_putc(out, ':');
}

static void add_shares(const struct writer *writer, const struct cell *row, struct buffer *out)
{
        static const struct notation of_float = { .point = '.', .significant = 6 };
        bool first = true;

        for (size_t i = 0; i < writer->keys.count; i++) {
                if (row[i].share <= 0 || !cell_has_value(&row[i]) || !isfinite(row[i].share))
                        continue;
                if (first)
                        buffer_puts(out, ",\"" SHARE_KEY "\":{");
                add_key(writer, i, first, out);
                value_add_real(out, row[i].share, &of_float);
                first = false;
        }
        if (!first)
                buffer_putc(out, '}');
}

/* Here an echo takes in the key, and those of a run of cells are copied as one. */
static void add_row(struct writer *writer, const struct sheet_style *style, const struct column *columns,
                    const struct cell *row, struct buffer *out)
{
        struct echo run = { 0 };

        for (size_t i = 0; i < writer->keys.count; i++) {
                struct echo *above = &writer->above[i];
                size_t start = out->length + run.length;

                if (echo_matches(above, &row[i])) {
                        run.start = above->start - run.length;
                        run.length += above->length;
                        above->start = start;
                        continue;
                }
                if (run.length > 0)
                        echo_add(&run, out);
                run.length = 0;
                add_key(writer, i, i == 0, out);
                add_cell(writer, style, &columns[i], &row[i], out);
                echo_note(above, &row[i], start, out);
        }
        echo_add(&run, out);
}

int json_add_rows(const struct sheet *sheet, const struct sheet_style *style, bool follows_rows,
                  struct buffer *out)
{
        _cleanup_(writer_done) struct writer writer = {
                .above = calloc(sheet_column_count(sheet) + 1, sizeof(struct echo)),
        };
        if (!writer.above || make_keys(&writer, sheet) < 0)
                return -ENOMEM;

        for (size_t index = 0; index < sheet_row_count(sheet); index++) {
                const struct cell *row = sheet_walk(sheet, index);
                if (follows_rows || index > 0)
                        buffer_putc(out, ',');
                buffer_putc(out, '{');
                add_row(&writer, style, sheet_columns(sheet), row, out);
                add_shares(&writer, row, out);
                buffer_putc(out, '}');
        }
        return out->failed ? -ENOMEM : 0;
}
