#include "sheet/sheet.h"

#include <stdio.h>

#include "base/array.h"
#include "base/suggest.h"
#include "sheet/order.h"
#include "sheet/value.h"

enum {
        TEXT_BLOCK_SIZE = 4000,
        CACHE_LINE = 64,
};

#define ROWS_AHEAD ((size_t) 4)

/* Kept texts are packed into blocks, which never move. */
struct text_block {
        struct text_block *older;
        size_t used;
        size_t size;
        char bytes[];
};

struct sheet {
        struct column *columns;
        size_t n_columns;
        size_t n_to_last_text;
        size_t columns_capacity;
        struct cell *cells;
        size_t n_cells;
        size_t cells_capacity;
        size_t *rows; /* where each starts among the cells, which sorting leaves in place */
        size_t n_rows;
        size_t rows_capacity;
        struct text_block *texts;
};

struct sheet *sheet_new(void)
{
        return calloc(1, sizeof(struct sheet));
}

void sheet_free(struct sheet *sheet)
{
        if (!sheet)
                return;

        sheet_clear_rows(sheet);
        for (size_t i = 0; i < sheet->n_columns; i++)
                free((char *) sheet->columns[i].name);
        free(sheet->columns);
        free(sheet->cells);
        free(sheet->rows);
        free(sheet);
}

int sheet_add_column(struct sheet *sheet, const struct column *column)
{
        if (sheet->n_rows > 0)
                return -EBUSY;

        /* Copied first, as the column may be one of this sheet's own. */
        struct column copy = *column;
        if (ARRAY_RESERVE(sheet->columns, sheet->columns_capacity, sheet->n_columns + 1) < 0)
                return -ENOMEM;
        copy.name = strdup(copy.name);
        if (!copy.name)
                return -ENOMEM;

        sheet->columns[sheet->n_columns++] = copy;
        if (copy.kind == COLUMN_TEXT)
                sheet->n_to_last_text = sheet->n_columns;
        return 0;
}

int sheet_add_status(struct sheet *sheet)
{
        return sheet_add_column(
                sheet, &(struct column){ .name = "status", .kind = COLUMN_STATUS, .id = COLUMN_NO_ID });
}

struct cell *sheet_add_row(struct sheet *sheet)
{
        size_t used = sheet->n_cells;
        if (ARRAY_RESERVE(sheet->cells, sheet->cells_capacity, MAX(used + sheet->n_columns, 1)) < 0 ||
            ARRAY_RESERVE(sheet->rows, sheet->rows_capacity, sheet->n_rows + 1) < 0)
                return NULL;

        sheet->rows[sheet->n_rows++] = used;
        sheet->n_cells += sheet->n_columns;
        return memset(sheet->cells + used, 0, sheet->n_columns * sizeof(struct cell));
}

const char *sheet_keep(struct sheet *sheet, const char *text)
{
        size_t size = strlen(text) + 1;
        struct text_block *block = sheet->texts;

        if (!block || block->size - block->used < size) {
                size_t room = MAX(size, TEXT_BLOCK_SIZE);
                block = malloc(sizeof(*block) + room);
                if (!block)
                        return NULL;
                *block = (struct text_block){ .older = sheet->texts, .size = room };
                sheet->texts = block;
        }

        char *copy = memcpy(block->bytes + block->used, text, size);
        block->used += size;
        return copy;
}

void sheet_clear_rows(struct sheet *sheet)
{
        while (sheet->texts)
                free(TAKE(sheet->texts, sheet->texts->older));
        sheet->n_rows = sheet->n_cells = 0;
}

size_t sheet_column_count(const struct sheet *sheet)
{
        return sheet->n_columns;
}

size_t sheet_row_count(const struct sheet *sheet)
{
        return sheet->n_rows;
}

const struct column *sheet_column(const struct sheet *sheet, size_t index)
{
        return &sheet->columns[index];
}

const struct column *sheet_columns(const struct sheet *sheet)
{
        return sheet->columns;
}

size_t sheet_column_of_kind(const struct sheet *sheet, enum column_kind kind)
{
        for (size_t i = 0; i < sheet->n_columns; i++)
                if (sheet->columns[i].kind == kind)
                        return i;
        return SIZE_MAX;
}

int sheet_find_column(const struct sheet *sheet, const char *name, size_t *ret, struct error *error)
{
        size_t count = sheet_column_count(sheet);

        for (*ret = 0; *ret < count; ++*ret)
                if (streq(sheet_column(sheet, *ret)->name, name))
                        return 0;

        struct suggestion suggestion = { .typed = name };
        for (*ret = 0; *ret < count; ++*ret) {
                const struct column *column = sheet_column(sheet, *ret);
                char id[sizeof("-2147483648")];
                (void) snprintf(id, sizeof(id), "%d", column->id);
                if (column->id != COLUMN_NO_ID && !column_is_label(column) && streq(id, name))
                        return 0;
                suggest_consider(&suggestion, column->name);
        }

        error_set(error, -EINVAL, "the sheet has no such column");
        error_remedy(error, -EINVAL, "give a name from the sheet's head row, or an event id");
        return suggest_remedy(&suggestion, error, -EINVAL);
}

const struct cell *sheet_row(const struct sheet *sheet, size_t index)
{
        return sheet->cells + sheet->rows[index];
}

const struct cell *sheet_walk(const struct sheet *sheet, size_t index)
{
        if (index + 2 * ROWS_AHEAD < sheet->n_rows) {
                const char *far = (const char *) sheet_row(sheet, index + 2 * ROWS_AHEAD);
                for (size_t at = 0; at < sheet->n_columns * sizeof(struct cell); at += CACHE_LINE)
                        __builtin_prefetch(far + at);

                const struct cell *near = sheet_row(sheet, index + ROWS_AHEAD);
                for (size_t i = 0; i < sheet->n_to_last_text; i++)
                        if (near[i].kind == CELL_TEXT)
                                __builtin_prefetch(near[i].text);
        }
        return sheet_row(sheet, index);
}

int sheet_sort(struct sheet *sheet, const char *column, size_t limit, struct error *error)
{
        _cleanup_free_ size_t *order = NULL;
        int r = order_rows(sheet, column, limit, &order, error);
        if (r < 0)
                return r;

        for (size_t i = 0; i < sheet->n_rows; i++)
                order[i] = sheet->rows[order[i]];
        free(sheet->rows);
        sheet->rows = TAKE_PTR(order);
        sheet->rows_capacity = sheet->n_rows;
        sheet_truncate(sheet, limit);
        return 0;
}

void sheet_truncate(struct sheet *sheet, size_t limit)
{
        sheet->n_rows = MIN(sheet->n_rows, limit);
}

const char *sheet_unit_name(enum unit unit)
{
        static const char *const names[] = {
                [UNIT_COUNT] = "count",           [UNIT_NANOSECONDS] = "nanoseconds",
                [UNIT_PER_SECOND] = "per-second", [UNIT_NANOSECONDS_PER_SECOND] = "nanoseconds-per-second",
                [UNIT_PERCENT] = "percent",
        };
        return names[unit];
}
