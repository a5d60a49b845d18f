/* diff: two ranges of history side by side, with counts as rates. */

#include "daemon/server/handlers.h"
#include "daemon/server/narrowing.h"
#include "daemon/server/walk.h"
#include "metric/option.h"
#include "sheet/value.h"

enum side {
        BEFORE,
        AFTER,
        SIDES,
};

struct pair {
        struct step_row rows[SIDES]; /* both have the labels */
        double change;               /* its size, in the column that orders the sheet */
};

struct diff {
        struct walk walk;
        struct layout layout;
        struct steps *other; /* the side that is not being walked */
        const struct step *steps[SIDES];
        const struct plan *plan;
        struct tally *nothing;
        struct choice choice;
        struct measure *measures, order;
        size_t n_measures;
        struct pair *pairs;
        size_t n_pairs;
};

static void diff_done(struct walk *walk)
{
        struct diff *diff = (struct diff *) walk;

        free(diff->pairs);
        free(diff->measures);
        choice_done(&diff->choice);
        tally_free(diff->nothing);
        steps_free(diff->other);
}

/* Ranges differ in length, so what grows with time is compared per second. */
static struct measure as_rate(struct measure measure)
{
        if (measure.kind == MEASURE_SUM &&
            !(measure.options & (OPTION_BIT(OPTION_RATE) | OPTION_BIT(OPTION_UTILIZATION)))) {
                bool is_time = measure.column.unit == UNIT_NANOSECONDS;
                measure.options |= OPTION_BIT(OPTION_RATE);
                measure.column.unit = is_time ? UNIT_NANOSECONDS_PER_SECOND : UNIT_PER_SECOND;
        }
        return measure;
}

static int choose_measures(struct diff *diff, const struct request *request, struct error *error)
{
        const struct choice *choice = &diff->choice;
        const char *sort = request->values[OPTION_SORT];
        struct measure measure;

        int r = choice_from_request(request, diff->plan, &diff->choice, error)
                        ?: sort ? plan_query(diff->plan, sort, &measure, error)
                                : 0;
        if (r < 0)
                return r;

        diff->n_measures = MAX(choice_column_count(choice, diff->plan) - 1, 1);
        diff->measures = calloc(diff->n_measures, sizeof(*diff->measures));
        if (!diff->measures)
                return error_memory(error);
        for (size_t i = 0; i < diff->n_measures; i++)
                diff->measures[i] =
                        as_rate(choice->count > 0 ? choice->measures[i] : *plan_column(diff->plan, i));
        diff->order = sort ? as_rate(measure) : diff->measures[0];
        return 0;
}

/* Before, after and the change. Returns the status that they add. */
static uint32_t compare(const struct pair *pair, const struct measure *measure, struct cell *cells)
{
        uint32_t status = 0;

        for (enum side side = BEFORE; side < SIDES; side++)
                status |= tally_fill_one(pair->rows[side].tally, &pair->rows[side].extent, measure,
                                         &cells[side]);
        cells[SIDES] = cell_has_value(&cells[BEFORE]) && cell_has_value(&cells[AFTER])
                               ? cell_real(cell_number(&cells[AFTER]) - cell_number(&cells[BEFORE]))
                               : (struct cell){ .kind = CELL_NA };
        return status;
}

/* A pool that one side lacks did nothing there. */
static void add_pair(struct diff *diff, const struct step_row *before, const struct step_row *after)
{
        const struct step_row *rows[SIDES] = { before, after };
        struct pair *pair = &diff->pairs[diff->n_pairs++];
        struct cell cells[SIDES + 1];

        for (enum side side = BEFORE; side < SIDES; side++) {
                pair->rows[side] = *(rows[side] ?: rows[!side]);
                if (!rows[side]) {
                        pair->rows[side].tally = diff->nothing;
                        pair->rows[side].extent =
                                (struct extent){ .time = diff->steps[side]->total.extent.time };
                }
        }
        compare(pair, &diff->order, cells);
        pair->change = cell_has_value(&cells[SIDES]) ? fabs(cells[SIDES].real) : -1;
}

static struct step_row *sorted_pools(const struct step *step)
{
        struct step_row *rows = calloc(step->n_pools + 1, sizeof(*rows));

        if (rows && step->n_pools > 0)
                qsort(memcpy(rows, step->pools, step->n_pools * sizeof(*rows)), step->n_pools, sizeof(*rows),
                      step_row_compare);
        return rows;
}

static int by_change(const void *left, const void *right)
{
        const struct pair *a = left, *b = right;

        if (a->change < b->change || a->change > b->change)
                return a->change < b->change ? 1 : -1;
        return step_row_compare(a->rows, b->rows);
}

static int pair_up(struct diff *diff)
{
        size_t n_before = diff->steps[BEFORE]->n_pools, n_after = diff->steps[AFTER]->n_pools;
        _cleanup_free_ struct step_row *before = sorted_pools(diff->steps[BEFORE]),
                                       *after = sorted_pools(diff->steps[AFTER]);

        diff->pairs = calloc(n_before + n_after + 1, sizeof(*diff->pairs));
        if (!before || !after || !diff->pairs)
                return -ENOMEM;

        if (diff->layout.view == VIEW_TOTAL)
                add_pair(diff, &diff->steps[BEFORE]->total, &diff->steps[AFTER]->total);
        for (size_t i = 0, k = 0; i < n_before || k < n_after;) {
                int order = i == n_before ? 1 : k == n_after ? -1 : step_row_compare(&before[i], &after[k]);
                add_pair(diff, order <= 0 ? &before[i] : NULL, order >= 0 ? &after[k] : NULL);
                i += order <= 0;
                k += order >= 0;
        }
        qsort(diff->pairs, diff->n_pairs, sizeof(*diff->pairs), by_change);
        return 0;
}

