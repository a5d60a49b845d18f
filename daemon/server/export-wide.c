/* export --wide: a row for each step, and a column for each pool. A first pass finds the pools. */

#include "daemon/server/export.h"
#include "sheet/value.h"

#define OTHER_POOLS "(other)"

enum {
        POOL_COLUMNS_MAX = 1000, /* spreadsheets have had 1,024 */
        LEADING_COLUMNS = 2,     /* time_utc and watch */
};

struct pool_column {
        struct step_row labels; /* first, for step_row_compare() */
        double weight;
        size_t index;
};

struct wide {
        struct walk walk;
        int64_t step;
        uint64_t limit;
        bool of_threads;
        struct measure measure;

        struct pool_column *pools; /* by their labels */
        size_t n_pools;
        bool has_other;
        struct strings texts;
        struct tally *nothing, *rest;

        struct sheet *sheet;
        struct sheet_stream document;
};

static void wide_done(struct walk *walk)
{
        struct wide *wide = (struct wide *) walk;

        sheet_free(wide->sheet);
        tally_free(wide->nothing);
        tally_free(wide->rest);
        strings_done(&wide->texts);
        free(wide->pools);
}

static struct cell value_of(const struct wide *wide, const struct tally *tally, const struct extent *extent)
{
        struct cell cell = { .kind = CELL_NA };
        struct error ignored;

        if (wide->of_threads)
                return cell_count(extent->threads);
        (void) tally_measure(tally, extent, &wide->measure, &cell, &ignored);
        return cell;
}

static int by_weight(const void *left, const void *right)
{
        const struct pool_column *a = left, *b = right;

        if (a->weight < b->weight || a->weight > b->weight)
                return a->weight < b->weight ? 1 : -1;
        return step_row_compare(a, b);
}

static int keep_text(struct wide *wide, const char **text)
{
        if (strings_add(&wide->texts, *text) < 0)
                return -ENOMEM;
        *text = wide->texts.items[wide->texts.count - 1];
        return 0;
}

static int choose_pools(struct wide *wide, const struct step *whole)
{
        wide->pools = calloc(whole->n_pools + 1, sizeof(*wide->pools));
        if (!wide->pools)
                return -ENOMEM;

        for (const struct step_row *row = whole->pools; row < whole->pools + whole->n_pools; row++) {
                const struct cell value = value_of(wide, row->tally, &row->extent);
                if (*row->process || !streq(row->pool, OTHER_POOLS))
                        wide->pools[wide->n_pools++] = (struct pool_column){
                                *row, cell_has_value(&value) ? cell_number(&value) : -INFINITY, 0
                        };
        }
        qsort(wide->pools, wide->n_pools, sizeof(*wide->pools), by_weight);
        wide->n_pools = MIN(wide->n_pools, wide->limit);
        wide->has_other = wide->n_pools < whole->n_pools;

        for (size_t i = 0; i < wide->n_pools; i++) {
                struct step_row *labels = &wide->pools[i].labels;
                wide->pools[i].index = i;
                if (keep_text(wide, &labels->unit) < 0 || keep_text(wide, &labels->process) < 0 ||
                    keep_text(wide, &labels->pool) < 0)
                        return -ENOMEM;
        }
        return 0;
}

/* POOL, PROCESS/POOL or UNIT/PROCESS/POOL: the shortest that no other column could have. */
static void name_pool(const struct wide *wide, const struct step_row *pool, struct buffer *name)
{
        static const char *const taken[] = { "time_utc", "watch", "time", "status", OTHER_POOLS, "" };
        bool with_process = false, with_unit = false;

        for (size_t i = 0; i < ELEMENTSOF(taken); i++)
                with_process |= streq(pool->pool, taken[i]);
        for (size_t i = 0; i < wide->n_pools; i++) {
                const struct step_row *other = &wide->pools[i].labels;
                if (other != pool && streq(other->pool, pool->pool)) {
                        with_process = true;
                        with_unit |= streq(other->process, pool->process);
                }
        }
        buffer_clear(name);
        if (with_unit && *pool->unit)
                buffer_printf(name, "%s/", pool->unit);
        if (with_process)
                buffer_printf(name, "%s/", pool->process);
        buffer_puts(name, pool->pool);
}

static int add_columns(struct wide *wide)
{
        const struct watch *watch = steps_watch(wide->walk.steps);
        const struct plan *plan = watch_plan(watch);
        const struct column leading[LEADING_COLUMNS] = {
                TABLE_COLUMN("time_utc", COLUMN_TIMESTAMP),
                { "watch", COLUMN_TEXT, .id = COLUMN_NO_ID,
                  .width = (uint16_t) strlen(watch_info(watch)->spec.name) },
        };
        _cleanup_(buffer_done) struct buffer name = { 0 };
        struct column column = wide->measure.column;

        wide->sheet = table_new(leading, LEADING_COLUMNS);
        column.id = COLUMN_NO_ID;
        for (size_t i = 0; wide->sheet && i < wide->n_pools + wide->has_other; i++) {
                if (i < wide->n_pools)
                        name_pool(wide, &wide->pools[i].labels, &name);
                column.name = i < wide->n_pools ? name.data : OTHER_POOLS;
                if (name.failed || sheet_add_column(wide->sheet, &column) < 0)
                        return -ENOMEM;
        }
        if (!wide->sheet)
                return -ENOMEM;
        return sheet_add_column(wide->sheet, &plan_column(plan, plan_column_count(plan) - 1)->column)
                       ?: sheet_add_column(wide->sheet,
                                           &(struct column) TABLE_COLUMN("status", COLUMN_STATUS));
}

