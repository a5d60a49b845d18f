/* get, head, result and show, over a range of history. The range is put into a watch of its own, which then
 * answers as a live one does. */

#include "daemon/server/handlers.h"
#include "daemon/server/narrowing.h"
#include "daemon/server/walk.h"

struct past {
        struct walk walk;
        char *column; /* get's event, or what to sort by */
        char *histogram;
        struct sheet_query query; /* get has only its filter */
        struct layout layout;
        enum sheet_part part;
};

static void past_done(struct walk *walk)
{
        struct past *past = (struct past *) walk;

        sheet_query_done(&past->query);
        free(past->column);
        free(past->histogram);
}

static int load_watch(const struct steps *steps, const struct step *step, struct error *error)
{
        struct watch *watch = steps_watch(steps);

        int r = step_check_observed(steps, step, error);
        if (r < 0)
                return r;

        r = watch_load_total(watch, step->total.tally, &step->total.extent, step->status);
        for (const struct step_row *row = step->pools; r >= 0 && row < step->pools + step->n_pools; row++)
                r = watch_load_pool(watch, row->unit, row->process, row->pool, row->tally, &row->extent);
        return r < 0 ? error_memory(error) : 0;
}

static int take_for_get(struct walk *walk, struct call *call, const struct step *step,
                        _unused_ struct buffer *text, struct error *error)
{
        const struct past *past = (struct past *) walk;
        struct cell value;

        int r = load_watch(walk->steps, step, error)
                        ?: watch_get(steps_watch(walk->steps), past->column, &past->query.filter, &value, error)
 ?: note_losses(call, steps_watch(walk->steps), error);
        if (r >= 0 && step->status & STATUS_GAP &&
            call_note(call, "the range has a gap: this is only what was observed") < 0)
                return error_memory(error);
        return send_value(call, r, &value, error);
}

static int take_for_sheet(struct walk *walk, struct call *call, const struct step *step,
                          _unused_ struct buffer *text, struct error *error)
{
        const struct past *past = (struct past *) walk;

        return load_watch(walk->steps, step, error)
                       ?: send_watch(call, steps_watch(walk->steps), &past->query, past->histogram,
                                     &past->layout, past->part, error);
}

static int begin(struct call *call, const char *column, struct past **ret, struct error *error)
{
        struct past *past = *ret = walk_begin(call, sizeof(*past));
        if (!past || (column && !(past->column = strdup(column))))
                return error_memory(error);

        past->walk.done = past_done;
        return 0;
}

static int open_range(struct past *past, struct call *call, const struct request *request, bool by_pool,
                      struct error *error)
{
        struct steps_query query = { .step = STEP_WHOLE, .by_pool = by_pool };

        return period_from_request(request, &query.period, error)
                       ?: walk_open(call, request->operands.items[0], &query, &past->walk.steps, error);
}

int get_from_history(struct call *call, const struct request *request, struct error *error)
{
        if (request->values[OPTION_ROW_TID]) {
                error_set(error, -EINVAL, "history holds pools, not single threads");
                return error_remedy(error, -EINVAL,
                                    "use --pool in place of --tid, or leave out --since and --until");
        }

        struct past *past;
        int r = begin(call, request->operands.items[1], &past, error)
                        ?: row_filter_from_request(call, request, &past->query.filter, error);
        if (r < 0)
                return r;

        past->walk.take = take_for_get;
        r = open_range(past, call, request, row_filter_names_any(&past->query.filter), error);
        return r < 0 ? send_value(call, r, NULL, error) : 0;
}

int sheet_from_history(struct call *call, const struct request *request, enum sheet_part part,
                       struct error *error)
{
        struct past *past;
        int r = begin(call, request->values[OPTION_SORT], &past, error)
                        ?: layout_from_request(request, &past->layout, error)
                        ?: layout_check_for_history(&past->layout, error)
 ?: sheet_filter_from_request(call, request, &past->layout, &past->query.filter, error);
        if (r < 0)
                return r;

        if (request->values[OPTION_HISTOGRAM] &&
            !(past->histogram = strdup(request->values[OPTION_HISTOGRAM])))
                return error_memory(error);
        past->layout.sort = past->column;
        past->part = part;
        past->query.view = past->layout.view;
        past->query.head_only = part == SHEET_HEAD;
        past->walk.take = take_for_sheet;
        return open_range(past, call, request, past->layout.view == VIEW_POOL && part != SHEET_HEAD, error)
                       ?: choice_from_request(request, watch_plan(steps_watch(past->walk.steps)),
                                              &past->query.choice, error);
}
