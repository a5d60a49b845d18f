#include "daemon/server/walk.h"

#include <stdio.h>

#include "daemon/server/narrowing.h"
#include "wire/frame.h"

#define TURN_TIME (500 * NSEC_PER_USEC)
#define PROGRESS_INTERVAL (250 * NSEC_PER_MSEC)

enum {
        TURN_SIZE = 24 * 1024
};

static void walk_free(struct stream *stream)
{
        struct walk *walk = (struct walk *) stream;

        if (walk->done)
                walk->done(walk);
        steps_free(walk->steps);
        strings_done(&walk->told);
        free(walk);
}

static void tell_progress(struct walk *walk, struct call *call, uint64_t now)
{
        char percent[16];

        if (now < walk->progress_at)
                return;
        walk->progress_at = now + PROGRESS_INTERVAL;
        (void) snprintf(percent, sizeof(percent), "%u",
                        (100 * walk->pass + steps_percent_done(walk->steps)) / MAX(walk->passes, 1));
        frame_add_line(&call->output, FRAME_PROGRESS, percent);
}

int walk_explain(struct walk *walk, struct call *call)
{
        _cleanup_(strings_done) struct strings reasons = { 0 };

        walk->explaining = true;
        return watch_note_reasons(steps_watch(walk->steps), &reasons)
                       ?: call_tell_once(call, &reasons, &walk->told);
}

static int explain_step(struct walk *walk, struct call *call, const struct step *step)
{
        bool by_pool = steps_query(walk->steps)->by_pool;
        const struct step_row *rows = by_pool ? step->pools : &step->total;

        for (size_t i = 0; step->observed && i < (by_pool ? step->n_pools : 1); i++) {
                if (!tally_has_pending(rows[i].tally))
                        continue;

                _cleanup_(strings_done) struct strings reasons = { 0 };
                walk->explaining = false;
                return tally_note_reasons(rows[i].tally, &reasons)
                               ?: call_tell_once(call, &reasons, &walk->told);
        }
        return 0;
}

static int walk_advance(struct stream *stream, struct call *call, struct error *error)
{
        struct walk *walk = (struct walk *) stream;
        struct buffer *text = call_text(call);
        uint64_t began = clock_ns(CLOCK_MONOTONIC);
        int r;

        if (stream->stopping)
                return error_set(error, -ECANCELED, "stopped before the end of the range");
        /* Waking for the disk must not add to what a slow client has yet to read. */
        if (!call_has_room(call))
                return STREAM_MORE;

        tell_progress(walk, call, began);
        do {
                const struct step *step = NULL;
                r = steps_next(walk->steps, &step, error);
                if (r == STEPS_READY && step->n_pools > 0)
                        walk->unmatched = false;
                if (r == STEPS_READY && walk->explaining && explain_step(walk, call, step) < 0)
                        r = error_memory(error);
                if (r == STEPS_READY || r == STEPS_END)
                        r = walk->take(walk, call, r == STEPS_READY ? step : NULL, text, error);
                else if (r > 0)
                        r = r == STEPS_WAIT ? STREAM_WAIT : STREAM_MORE;
        } while (r == STREAM_MORE && text->length < TURN_SIZE &&
                 clock_ns(CLOCK_MONOTONIC) < began + TURN_TIME);
        if (r == STREAM_DONE && walk->unmatched)
                r = note_no_row(call, steps_watch(walk->steps), error);

        struct error memory;
        return call_send(call, r < 0 ? &memory : error) < 0 && r >= 0 ? -ENOMEM : r;
}

void *walk_begin(struct call *call, size_t size)
{
        struct walk *walk = calloc(1, size);
        if (!walk)
                return NULL;

        walk->stream = (struct stream){ .advance = walk_advance, .free = walk_free };
        walk->progress_at = clock_ns(CLOCK_MONOTONIC) + PROGRESS_INTERVAL;
        call_begin_stream(call, &walk->stream);
        return walk;
}

int walk_open(struct call *call, const char *watch, const struct steps_query *query, struct steps **ret,
              struct error *error)
{
        if (!call->server->history) {
                *error = call->server->why_no_history;
                return error_prefix(error, -ENODATA, "there is no history");
        }
        return call_refresh(call, error)
                       ?: steps_new(call->server->history, watch, query, ret, &call->notes, error);
}

int walk_open_narrowed(struct call *call, const struct request *request, const struct layout *layout,
                       const struct steps_query *query, struct steps **ret, struct error *error)
{
        _cleanup_(row_filter_done) struct row_filter filter = { 0 };

        int r = sheet_filter_from_request(call, request, layout, &filter, error)
                        ?: walk_open(call, request->operands.items[0], query, ret, error);
        if (r < 0)
                return r;

        ((struct walk *) call->stream)->unmatched = row_filter_names_any(&filter);
        steps_narrow(*ret, &filter);
        return 0;
}

int64_t wall_second(void)
{
        return (int64_t) (clock_ns(CLOCK_REALTIME) / NSEC_PER_SEC);
}

int period_from_request(const struct request *request, struct period *ret, struct error *error)
{
        return period_from_ends(request->values[OPTION_SINCE], request->values[OPTION_UNTIL], wall_second(),
                                ret, error);
}

int steps_query_from_request(const struct request *request, struct steps_query *ret, struct error *error)
{
        uint64_t step = 0;

        int r = period_from_request(request, &ret->period, error)
                        ?: request_duration(request, OPTION_STEP, 1, &step, error);
        if (r < 0)
                return r;
        if (step % NSEC_PER_SEC != 0) {
                error_set(error, -EINVAL,
                          "history has whole seconds for the last hour and whole minutes before, "
                          "so no step of %.32s",
                          request->values[OPTION_STEP]);
                return error_remedy(error, -EINVAL,
                                    "use --step 1s or longer; 'perfctl stat -I' counts finer steps");
        }
        ret->step = step > 0 ? (int64_t) (step / NSEC_PER_SEC) : STEP_FINEST;
        return 0;
}

int layout_check_for_history(const struct layout *layout, struct error *error)
{
        if (layout->view != VIEW_TOTAL && layout->view != VIEW_POOL) {
                error_set(error, -EINVAL, "history holds only each watch's total and its pools");
                return error_remedy(error, -EINVAL, "use --by total or --by pool");
        }
        if (layout->style.format == FORMAT_PROMETHEUS) {
                error_set(error, -EINVAL, "Prometheus takes running totals, not a range of history");
                return error_remedy(error, -EINVAL, "use -f printf, csv or json");
        }
        return 0;
}

int step_check_observed(const struct steps *steps, const struct step *step, struct error *error)
{
        const char *name = watch_info(steps_watch(steps))->spec.name;

        if (step->observed)
                return 0;
        error_set(error, -ENODATA, "watch '%s' has a gap from %s until %s UTC: nothing was recorded then",
                  name, moment_format(step->start).text, moment_format(step->end).text);
        return error_remedy(error, -ENODATA, "'perfctl export %s --by total' shows what exists", name);
}

int step_row_compare(const void *left, const void *right)
{
        const struct step_row *a = left, *b = right;

        return strcmp(a->unit, b->unit) ?: strcmp(a->process, b->process) ?: strcmp(a->pool, b->pool);
}
