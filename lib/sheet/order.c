#include "sheet/order.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/suggest.h"
#include "sheet/value.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define NO_COLUMN SIZE_MAX

struct ordering {
        const struct sheet *sheet;
        size_t key;
};

static bool is_label(const struct column *column)
{
        return column->kind == COLUMN_TEXT || column->kind == COLUMN_ID || column->kind == COLUMN_TIMESTAMP;
}

static size_t first_event(const struct sheet *sheet)
{
        for (size_t i = 0; i < sheet_column_count(sheet); i++)
                if (column_is_event(sheet_column(sheet, i)))
                        return i;
        return NO_COLUMN;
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
                if (column->id != COLUMN_NO_ID && !is_label(column) && streq(id, name))
                        return 0;
                suggest_consider(&suggestion, column->name);
        }

        error_set(error, -EINVAL, "the sheet has no such column");
        error_remedy(error, -EINVAL, "give a name from the sheet's head row, or an event id");
        return suggest_remedy(&suggestion, error, -EINVAL);
}

/* Numbers come before texts, and both before cells with no value, whichever way a column is sorted. */
static int rank(const struct cell *cell)
{
        return !cell_has_value(cell) ? 2 : cell->kind == CELL_TEXT;
}

static int compare_cells(const struct column *column, const struct cell *a, const struct cell *b)
{
        int by_rank = rank(a) - rank(b);
        if (by_rank != 0 || !cell_has_value(a))
                return by_rank;
        if (a->kind == CELL_TEXT)
                return a->text == b->text ? 0 : strcmp(a->text, b->text);

        int ascending = a->kind == CELL_COUNT && b->kind == CELL_COUNT
                                ? COMPARE(a->count, b->count)
                                : COMPARE(cell_number(a), cell_number(b));
        return is_label(column) ? ascending : -ascending;
}

static int compare_rows(const void *a_pointer, const void *b_pointer, void *userdata)
{
        const struct ordering *ordering = userdata;
        const struct sheet *sheet = ordering->sheet;
        size_t a_index = *(const size_t *) a_pointer, b_index = *(const size_t *) b_pointer;
        const struct cell *a = sheet_row(sheet, a_index), *b = sheet_row(sheet, b_index);
        size_t key = ordering->key;

        int r = key == NO_COLUMN ? 0 : compare_cells(sheet_column(sheet, key), &a[key], &b[key]);
        for (size_t i = 0; r == 0 && i < sheet_column_count(sheet); i++)
                if (is_label(sheet_column(sheet, i)))
                        r = compare_cells(sheet_column(sheet, i), &a[i], &b[i]);
        return r != 0 ? r : COMPARE(a_index, b_index);
}

int order_rows(const struct sheet *sheet, const char *column, size_t limit, size_t **ret, struct error *error)
{
        struct ordering ordering = { .sheet = sheet, .key = first_event(sheet) };
        int r = column ? sheet_find_column(sheet, column, &ordering.key, error) : 0;
        if (r < 0)
                return error_prefix(error, r, "cannot sort by '%s'", column);

        size_t count = sheet_row_count(sheet);
        size_t *order = calloc(MAX(count, 1), sizeof(*order));
        if (!order)
                return error_memory(error);

        /* The candidates are cut back to the limit whenever they double, and its last row then bars most
         * others. */
        size_t kept = 0;
        bool barred = false;
        for (size_t i = 0; i < count; i++) {
                order[i] = i;
                if (limit == 0 || (barred && compare_rows(&i, &order[limit - 1], &ordering) > 0))
                        continue;
                order[i] = order[kept];
                order[kept++] = i;
                if (kept / 2 == limit) {
                        qsort_r(order, TAKE(kept, limit), sizeof(*order), compare_rows, &ordering);
                        barred = true;
                }
        }
        qsort_r(order, kept, sizeof(*order), compare_rows, &ordering);

        *ret = order;
        return 0;
}