static int add_columns(const struct diff *diff, struct sheet *table)
{
        static const char *const suffixes[] = { "before", "after", "change" };
        _cleanup_(buffer_done) struct buffer name = { 0 };

        for (size_t i = 0; i < diff->n_measures; i++)
                for (size_t k = 0; k < ELEMENTSOF(suffixes); k++) {
                        struct column column = diff->measures[i].column;
                        buffer_clear(&name);
                        buffer_printf(&name, "%s.%s", column.name, suffixes[k]);
                        column.name = name.data;
                        column.kind = COLUMN_GAUGE;
                        column.id = COLUMN_NO_ID;
                        if (name.failed || sheet_add_column(table, &column) < 0)
                                return -ENOMEM;
                }
        return sheet_add_column(table, &(struct column) TABLE_COLUMN("status", COLUMN_STATUS));
}

static int add_row(const struct diff *diff, const struct pair *pair, struct sheet *table)
{
        uint32_t status = diff->steps[BEFORE]->status | diff->steps[AFTER]->status;
        struct cell *cell = sheet_add_row(table);
        if (!cell)
                return -ENOMEM;

        *cell++ = cell_text(watch_info(steps_watch(diff->walk.steps))->spec.name);
        if (diff->layout.view == VIEW_POOL) {
                *cell++ = cell_text(pair->rows->unit);
                *cell++ = cell_text(pair->rows->process);
                *cell++ = cell_text(pair->rows->pool);
        }
        for (size_t i = 0; i < diff->n_measures; i++, cell += SIDES + 1)
                status |= compare(pair, &diff->measures[i], cell);
        *cell = cell_count(status);
        return 0;
}

static int send_diff(struct diff *diff, struct call *call, struct error *error)
{
        static const struct column labels[] = {
                TABLE_COLUMN("watch", COLUMN_TEXT),
                TABLE_COLUMN("unit", COLUMN_TEXT),
                TABLE_COLUMN("process", COLUMN_TEXT),
                TABLE_COLUMN("pool", COLUMN_TEXT),
        };
        _cleanup_(sheet_freep) struct sheet *table =
                table_new(labels, diff->layout.view == VIEW_POOL ? ELEMENTSOF(labels) : 1);

        if (!table || add_columns(diff, table) < 0 || pair_up(diff) < 0)
                return error_memory(error);
        for (size_t i = 0; i < MIN(diff->n_pairs, diff->layout.limit); i++)
                if (add_row(diff, &diff->pairs[i], table) < 0)
                        return error_memory(error);
        return send_table(call, table, &diff->layout, error);
}

static int take(struct walk *walk, struct call *call, const struct step *step, _unused_ struct buffer *text,
                struct error *error)
{
        struct diff *diff = (struct diff *) walk;

        int r = step_check_observed(walk->steps, step, error);
        if (r < 0)
                return r;

        diff->steps[walk->pass++] = step;
        if (walk->pass == SIDES)
                return send_diff(diff, call, error);

        struct steps *walked = TAKE(walk->steps, diff->other);
        diff->other = walked;
        return STREAM_MORE;
}

static int open_side(struct call *call, const struct request *request, enum option_id option, int64_t now,
                     const struct layout *layout, struct steps **ret, struct error *error)
{
        struct steps_query query = { .step = STEP_WHOLE, .by_pool = layout->view == VIEW_POOL };

        /* The second side would repeat them. */
        strings_done(&call->notes);
        int r = period_parse(request->values[option], now, &query.period, error)
                        ?: walk_open_narrowed(call, request, layout, &query, ret, error);
        return r == -EINVAL || r == -ENODATA ? error_prefix(error, r, "--%s", option_table[option].name) : r;
}

int handle_diff(struct call *call, const struct request *request, struct error *error)
{
        if (!request->values[OPTION_BEFORE] || !request->values[OPTION_AFTER]) {
                error_set(error, -EINVAL, "diff needs two ranges of time");
                return error_remedy(error, -EINVAL, "for example: --before 10m..5m --after 5m..now");
        }

        struct diff *diff = walk_begin(call, sizeof(*diff));
        if (!diff)
                return error_memory(error);
        diff->walk.take = take;
        diff->walk.done = diff_done;
        diff->walk.passes = SIDES;
        int r = layout_for_table(request, &diff->layout, error)
                        ?: layout_check_for_history(&diff->layout, error);
        if (r < 0)
                return r;

        int64_t now = wall_second();
        diff->layout.sort = NULL;
        r = open_side(call, request, OPTION_BEFORE, now, &diff->layout, &diff->walk.steps, error)
                    ?: open_side(call, request, OPTION_AFTER, now, &diff->layout, &diff->other, error);
        if (r < 0)
                return r;

        diff->plan = watch_plan(steps_watch(diff->other));
        diff->nothing = tally_new(diff->plan);
        if (!diff->nothing || walk_explain(&diff->walk, call) < 0)
                return error_memory(error);
        return choose_measures(diff, request, error);
}
