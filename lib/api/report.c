/* The regions' results: one value, or the whole sheet. */
#include <utlist.h>

#include "api/recorder.h"
#include "base/suggest.h"

enum {
        LEADING_COLUMNS = 4
};

/* The first LEADING_COLUMNS come before the events, and the percentiles after them. */
static const struct own_column {
        const char *name;
        enum column_kind kind;
        enum unit unit;
        uint32_t percent;
} own_columns[] = {
        { "region", COLUMN_TEXT, UNIT_NONE, 0 },
        { "tid", COLUMN_ID, UNIT_NONE, 0 },
        { "thread", COLUMN_TEXT, UNIT_NONE, 0 },
        { "calls", COLUMN_TOTAL, UNIT_COUNT, 0 },
        { "time.p50", COLUMN_GAUGE, UNIT_NANOSECONDS, 50 },
        { "time.p90", COLUMN_GAUGE, UNIT_NANOSECONDS, 90 },
        { "time.p99", COLUMN_GAUGE, UNIT_NANOSECONDS, 99 },
        { "time.max", COLUMN_GAUGE, UNIT_NANOSECONDS, 100 },
};

static const struct own_column *find_own_column(const char *name)
{
        for (size_t i = 0; i < ELEMENTSOF(own_columns); i++)
                if (streq(own_columns[i].name, name))
                        return &own_columns[i];
        return NULL;
}

const char *regions_find_taken_tag(const struct plan *plan)
{
        for (size_t i = 0; i < plan_column_count(plan); i++)
                if (find_own_column(plan_column(plan, i)->column.name))
                        return plan_column(plan, i)->column.name;
        return NULL;
}

static int check_ledger(const struct threadperf *tp, struct error *error)
{
        if (tp->taken_tag) {
                error_set(error, -EINVAL, "the tag '%s' is taken by a column of the regions", tp->taken_tag);
                return error_remedy(error, -EINVAL, "give the event another tag");
        }
        return tp->ledger.lost
                       ? error_set(error, -ENOMEM, "memory ran out as a thread exited: its calls are lost")
                       : 0;
}

static int add_accounts(const struct threadperf *tp, const struct region *region, pid_t tid,
                        struct totals *totals)
{
        bool all = tid == THREADPERF_ALL_THREADS, own = tid == THREADPERF_CALLING_THREAD;
        const struct account *account =
                all ? region->accounts : region_find_account(region, own ? gettid() : tid);
        int r = all ? totals_merge(totals, &region->folded) : 0;

        for (; r >= 0 && account; account = all ? account->next : account->earlier)
                /* An exited thread may have had the caller's id. */
                if (!own || account->running)
                        r = ledger_add_account(&tp->ledger, &tp->layout, account, totals);
        return r;
}

static int sum_region(const struct threadperf *tp, const char *name, pid_t tid, struct totals *totals,
                      struct error *error)
{
        const struct ledger *ledger = &tp->ledger;
        const struct region *region;

        HASH_FIND(hh, ledger->regions, name, strlen(name), region);
        if (!region) {
                struct suggestion suggestion = { .typed = name };
                for (region = ledger->regions; region; region = region->hh.next)
                        suggest_consider(&suggestion, region->name);
                error_set(error, -ENODATA, "no thread has begun the region '%s'", name);
                return suggest_remedy(&suggestion, error, -ENODATA);
        }

        if (add_accounts(tp, region, tid, totals) < 0)
                return error_memory(error);
        if (totals->calls > 0)
                return 0;
        return error_set(error, -ENODATA, "no finished call of the region '%s' is on record%s", name,
                         tid == THREADPERF_ALL_THREADS ? "" : " for that thread");
}

static int get_locked(const struct threadperf *tp, const char *region, pid_t tid, const char *query,
                      struct cell *ret, struct error *error)
{
        const struct own_column *own = find_own_column(query);
        _cleanup_(totals_done) struct totals totals = { .without_durations = !own || !own->percent };
        struct measure measure = {};

        int r = check_ledger(tp, error);
        if (r >= 0 && (!own || own->unit == UNIT_NONE))
                r = plan_query(tp->ledger.plan, query, &measure, error);
        if (r >= 0)
                r = sum_region(tp, region, tid, &totals, error);
        if (r < 0)
                return r;

        const struct extent extent = totals_extent(&totals);
        if (own)
                *ret = cell_count(own->percent ? histogram_percentile(totals.durations, own->percent)
                                               : totals.calls);
        else if (measure.kind == MEASURE_TIME)
                *ret = cell_count(totals.time);
        else
                return tally_measure(totals.tally, &extent, &measure, ret, error);
        return 0;
}

