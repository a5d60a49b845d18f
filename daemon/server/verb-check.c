/* check: on a range of history, on the window, or on steps that are still to come. */

#include "daemon/server/checker.h"
#include "daemon/server/handlers.h"
#include "daemon/server/selection.h"
#include "daemon/server/walk.h"
#include "daemon/watch/samples.h"

enum {
        SECONDS_IN_A_MINUTE = 60
};

struct check_walk {
        struct walk walk;
        struct checker checker;
        uint64_t time_due; /* of a window: how much of it the steps have yet to account for */
};

static void check_walk_done(struct walk *walk)
{
        checker_done(&((struct check_walk *) walk)->checker);
}

/* Steps have expired or were never saved, and what is left must not pass for the window. */
static int take_lost_part(struct checker *checker, struct call *call, struct error *error)
{
        static const struct step gap = { .status = STATUS_GAP, .total = { "", "", "" } };

        if (call_note(call, "the history lacks part of the window; --since judges a range of it") < 0)
                return error_memory(error);
        return checker_take_step(checker, &gap, error);
}

static int take(struct walk *walk, struct call *call, const struct step *step, struct buffer *text,
                struct error *error)
{
        struct check_walk *check = (struct check_walk *) walk;
        struct checker *checker = &check->checker;

        if (!step)
                return (check->time_due > 0 ? take_lost_part(checker, call, error) : 0)
                               ?: checker_report(checker, call, text, error) ?: STREAM_DONE;

        /* A gap speaks for itself. */
        check->time_due -=
                step->status & STATUS_GAP ? check->time_due : MIN(check->time_due, step->total.extent.time);
        return checker_take_step(checker, step, error) ?: STREAM_MORE;
}

static int report_now(const struct checker *checker, struct call *call, struct error *error)
{
        return checker_report(checker, call, call_text(call), error) ?: call_send(call, error);
}

/* The walk takes the checker over. */
static int begin_walk(struct checker *checker, struct call *call, struct steps **steps, uint64_t time_due,
                      struct error *error)
{
        int r = judge_bind(checker->judge, watch_plan(steps_watch(*steps)), error);
        if (r < 0)
                return r;

        struct check_walk *check = walk_begin(call, sizeof(*check));
        if (!check)
                return error_memory(error);
        check->walk.steps = TAKE_PTR(*steps);
        check->walk.take = take;
        check->walk.done = check_walk_done;
        check->time_due = time_due;
        check->checker = TAKE(*checker, (struct checker){ 0 });
        return 0;
}

DEFINE_CLEANUP(struct steps *, steps_free)

static int read_query(const struct checker *checker, const struct request *request, struct steps_query *ret,
                      struct error *error)
{
        ret->by_pool = checker->view == VIEW_POOL;
        return layout_check_for_history(&(struct layout){ .view = checker->view }, error)
                       ?: steps_query_from_request(request, ret, error);
}

/* With nothing in the range there is still a report, in which all is missing. */
static int report_nothing(const struct checker *checker, struct call *call, struct error *error)
{
        if (call_note(call, "%s", error->message) < 0 ||
            (error->remedy[0] && call_note(call, "%s", error->remedy) < 0))
                return error_memory(error);
        return report_now(checker, call, error);
}

static int check_range(struct checker *checker, struct call *call, const struct request *request,
                       uint64_t time_due, struct error *error)
{
        _cleanup_(steps_freep) struct steps *steps = NULL;
        struct steps_query query;

        int r = read_query(checker, request, &query, error)
                        ?: walk_open(call, request->operands.items[0], &query, &steps, error);
        if (r == -ENODATA && !call->server->history)
                error_remedy(error, r, "judge steps as they come, with --for TIME");
        if (r == -ENODATA)
                return report_nothing(checker, call, error);
        return r < 0 ? r : begin_walk(checker, call, &steps, time_due, error);
}

static int take_opening(struct checker *checker, const struct opening *opening, struct error *error)
{
        bool by_pool = checker->view == VIEW_POOL;
        int r = 0;

        judge_begin_step(checker->judge, (uint64_t) opening->second * NSEC_PER_SEC);
        for (size_t i = by_pool; r >= 0 && i < (by_pool ? opening->n_rows : 1); i++)
                r = judge_add_row(checker->judge, &opening->rows[i], error);
        return r;
}

