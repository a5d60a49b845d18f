#include "sheet/sheet.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "sheet/order.h"

enum {
        TEXT_BLOCK_SIZE = 4000
};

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
        size_t columns_capacity;
        struct cell *cells;
        size_t n_rows;
        size_t cells_capacity;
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
        return 0;
}

struct cell *sheet_add_row(struct sheet *sheet)
{
        size_t used = sheet->n_rows * sheet->n_columns;
        if (ARRAY_RESERVE(sheet->cells, sheet->cells_capacity, MAX(used + sheet->n_columns, 1)) < 0)
                return NULL;

        sheet->n_rows++;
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
        sheet->n_rows = 0;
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

size_t sheet_column_of_kind(const struct sheet *sheet, enum column_kind kind)
{
        for (size_t i = 0; i < sheet->n_columns; i++)
                if (sheet->columns[i].kind == kind)
                        return i;
        return SIZE_MAX;
}

const struct cell *sheet_row(const struct sheet *sheet, size_t index)
{
        return sheet->cells + index * sheet->n_columns;
}

int sheet_sort(struct sheet *sheet, const char *column, size_t limit, struct error *error)
{
        _cleanup_free_ size_t *order = NULL;
        int r = order_rows(sheet, column, limit, &order, error);
        if (r < 0)
                return r;

        size_t size = sheet->n_columns * sizeof(struct cell);
        _cleanup_free_ struct cell *spare = malloc(size + 1);
        if (!spare)
                return error_memory(error);

        /* In place, cycle by cycle: faulting in a second copy took longer than the sorting. */
        for (size_t first = 0; first < MIN(sheet->n_rows, limit); first++) {
                if (order[first] == first)
                        continue;
                memcpy(spare, sheet_row(sheet, first), size);
                for (size_t at = first; order[at] != at;) {
                        size_t from = TAKE(order[at], at);
                        memcpy(sheet->cells + at * sheet->n_columns,
                               from == first ? spare : sheet_row(sheet, from), size);
                        at = from;
                }
        }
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
