/* A watch's rows as a sheet. */
#include "base/cleanup.h"
#include "base/suggest.h"
#include "daemon/watch/filter.h"
#include "daemon/watch/window.h"

enum field {
        FIELD_PID = -1,
        FIELD_TID = -2,
};

static const struct view_columns {
        const char *name;
        size_t count;
        struct view_column {
                const char *name;
                int field; /* a label's index, or enum field */
        } columns[4];
} views[VIEW_COUNT] = {
        [VIEW_TOTAL] = { "total", 0, { { 0 } } },
        [VIEW_POOL] = { "pool",
                        3,
                        { { "unit", POOL_UNIT }, { "process", POOL_PROCESS }, { "pool", POOL_NAME } } },
        [VIEW_PROCESS] = { "process", 2, { { "pid", FIELD_PID }, { "process", 0 } } },
        [VIEW_CGROUP] = { "cgroup", 1, { { "cgroup", 0 } } },
        [VIEW_THREAD] = { "thread",
                          4,
                          { { "pid", FIELD_PID },
                            { "tid", FIELD_TID },
                            { "process", THREAD_PROCESS },
                            { "thread", THREAD_NAME } } },
};

int view_from_name(const char *name, enum view *ret, struct error *error)
{
        struct suggestion suggestion = { .typed = name };

        for (enum view view = 0; view < VIEW_COUNT; view++) {
                if (streq(name, views[view].name)) {
                        *ret = view;
                        return 0;
                }
                suggest_consider(&suggestion, views[view].name);
        }
        error_set(error, -EINVAL, "cannot group by '%.64s'", name);
        error_remedy(error, -EINVAL, "--by takes total, pool, process, cgroup or thread");
        return suggest_remedy(&suggestion, error, -EINVAL);
}

static int add_column(struct sheet *sheet, const char *name, enum column_kind kind, size_t width)
{
        return sheet_add_column(
                sheet, &(struct column){
                               .name = name, .kind = kind, .id = COLUMN_NO_ID, .width = (uint16_t) width });
}

static int add_columns(const struct watch *watch, const struct sheet_query *query, struct sheet *sheet)
{
        const struct view_columns *view = &views[query->view];

        int r = query->step ? add_column(sheet, "time_utc", COLUMN_TIMESTAMP, 0) : 0;
        r = r ?: add_column(sheet, "watch", COLUMN_TEXT, strlen(watch->info.spec.name));
        for (size_t i = 0; i < view->count; i++)
                r = r
                            ?: add_column(sheet, view->columns[i].name,
                                          view->columns[i].field < 0 ? COLUMN_ID : COLUMN_TEXT, 0);
        return r ?: add_column(sheet, "threads", COLUMN_THREADS, 0)
                 ?: choice_add_columns(&query->choice, watch->plan, sheet)
                 ?: sheet_add_status(sheet);
}

static struct cell label_cell(const struct rows *rows, const struct row *row, int field, bool last)
{
        if (field < 0) {
                int32_t id = field == FIELD_PID ? row->ids.pid : row->ids.tid;
                return id > 0 ? cell_count((uint32_t) id) : (struct cell){ .kind = CELL_BLANK };
        }
        const char *folded = rows_folded_name(rows, row);
        return cell_text(!folded ? row_label(row, (size_t) field) : last ? folded : "");
}

int watch_note_reasons(const struct watch *watch, struct strings *notes)
{
        return tally_note_reasons(watch->views[VIEW_TOTAL].other->tally, notes);
}

/* Returns the row's status. */
static int add_row(const struct watch *watch, const struct sheet_query *query, const struct row *row,
                   struct sheet *sheet)
{
        const struct view_columns *view = &views[query->view];
        const struct extent extent = {
                .time = watch_time(watch),
                .threads = query->step ? row->peak : row->threads,
                .lifetime = row_lifetime(row, watch->now),
        };
        struct cell *cell = sheet_add_row(sheet);
        if (!cell)
                return -ENOMEM;

        if (query->step)
                *cell++ = cell_count(query->step_start_utc);
        *cell++ = cell_text(watch->info.spec.name);
        for (size_t i = 0; i < view->count; i++)
                *cell++ = label_cell(&watch->views[query->view], row, view->columns[i].field,
                                     i == view->count - 1);
        *cell++ = cell_count(extent.threads);

        uint32_t status = watch->status | choice_fill(&query->choice, row->tally, &extent, cell);
        cell[choice_column_count(&query->choice, watch->plan)] = cell_count(status);
        return (int) status;
}

static int add_rows(const struct watch *watch, const struct sheet_query *query, struct sheet *sheet,
                    struct strings *notes)
{
        const struct rows *rows = &watch->views[query->view];
        const struct row *total = watch->views[VIEW_TOTAL].other;

        int r = tally_note_reasons(total->tally, notes);
        if (r < 0 || query->view == VIEW_TOTAL)
                return r ?: add_row(watch, query, total, sheet);

        /* Where the total has a reason, every row repeats it. Where it has none, a few rows may have one. */
        bool explained = notes->count > 0;
        for (const struct row *row = NULL; r >= 0 && (row = rows_next(rows, row));) {
                if ((row == rows->exited && query->without_exited) ||
                    !row_filter_passes_row(&query->filter, watch, query->view, row))
                        continue;
                r = add_row(watch, query, row, sheet);
                if (r > 0 && (r & STATUS_NA) && !TAKE(explained, true))
                        r = tally_note_reasons(row->tally, notes);
        }
        return r;
}

int watch_sheet(struct watch *watch, const struct sheet_query *query, struct sheet **ret,
                struct strings *notes, struct error *error)
{
        _cleanup_(sheet_freep) struct sheet *sheet = sheet_new();
        if (!sheet || add_columns(watch, query, sheet) < 0 ||
            (!query->head_only && add_rows(watch, query, sheet, notes) < 0))
                return error_memory(error);

        *ret = TAKE_PTR(sheet);
        return 0;
}