/* Returns the status that the values add, or -ENOMEM. */
static int fill_values(struct wide *wide, const struct step *step, struct cell *cells)
{
        struct extent rest = { .time = step->total.extent.time };
        const struct cell absent = value_of(wide, wide->nothing, &rest);
        struct error ignored;
        int status = 0;

        tally_clear(wide->rest);
        for (size_t i = 0; i < wide->n_pools; i++)
                cells[i] = absent;
        for (const struct step_row *row = step->pools; row < step->pools + step->n_pools; row++) {
                const struct pool_column *pool =
                        bsearch(row, wide->pools, wide->n_pools, sizeof(*wide->pools), step_row_compare);
                if (wide->measure.source != NO_SOURCE &&
                    tally_check_source(row->tally, wide->measure.source, &ignored) < 0)
                        status |= STATUS_NA;
                if (pool) {
                        cells[pool->index] = value_of(wide, row->tally, &row->extent);
                        continue;
                }
                rest.threads += row->extent.threads;
                rest.lifetime += row->extent.lifetime;
                if (tally_merge(wide->rest, row->tally) < 0)
                        return -ENOMEM;
        }
        if (wide->has_other)
                cells[wide->n_pools] = value_of(wide, wide->rest, &rest);
        for (size_t i = 0; i < wide->n_pools + wide->has_other; i++)
                status |= cells[i].share > 0 ? STATUS_SCALED : 0;
        return status;
}

static int add_row(struct wide *wide, const struct step *step)
{
        struct cell *cells = sheet_add_row(wide->sheet);
        int status = !cells ? -ENOMEM : step->observed ? fill_values(wide, step, cells + LEADING_COLUMNS) : 0;
        if (status < 0)
                return status;

        size_t count = sheet_column_count(wide->sheet);
        cells[0] = cell_count((uint64_t) step->start * NSEC_PER_SEC);
        cells[1] = cell_text(watch_info(steps_watch(wide->walk.steps))->spec.name);
        cells[count - 2] = cell_count(step->total.extent.time);
        cells[count - 1] = cell_count(step->status | (uint32_t) status);
        return 0;
}

static int take_row(struct walk *walk, _unused_ struct call *call, const struct step *step,
                    struct buffer *text, struct error *error)
{
        struct wide *wide = (struct wide *) walk;

        sheet_clear_rows(wide->sheet);
        if ((step && add_row(wide, step) < 0) || sheet_stream_add(&wide->document, wide->sheet, text) < 0 ||
            (!step && sheet_stream_end(&wide->document, text) < 0))
                return error_memory(error);
        return step ? STREAM_MORE : STREAM_DONE;
}

static int take_pools(struct walk *walk, _unused_ struct call *call, const struct step *whole,
                      _unused_ struct buffer *text, struct error *error)
{
        struct wide *wide = (struct wide *) walk;

        if (choose_pools(wide, whole) < 0 || add_columns(wide) < 0)
                return error_memory(error);
        qsort(wide->pools, wide->n_pools, sizeof(*wide->pools), step_row_compare);

        steps_rewind(walk->steps, wide->step);
        walk->take = take_row;
        walk->pass++;
        return STREAM_MORE;
}

int export_wide(struct call *call, const struct request *request, const struct layout *layout,
                const struct steps_query *query, struct error *error)
{
        const char *tag = request->values[OPTION_WIDE];
        struct wide *wide = walk_begin(call, sizeof(*wide));
        if (!wide)
                return error_memory(error);

        wide->walk.take = take_pools;
        wide->walk.done = wide_done;
        wide->walk.passes = 2;
        wide->document.style = layout->style;
        wide->limit = MIN(layout->limit, POOL_COLUMNS_MAX);
        wide->of_threads = streq(tag, "threads");
        wide->measure = (struct measure){ .column = TABLE_COLUMN(tag, COLUMN_GAUGE), .source = NO_SOURCE };
        int r = walk_open_narrowed(call, request, layout, query, &wide->walk.steps, error);
        if (r < 0)
                return r;

        struct steps *steps = wide->walk.steps;
        const struct plan *plan = watch_plan(steps_watch(steps));
        r = wide->of_threads ? 0 : plan_query(plan, tag, &wide->measure, error);
        if (r < 0)
                return r;

        wide->step = steps_query(steps)->step;
        steps_rewind(steps, STEP_WHOLE);
        wide->nothing = tally_new(plan);
        wide->rest = tally_new(plan);
        return wide->nothing && wide->rest && walk_explain(&wide->walk, call) == 0 ? 0 : error_memory(error);
}
