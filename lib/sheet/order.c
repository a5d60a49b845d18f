/* Rows are sorted by one column, and each run of equals by the next label. Long runs of numbers get a radix
 * sort, which visits each row once: a comparison would miss the cache twice. */
#include "sheet/order.h"

#include "sheet/value.h"

#define NO_COLUMN SIZE_MAX
#define SIGN_BIT (UINT64_C(1) << 63)

enum {
        RADIX_ROWS_MIN = 48
};

struct entry {
        uint64_t key;
        size_t row;
};

/* A column, and the first place to look for the label that breaks its ties. */
struct criterion {
        const struct sheet *sheet;
        size_t column;
        size_t next;
};

static size_t find_column(const struct sheet *sheet, size_t from, bool (*suits)(const struct column *))
{
        for (size_t i = from; i < sheet_column_count(sheet); i++)
                if (suits(sheet_column(sheet, i)))
                        return i;
        return NO_COLUMN;
}

static struct criterion tie_breaker(const struct criterion *by)
{
        size_t column = find_column(by->sheet, by->next, column_is_label);
        return (struct criterion){ by->sheet, column, column + 1 };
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
                return strcmp(a->text, b->text);

        int ascending = a->kind == CELL_COUNT && b->kind == CELL_COUNT
                                ? COMPARE(a->count, b->count)
                                : COMPARE(cell_number(a), cell_number(b));
        return column_is_label(column) ? ascending : -ascending;
}

static int compare_entries(const void *a_pointer, const void *b_pointer, void *userdata)
{
        const struct entry *a = a_pointer, *b = b_pointer;
        struct criterion by = *(const struct criterion *) userdata;
        const struct cell *a_cells = sheet_row(by.sheet, a->row), *b_cells = sheet_row(by.sheet, b->row);

        for (; by.column != NO_COLUMN; by = tie_breaker(&by)) {
                int r = compare_cells(sheet_column(by.sheet, by.column), &a_cells[by.column],
                                      &b_cells[by.column]);
                if (r != 0)
                        return r;
        }
        return COMPARE(a->row, b->row);
}

/* Rises with the number, and is neither 0 nor UINT64_MAX. */
static uint64_t number_key(const struct cell *cell)
{
        if (cell->kind == CELL_COUNT)
                return (uint64_t) cell->count + 1;

        /* Adding zero turns -0 into 0. */
        double real = cell->real + 0.0;
        uint64_t bits;
        memcpy(&bits, &real, sizeof(bits));
        return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

/* Returns whether keys can stand for the cells: all counts that fit, all reals, or all the same text. */
static bool set_keys(const struct criterion *by, struct entry *entries, size_t count)
{
        uint64_t flip = column_is_label(sheet_column(by->sheet, by->column)) ? 0 : UINT64_MAX;
        const struct cell *first = NULL;

        for (struct entry *entry = entries; entry < entries + count; entry++) {
                const struct cell *cell = &sheet_row(by->sheet, entry->row)[by->column];
                if (!cell_has_value(cell)) {
                        entry->key = UINT64_MAX;
                        continue;
                }
                first = first ?: cell;
                if (cell->kind != first->kind || (cell->kind == CELL_COUNT && cell->count >= SIGN_BIT) ||
                    (cell->kind == CELL_TEXT && cell->text != first->text && !streq(cell->text, first->text)))
                        return false;
                entry->key = cell->kind == CELL_TEXT ? 0 : number_key(cell) ^ flip;
        }
        return true;
}

/* Stable. Bytes that are the same in every key cost nothing. */
static void sort_by_keys(struct entry *entries, struct entry *spare, size_t count)
{
        struct entry *from = entries, *to = spare;
        uint64_t varying = 0;
        bool sorted = true;

        for (size_t i = 1; i < count; i++) {
                varying |= entries[i].key ^ entries[0].key;
                sorted &= entries[i - 1].key <= entries[i].key;
        }
        for (unsigned shift = 0; !sorted && shift < 64; shift += 8) {
                if ((uint8_t) (varying >> shift) == 0)
                        continue;

                size_t places[UINT8_MAX + 1] = { 0 };
                for (size_t i = 0; i < count; i++)
                        places[(uint8_t) (from[i].key >> shift)]++;
                for (size_t byte = 0, place = 0; byte <= UINT8_MAX; byte++)
                        place += TAKE(places[byte], place);
                for (size_t i = 0; i < count; i++)
                        to[places[(uint8_t) (from[i].key >> shift)]++] = from[i];
                to = TAKE(from, to);
        }
        if (from != entries)
                memcpy(entries, from, count * sizeof(*entries));
}

/* NOLINTNEXTLINE(misc-no-recursion): one level for each label. */
static void sort_run(struct criterion by, struct entry *entries, struct entry *spare, size_t count,
                     size_t limit)
{
        if (by.column == NO_COLUMN)
                return;
        if (count < RADIX_ROWS_MIN || !set_keys(&by, entries, count)) {
                qsort_r(entries, count, sizeof(*entries), compare_entries, &by);
                return;
        }

        sort_by_keys(entries, spare, count);
        for (size_t start = 0, end = 1; start < MIN(count, limit); start = end++) {
                while (end < count && entries[end].key == entries[start].key)
                        end++;
                if (end - start > 1)
                        sort_run(tie_breaker(&by), entries + start, spare, end - start, limit - start);
        }
}

int order_rows(const struct sheet *sheet, const char *column, size_t limit, size_t **ret, struct error *error)
{
        struct criterion by = { .sheet = sheet, .column = find_column(sheet, 0, column_is_event) };
        int r = column ? sheet_find_column(sheet, column, &by.column, error) : 0;
        if (r < 0)
                return error_prefix(error, r, "cannot sort by '%s'", column);

        size_t count = sheet_row_count(sheet);
        _cleanup_free_ struct entry *entries = calloc(2 * count + 1, sizeof(*entries));
        _cleanup_free_ size_t *order = calloc(count + 1, sizeof(*order));
        if (!entries || !order)
                return error_memory(error);

        for (size_t i = 0; i < count; i++)
                entries[i].row = i;
        sort_run(by.column == NO_COLUMN ? tie_breaker(&by) : by, entries, entries + count, count, limit);
        for (size_t i = 0; i < count; i++)
                order[i] = entries[i].row;

        *ret = TAKE_PTR(order);
        return 0;
}