/* A window that does not begin where the watch's history does. */
static int check_later_window(struct checker *checker, struct call *call, const struct request *request,
                              const struct watch *watch, struct error *error)
{
        _cleanup_(steps_freep) struct steps *steps = NULL;
        const struct opening *opening = watch_opening(watch);
        const char *name = request->operands.items[0];
        struct steps_query query;

        int r = read_query(checker, request, &query, error);
        if (r < 0)
                return r;
        query.period.since = opening->second + 1;
        r = walk_open(call, name, &query, &steps, error);

        /* A whole minute would hold work from before the window. */
        bool rolled_up = r >= 0 && steps_query(steps)->period.since < query.period.since;
        if (rolled_up) {
                query.period.since = steps_query(steps)->period.since + SECONDS_IN_A_MINUTE;
                steps_free(TAKE_PTR(steps));
                r = walk_open(call, name, &query, &steps, error);
        }
        bool no_later_step =
                r == -ENODATA && !watch_info(watch)->running && watch_time(watch) <= 2 * NSEC_PER_SEC;
        if (r < 0 && !no_later_step)
                return r == -ENODATA ? report_nothing(checker, call, error) : r;

        if (no_later_step)
                r = checker_take_window(checker, watch, 0, error);
        else if (opening->rows && !rolled_up)
                r = take_opening(checker, opening, error);
        else if (call_note(call, "the window's beginning is no longer kept: judging from %s UTC",
                           moment_format(query.period.since).text) < 0)
                r = error_memory(error);
        if (r < 0)
                return r;

        /* The steps leave out the window's first second, or its first minute. */
        uint64_t left_out = (rolled_up ? SECONDS_IN_A_MINUTE + 2 : 2) * NSEC_PER_SEC;
        if (opening->rows)
                left_out += opening->rows[0].extent.time;
        uint64_t time_due = watch_time(watch) - MIN(watch_time(watch), left_out);
        return steps ? begin_walk(checker, call, &steps, time_due, error) : report_now(checker, call, error);
}

static int check_window(struct checker *checker, struct call *call, const struct request *request,
                        struct error *error)
{
        bool has_steps = call->server->history && (checker->view == VIEW_TOTAL || checker->view == VIEW_POOL);
        struct watch *watch;

        int r = find_watch(call, request, &watch, error);
        if (r == -ENOENT && has_steps)
                return check_range(checker, call, request, 0, error);
        r = r ?: judge_bind(checker->judge, watch_plan(watch), error);
        if (r < 0)
                return r;

        const struct opening *opening = watch_opening(watch);
        if (has_steps ? !opening->restarted : request->values[OPTION_STEP] != NULL)
                return check_range(checker, call, request, watch_time(watch), error);
        if (has_steps && opening->second > 0)
                return check_later_window(checker, call, request, watch, error);

        if (!has_steps && call_note(call, "no steps are kept of these rows, so the window is one; --for "
                                          "judges steps as they come") < 0)
                return error_memory(error);
        return checker_take_window(checker, watch, 0, error) ?: report_now(checker, call, error);
}

int handle_check(struct call *call, const struct request *request, struct error *error)
{
        _cleanup_(checker_done) struct checker checker = { 0 };

        int r = checker_init(&checker, request, error)
                        ?: report_format_from_name(request->values[OPTION_REPORT_FORMAT] ?: "printf",
                                                   &checker.style.format, error);
        if (r < 0)
                return r;

        if (request->values[OPTION_FOR] && request_has_period(request)) {
                error_set(error, -EINVAL, "--for looks ahead, and --since and --until look back");
                return error_remedy(error, -EINVAL, "give one or the other");
        }
        if (request->values[OPTION_FOR])
                return check_live(call, request, &checker, error);
        return request_has_period(request) ? check_range(&checker, call, request, 0, error)
                                           : check_window(&checker, call, request, error);
}