static int get(const char *function, struct threadperf *tp, const char *region, pid_t tid, const char *query,
               struct destination destination)
{
        struct cell cell = {};

        if (!tp || !region || !query || (!destination.count && !destination.real))
                return refuse_null(function);

        library_lock();
        int r = get_locked(tp, region, tid, query, &cell, last_error());
        library_unlock();
        return r < 0 ? r : deliver_cell(&cell, query, destination);
}

int threadperf_region_result_by_id(struct threadperf *tp, const char *region, pid_t tid, int id,
                                   uint64_t *value)
{
        const struct id_text query = id_text(id);
        return get(__func__, tp, region, tid, query.text, (struct destination){ .count = value });
}

int threadperf_region_result_by_name(struct threadperf *tp, const char *region, pid_t tid, const char *tag,
                                     uint64_t *value)
{
        return get(__func__, tp, region, tid, tag, (struct destination){ .count = value });
}

int threadperf_region_double_by_id(struct threadperf *tp, const char *region, pid_t tid, int id,
                                   double *value)
{
        const struct id_text query = id_text(id);
        return get(__func__, tp, region, tid, query.text, (struct destination){ .real = value });
}

int threadperf_region_double_by_name(struct threadperf *tp, const char *region, pid_t tid, const char *tag,
                                     double *value)
{
        return get(__func__, tp, region, tid, tag, (struct destination){ .real = value });
}

static int add_columns(const struct plan *plan, struct sheet *sheet)
{
        for (size_t i = 0; i < ELEMENTSOF(own_columns); i++) {
                const struct own_column *own = &own_columns[i];
                const struct column column = {
                        .name = own->name, .kind = own->kind, .unit = own->unit, .id = COLUMN_NO_ID
                };
                if ((i == LEADING_COLUMNS && plan_add_columns(plan, sheet) < 0) ||
                    sheet_add_column(sheet, &column) < 0)
                        return -ENOMEM;
        }
        return sheet_add_status(sheet);
}

/* With no account, the row of the threads that were folded. */
static int add_row(struct sheet *sheet, const struct region *region, const struct account *account,
                   const struct totals *totals)
{
        if (totals->calls == 0)
                return 0;

        const char *thread = account ? sheet_keep(sheet, account->thread) : "(exited)";
        struct cell *cell = sheet_add_row(sheet);
        if (!thread || !cell)
                return -ENOMEM;

        *cell++ = cell_text(region->name);
        *cell++ = account ? cell_count((wide_t) account->tid) : (struct cell){ .kind = CELL_BLANK };
        *cell++ = cell_text(thread);
        *cell++ = cell_count(totals->calls);

        const struct extent extent = totals_extent(totals);
        uint32_t status = tally_fill(totals->tally, &extent, cell);
        cell += plan_column_count(tally_plan(totals->tally));
        cell[-1] = cell_count(totals->time);

        for (size_t i = LEADING_COLUMNS; i < ELEMENTSOF(own_columns); i++)
                *cell++ = cell_count(histogram_percentile(totals->durations, own_columns[i].percent));
        *cell = cell_count(status);
        return 0;
}

static int fill_sheet(const struct threadperf *tp, struct sheet *sheet, struct error *error)
{
        const struct ledger *ledger = &tp->ledger;

        int r = check_ledger(tp, error);
        if (r < 0)
                return r;
        if (add_columns(ledger->plan, sheet) < 0)
                return error_memory(error);

        for (const struct region *region = ledger->regions; region; region = region->hh.next) {
                const struct account *account;
                DL_FOREACH(region->accounts, account) {
                        _cleanup_(totals_done) struct totals totals = {};
                        if (ledger_add_account(ledger, &tp->layout, account, &totals) < 0 ||
                            add_row(sheet, region, account, &totals) < 0)
                                return error_memory(error);
                }
                if (add_row(sheet, region, NULL, &region->folded) < 0)
                        return error_memory(error);
        }
        return 0;
}

static int print(const char *function, struct threadperf *tp, enum format format, char *buffer, size_t size)
{
        if (!tp || (!buffer && size > 0))
                return refuse_null(function);

        _cleanup_(sheet_freep) struct sheet *sheet = sheet_new();
        if (!sheet)
                return error_memory(last_error());

        library_lock();
        int r = fill_sheet(tp, sheet, last_error());
        library_unlock();
        return r < 0 ? r : deliver_sheet(sheet, format, SHEET_WHOLE, buffer, size);
}

int threadperf_regions_printf(struct threadperf *tp, char *buffer, size_t size)
{
        return print(__func__, tp, FORMAT_PRINTF, buffer, size);
}

int threadperf_regions_csv(struct threadperf *tp, char *buffer, size_t size)
{
        return print(__func__, tp, FORMAT_CSV, buffer, size);
}
