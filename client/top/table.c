#include "client/top/table.h"

#include <curses.h>
#include <math.h>

#include "base/cleanup.h"
#include "client/top/paint.h"
#include "sheet/value.h"

enum {
        NARROW_BELOW = 100,
        TEXT_WIDTH_MAX = 24,
        TRAIL_WIDTH_MIN = 8,
        PERCENT_WIDTH = sizeof("100.0") - 1,
        ID_WIDTH = sizeof("4194304") - 1,
        /* Below this percent of a CPU, a trail stays low: noise should not look like load. */
        TRAIL_SCALE_MIN = 10,
};

struct table {
        const struct view *view;
        int *widths; /* by field; 0 for one that is left out */
        int room;
        struct buffer text, upper;
};

static void table_done(struct table *table)
{
        free(table->widths);
        buffer_done(&table->text);
        buffer_done(&table->upper);
}

static int gap(void)
{
        return COLS < NARROW_BELOW ? 1 : 2;
}

static const struct step_column *column_of(const struct table *table, size_t field)
{
        return field < FIELD_COLUMNS ? NULL : &table->view->step->columns[field - FIELD_COLUMNS];
}

/* Into `upper` and `text`: a long tag is broken in two. */
static void set_title(struct table *table, size_t field)
{
        static const char *const titles[] = {
                [FIELD_UNIT] = "unit",
                [FIELD_PROCESS] = "process",
                [FIELD_PID] = "pid",
                [FIELD_TID] = "tid",
                [FIELD_NAME] = "pool",
                [FIELD_THREADS] = "threads",
                [FIELD_CPU] = "CPU%",
                [FIELD_SHARE] = "share",
                [FIELD_TRAIL] = "history",
                [FIELD_STATUS] = "status",
                [FIELD_BUSIEST] = "busiest thread",
        };
        const struct step_column *column = column_of(table, field);

        buffer_clear(&table->upper);
        buffer_clear(&table->text);
        if (field == FIELD_THREADS && COLS < NARROW_BELOW) {
                buffer_puts(&table->text, "thr");
                return;
        }
        if (!column) {
                buffer_puts(&table->text,
                            field == FIELD_NAME && table->view->opened ? "thread" : titles[field]);
                return;
        }

        size_t length = strlen(column->name), split = 0;
        for (size_t i = 1; i < length; i++)
                if (strchr("-_.:@", column->name[i - 1]) && MAX(i, length - i) < MAX(split, length - split))
                        split = i;
        buffer_add(&table->upper, column->name, split);
        buffer_printf(&table->text, "%s%s", column->name + split,
                      column->was_total && column->unit == UNIT_PER_SECOND ? "/s" : "");
}

static void add_rate(struct buffer *text, double rate)
{
        static const char prefixes[] = "kMGTP";
        int prefix = -1;

        for (; rate >= (prefix < 0 ? 9999.5 : 999.95) && prefixes[prefix + 1]; prefix++)
                rate /= 1000;
        if (prefix >= 0)
                buffer_printf(text, "%.1f%c", rate, prefixes[prefix]);
        else
                buffer_printf(text, "%.*f", rate > 0 && rate < 0.95, rate);
}

static const char *set_cell(struct table *table, const struct entry *entry, size_t field)
{
        const struct step_column *column = column_of(table, field);
        double number = entry_number(table->view, entry, field);
        struct buffer *text = &table->text;

        if (entry_text(entry, field))
                return entry_text(entry, field);
        buffer_clear(text);
        if (field == FIELD_STATUS)
                value_add_status(text, entry->status);
        else if (!isfinite(number))
                buffer_puts(text, "NA");
        else if (!column)
                buffer_printf(text, "%.*f%s", field >= FIELD_CPU, number, field == FIELD_SHARE ? "%" : "");
        else if (column->unit == UNIT_PER_SECOND)
                add_rate(text, number);
        else
                cell_render_quantity(&(struct cell){ .kind = CELL_REAL, .real = number }, column->unit, text);
        return buffer_text(text);
}

static const char *busiest_name(const struct view *view, const struct entry *pool)
{
        return entry_number(view, pool, FIELD_BUSIEST) > 0 ? view->step->threads.items[pool->first].name : "";
}

/* The least widths keep columns from moving with each step. */
static int least_width(const struct table *table, size_t field)
{
        const struct step_column *column = column_of(table, field);

        if (column)
                return column->unit == UNIT_NANOSECONDS_PER_SECOND ? (int) strlen("999.99 ms/s")
                       : column->unit == UNIT_NANOSECONDS          ? (int) strlen("999.99 ms")
                                                                   : (int) strlen("100.00%");
        if (field == FIELD_PID || field == FIELD_TID)
                return ID_WIDTH;
        if (field == FIELD_BUSIEST)
                return PERCENT_WIDTH + 1 + (int) strlen("a-thread's-name");
        if (field == FIELD_THREADS)
                return (int) strlen("999");
        return field == FIELD_TRAIL ? TRAIL_WIDTH_MIN
               : field == FIELD_CPU ? PERCENT_WIDTH
                                    : PERCENT_WIDTH + 1;
}

