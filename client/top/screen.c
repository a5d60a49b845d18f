/* The lines above and below the table, and the help. */
#include "client/top/screen.h"

#include <curses.h>
#include <math.h>

#include "base/cleanup.h"
#include "client/top/paint.h"
#include "client/top/table.h"
#include "sheet/value.h"

enum {
        HEAD_LINES = 2
};

#define KEYS "<> sort  / filter  Enter threads  w watch  Space pause  ? help  q quit"
#define KEYS_OPENED "<> sort  / filter  Esc pools  w watch  Space pause  ? help  q quit"

static const char *const help[] = {
        "Up Down j k      move; also PgUp, PgDn, Home and End",
        "Left Right < >   sort by another column, and bring it into sight",
        "r                reverse the order",
        "/                filter by part of a name, or by a glob",
        "Enter            open a pool's threads",
        "Esc              clear the filter, or go back to the pools",
        "w W              the next or the previous watch",
        "Space p          pause; sorting and opening still work",
        "q                quit",
        "",
        "CPU%             of one CPU, in the last step",
        "share            of the CPU time of all that is selected, or of the open pool",
        "history          CPU%, a bar for each step, scaled to the highest",
        "threads, thr     the most alive at once",
        "NA               not counted",
};

size_t screen_page(const struct view *view)
{
        return (size_t) MAX(LINES - HEAD_LINES - TABLE_HEAD_LINES - 1 - (view->notes.count > 0), 1);
}

static void draw_line(int y, enum look look, const char *text)
{
        paint_text(y, 0, COLS, false, look, text);
}

static void draw_help(const struct view *view)
{
        int y = 0;

        draw_line(y++, LOOK_TITLE, "Keys and columns. Press any key to go back.");
        for (size_t i = 0; i < ELEMENTSOF(help); i++)
                draw_line(++y, LOOK_PLAIN, help[i]);
        y++;
        for (size_t i = 0; i < view->notes.count; i++)
                draw_line(++y, LOOK_WARNING, view->notes.items[i]);
}

static void draw_title(const struct view *view, struct buffer *text)
{
        const struct step *step = view->step;
        char clock[sizeof("00:00:00")];
        struct tm local;

        buffer_printf(text, "perfctl top%s%s%s", *step->watch ? ", watch " : "", step->watch,
                      step->is_private ? ", private daemon" : "");
        int x = paint_text(0, 0, COLS, false, LOOK_TITLE, buffer_text(text));

        buffer_clear(text);
        buffer_puts(text, view->paused ? "  paused" : view->late ? "  the daemon is not answering" : "");
        if (step->total.status != 0) {
                buffer_puts(text, "  status: ");
                value_add_status(text, step->total.status);
        }
        x += paint_text(0, x, COLS, false, LOOK_WARNING, buffer_text(text));

        if (strftime(clock, sizeof(clock), "%T", localtime_r(&step->arrived, &local)) > 0 &&
            COLS - x >= (int) sizeof(clock))
                paint_text(0, x, COLS, true, LOOK_PLAIN, clock);
}

static void add_count(struct buffer *text, size_t count, const char *noun)
{
        value_add_count(text, count, ',');
        buffer_printf(text, " %s%s", noun, count == 1 ? "" : "s");
}

static void add_summary(const struct view *view, struct buffer *text)
{
        const struct entry *whole = view->whole;

        if (view->opened)
                buffer_printf(text, "%s: ", buffer_text(&view->pool_title));
        if (!whole) {
                buffer_puts(text, "no thread is left");
                return;
        }

        add_count(text, (size_t) whole->threads, "thread");
        if (!view->opened) {
                buffer_puts(text, " in ");
                add_count(text, view->step->pools.count, "pool");
        }
        if (isfinite(whole->cpu))
                buffer_printf(text, ", %.1f%% CPU over %.1f s", whole->cpu, view->step->seconds);
        if (view->opened && (double) whole->n_listed < whole->threads)
                buffer_printf(text, "; listing the %zu busiest", whole->n_listed);
}

static void draw_foot(const struct view *view, struct buffer *text)
{
        const char *filter = VIEW_LISTING(view)->filter;

        if (view->notes.count > 0)
                draw_line(LINES - 2, LOOK_WARNING, view->notes.items[0]);
        if (view->typing)
                buffer_printf(text, "filter: %s_", filter);
        else if (*filter)
                buffer_printf(text, "filter: %s  (%zu shown; Esc clears it)", filter, view->n_rows);
        else
                buffer_puts(text, view->opened ? KEYS_OPENED : KEYS);
        draw_line(LINES - 1, view->typing || *filter ? LOOK_WARNING : LOOK_PLAIN, buffer_text(text));
}

int screen_draw(struct view *view)
{
        _cleanup_(buffer_done) struct buffer title = { 0 }, summary = { 0 }, foot = { 0 };
        int r = 0;

        erase();
        if (view->helping) {
                draw_help(view);
        } else if (!view->step) {
                draw_line(0, LOOK_TITLE, "perfctl top: counting...");
        } else {
                draw_title(view, &title);
                add_summary(view, &summary);
                draw_line(1, LOOK_PLAIN, buffer_text(&summary));
                r = table_draw(view, HEAD_LINES, screen_page(view));
                draw_foot(view, &foot);
        }
        refresh();
        return title.failed || summary.failed || foot.failed ? -ENOMEM : r;
}
