#include "daemon/watch/samples.h"

#include "daemon/watch/window.h"

void pool_add_label(const char *unit, const char *process, const char *pool, struct buffer *out)
{
        buffer_puts(out, unit);
        if (*unit)
                buffer_putc(out, ' ');
        buffer_puts(out, process);
        if (*process)
                buffer_putc(out, '/');
        buffer_puts(out, pool);
}

static void add_label(const struct rows *rows, enum view view, const struct row *row, struct buffer *out)
{
        if (rows_folded_name(rows, row))
                buffer_puts(out, rows_folded_name(rows, row));
        else if (view == VIEW_POOL)
                pool_add_label(row_label(row, POOL_UNIT), row_label(row, POOL_PROCESS),
                               row_label(row, POOL_NAME), out);
        else if (view == VIEW_THREAD)
                buffer_printf(out, "%s/%s (tid %d)", row_label(row, THREAD_PROCESS),
                              row_label(row, THREAD_NAME), row->ids.tid);
        else if (view == VIEW_PROCESS)
                buffer_printf(out, "%s (pid %d)", row_label(row, 0), row->ids.pid);
        else
                buffer_puts(out, row_label(row, 0));
}

/* The result borrows the label. */
static struct judged_row describe(const struct watch *watch, enum view view, const struct row *row,
                                  struct buffer *label)
{
        buffer_clear(label);
        if (view != VIEW_TOTAL)
                add_label(&watch->views[view], view, row, label);
        return (struct judged_row){
                .label = buffer_text(label),
                .serial = row->ids.serial,
                .tally = row->tally,
                .extent = { watch_time(watch), row->threads, row_lifetime(row, watch->now) },
                .status = watch->status,
        };
}

int watch_judge_window(const struct watch *watch, enum view view, struct judge *judge, struct error *error)
{
        _cleanup_(buffer_done) struct buffer label = { 0 };
        int r = 0;

        for (const struct row *row = NULL; r >= 0 && (row = watch_next_row(watch, view, row));) {
                const struct judged_row judged = describe(watch, view, row, &label);
                r = label.failed ? error_memory(error) : judge_add_row(judge, &judged, error);
        }
        return r;
}

const struct opening *watch_opening(const struct watch *watch)
{
        return &watch->opening;
}

void opening_done(struct opening *opening)
{
        for (size_t i = 0; opening->rows && i < opening->n_rows; i++) {
                free((char *) opening->rows[i].label);
                tally_free((struct tally *) opening->rows[i].tally);
        }
        free(TAKE_PTR(opening->rows));
        opening->n_rows = 0;
}

static bool keep_view(struct watch *watch, enum view view)
{
        _cleanup_(buffer_done) struct buffer label = { 0 };

        for (const struct row *row = NULL; (row = watch_next_row(watch, view, row));) {
                struct judged_row *kept = &watch->opening.rows[watch->opening.n_rows++];
                struct tally *copy = tally_new(watch->plan);

                *kept = describe(watch, view, row, &label);
                kept->label = strdup(kept->label);
                kept->tally = copy;
                if (label.failed || !kept->label || !copy || tally_merge(copy, row->tally) < 0)
                        return false;
        }
        return true;
}

void watch_keep_opening(struct watch *watch, int64_t second)
{
        struct opening *opening = &watch->opening;
        size_t count = 1;

        if (!opening->restarted || opening->second > 0)
                return;
        for (const struct row *row = NULL; (row = watch_next_row(watch, VIEW_POOL, row));)
                count++;

        opening->second = second;
        opening->rows = calloc(count, sizeof(*opening->rows));
        if (!opening->rows || !keep_view(watch, VIEW_TOTAL) || !keep_view(watch, VIEW_POOL))
                opening_done(opening);
}