/* 0 if the field would say nothing. */
static int wanted_width(struct table *table, size_t field, size_t first, size_t end)
{
        const struct view *view = table->view;
        bool says = field != FIELD_UNIT && field != FIELD_STATUS;

        set_title(table, field);
        int width = MAX(paint_width(buffer_text(&table->text)), paint_width(buffer_text(&table->upper)));
        width = MAX(width, least_width(table, field));
        for (size_t i = first; i < end; i++) {
                const struct entry *entry = view->rows[i];
                int needed = paint_width(set_cell(table, entry, field));
                width = MAX(width, needed);
                says |= field == FIELD_UNIT ? needed > 0 : entry->status != view->step->total.status;
        }
        return says || field == VIEW_LISTING(view)->sort ? MIN(width, TEXT_WIDTH_MAX) : 0;
}

static void offer(struct table *table, size_t field, size_t first, size_t end)
{
        if (field >= view_field_count(table->view) || !view_has_field(table->view, field) ||
            table->widths[field] > 0)
                return;

        int width = wanted_width(table, field, first, end);
        if (field == FIELD_NAME)
                width = MIN(width, MAX(table->room - gap(), 0));
        if (width > 0 && width + gap() <= table->room) {
                table->widths[field] = width;
                table->room -= width + gap();
        }
}

static void lay_out(struct table *table, size_t first, size_t end)
{
        const size_t by_need[] = { VIEW_LISTING(table->view)->sort,
                                   FIELD_CPU,
                                   FIELD_NAME,
                                   FIELD_PROCESS,
                                   FIELD_TID,
                                   FIELD_STATUS,
                                   FIELD_THREADS,
                                   FIELD_TRAIL,
                                   FIELD_BUSIEST,
                                   FIELD_COLUMNS,
                                   FIELD_SHARE,
                                   FIELD_PID };

        table->room = COLS + gap();
        for (size_t i = 0; i < ELEMENTSOF(by_need); i++)
                offer(table, by_need[i], first, end);
        for (size_t field = FIELD_COLUMNS; field < view_field_count(table->view); field++)
                offer(table, field, first, end);
        offer(table, FIELD_UNIT, first, end);
        if (table->widths[FIELD_TRAIL] > 0)
                table->widths[FIELD_TRAIL] = MIN(table->widths[FIELD_TRAIL] + table->room, TRAIL_LENGTH);
}

static bool aligns_right(size_t field)
{
        return field >= FIELD_COLUMNS || field == FIELD_PID || field == FIELD_TID ||
               (field >= FIELD_THREADS && field <= FIELD_SHARE);
}

static void draw_cell(struct table *table, const struct entry *entry, size_t field, int y, int x,
                      enum look look)
{
        int width = table->widths[field];

        if (field == FIELD_TRAIL) {
                paint_sparkline(y, x, look == LOOK_PLAIN ? LOOK_TRAIL : look,
                                entry->trail + TRAIL_LENGTH - width, width, TRAIL_SCALE_MIN);
        } else if (field != FIELD_BUSIEST) {
                paint_text(y, x, width, aligns_right(field), look, set_cell(table, entry, field));
        } else if (*busiest_name(table->view, entry)) {
                paint_text(y, x, PERCENT_WIDTH, true, look, set_cell(table, entry, field));
                paint_text(y, x + PERCENT_WIDTH + 1, width - PERCENT_WIDTH - 1, false, look,
                           busiest_name(table->view, entry));
        }
}

int table_draw(struct view *view, int y, size_t page)
{
        struct listing *listing = VIEW_LISTING(view);
        _cleanup_(table_done) struct table table = { view,
                                                     .widths = calloc(view_field_count(view), sizeof(int)) };
        if (!table.widths)
                return -ENOMEM;

        listing->scroll = MIN(MIN(listing->scroll, listing->cursor), view->n_rows - MIN(page, view->n_rows));
        listing->scroll = MAX(listing->scroll + page, listing->cursor + 1) - page;
        size_t first = listing->scroll, end = MIN(first + page, view->n_rows);
        int top = y + TABLE_HEAD_LINES, x = 0;

        lay_out(&table, first, end);
        if (view->n_rows > 0)
                paint_text(top + (int) (listing->cursor - first), 0, COLS, false, LOOK_CURSOR, "");
        for (size_t field = 0; field < view_field_count(view); field++) {
                int width = table.widths[field];
                if (width == 0)
                        continue;

                enum look look = field == listing->sort ? LOOK_SORTED : LOOK_HEAD;
                set_title(&table, field);
                if (table.upper.length > 0)
                        paint_text(y, x, width, aligns_right(field), look, table.upper.data);
                paint_text(y + 1, x, width, aligns_right(field), look, buffer_text(&table.text));
                for (size_t i = first; i < end; i++)
                        draw_cell(&table, view->rows[i], field, top + (int) (i - first), x,
                                  i == listing->cursor ? LOOK_CURSOR : LOOK_PLAIN);
                x += width + gap();
        }
        return table.text.failed || table.upper.failed ? -ENOMEM : 0;
}
