/* trace: a watch of the client's own, sent as a timeline: its runs through a tap, and its pools in steps. */

#include "daemon/server/handlers.h"
#include "daemon/server/layout.h"
#include "daemon/server/selection.h"
#include "daemon/server/tracks.h"
#include "daemon/watch/tap.h"
#include "wire/frame.h"

enum {
        STEP_MIN_MS = 10,
        STEP_USUAL_MS = 100,
};

struct trace_stream {
        struct stream stream;
        struct monitor *monitor;
        struct watch *watch; /* NULL once the last record is packed */
        struct tracks tracks;
        struct tap tap;
        size_t *sources;

        /* Taken from the packer, so that it can fill again while these go out. */
        struct buffer sending;
        size_t sent;

        uint64_t step, step_end, end; /* CLOCK_MONOTONIC */
        struct strings told;
        bool saw_thread;
};

static void remove_watch(struct trace_stream *trace)
{
        if (trace->watch)
                monitor_remove(trace->monitor, TAKE_PTR(trace->watch));
}

static void trace_free(struct stream *stream)
{
        struct trace_stream *trace = (struct trace_stream *) stream;

        remove_watch(trace);
        tracks_done(&trace->tracks);
        buffer_done(&trace->sending);
        strings_done(&trace->told);
        free(trace->sources);
        free(trace);
}

/* Returns 1 once all that is packed has gone to the call. */
static int send_records(struct trace_stream *trace, struct call *call, struct error *error)
{
        struct buffer *packed = &trace->tracks.packer.out, *sending = &trace->sending;

        while (!packed->failed && call_has_room(call)) {
                if (trace->sent == sending->length) {
                        if (packed->length == 0)
                                return 1;
                        buffer_clear(sending);
                        *sending = TAKE(*packed, *sending);
                        trace->sent = 0;
                }

                size_t size = MIN(sending->length - trace->sent, FRAME_PAYLOAD_MAX);
                buffer_add(call_text(call), sending->data + trace->sent, size);
                trace->sent += size;
                int r = call_send(call, error);
                if (r < 0)
                        return r;
        }
        return packed->failed ? error_memory(error) : 0;
}

/* Packs the step that the last refresh ended. */
static int pack_step(struct trace_stream *trace, struct call *call, struct error *error)
{
        _cleanup_(sheet_freep) struct sheet *pools = NULL, *total = NULL;
        _cleanup_(strings_done) struct strings notes = { 0 };
        struct watch *watch = trace->watch;

        int r = watch_sheet(watch, &(struct sheet_query){ .view = VIEW_POOL, .step = true }, &pools, &notes,
                            error);
        if (r >= 0)
                r = watch_sheet(watch, &(struct sheet_query){ .view = VIEW_TOTAL, .step = true }, &total,
                                &notes, error);
        if (r < 0)
                return r;

        trace->saw_thread |= watch_threads(watch) > 0;
        tracks_pack_step(&trace->tracks, pools, trace->tracks.end, watch_time(watch));
        tracks_add_total(&trace->tracks, total);
        return call_tell_once(call, &notes, &trace->told) < 0 ? error_memory(error) : 0;
}

static int finish(struct trace_stream *trace, struct call *call, struct error *error)
{
        int r = monitor_end(trace->monitor, trace->watch, error) ?: pack_step(trace, call, error);
        if (r < 0)
                return r;

        remove_watch(trace);
        tracks_pack_end(&trace->tracks, trace->tap.dropped_runs, trace->tap.dropped_spans);
        if (!trace->saw_thread && note_no_match(call) < 0)
                return error_memory(error);
        return 0;
}

static int count_on(struct trace_stream *trace, struct call *call, struct error *error)
{
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        bool over = trace->stream.stopping || now >= trace->end;
        /* For a client that does not read, the step grows longer: no count is lost. */
        bool due = now >= trace->step_end && tap_has_room(&trace->tap);

        if (due && !over && watch_info(trace->watch)->running) {
                int r = refresher_run(&call->server->refresher, error);
                if (r < 0)
                        return r;
        }
        if (over || !watch_info(trace->watch)->running)
                return finish(trace, call, error);
        if (!due)
                return 0;

        int r = pack_step(trace, call, error);
        monitor_next_step(trace->monitor, trace->watch);
        trace->step_end = now + trace->step - (now - trace->step_end) % trace->step;
        return r;
}

static int trace_advance(struct stream *stream, struct call *call, struct error *error)
{
        struct trace_stream *trace = (struct trace_stream *) stream;

        int r = trace->watch ? count_on(trace, call, error) : 0;
        if (r >= 0)
                r = send_records(trace, call, error);
        if (r < 0)
                return r;

        uint64_t next = MIN(trace->end, tap_has_room(&trace->tap) ? trace->step_end : UINT64_MAX);
        stream->wake_at = trace->watch && next != UINT64_MAX ? next : 0;
        return !trace->watch && r > 0 ? STREAM_DONE : STREAM_WAIT;
}

/* A run carries the plain counts. Time off a CPU is what lies between runs. */
static int choose_run_columns(struct trace_stream *trace, struct error *error)
{
        const struct plan *plan = watch_plan(trace->watch);

        trace->sources = calloc(trace->tracks.n_columns, sizeof(*trace->sources));
        if (!trace->sources)
                return error_memory(error);

        for (size_t i = 0; plan_column(plan, i)->kind != MEASURE_TIME; i++) {
                const struct measure *measure = plan_column(plan, i);
                if (measure->kind != MEASURE_SUM || measure->column.kind != COLUMN_TOTAL)
                        continue;

                const struct source *source = plan_source(plan, measure->source);
                trace->sources[i] = measure->source;
                if (source->builtin != BUILTIN_OFF_CPU)
                        trace->tracks.columns[i].flags |= TRACE_IN_RUNS;
                if (source->builtin == BUILTIN_TASK_CLOCK && !source->cpus)
                        trace->tracks.columns[i].flags |= TRACE_RUN_TIME;
        }
        return 0;
}

static int begin_timeline(struct trace_stream *trace, struct error *error)
{
        _cleanup_(sheet_freep) struct sheet *head = NULL;
        _cleanup_(strings_done) struct strings notes = { 0 };
        const struct sheet_query query = { .view = VIEW_POOL, .step = true, .head_only = true };
        bool runs = monitor_engine(trace->monitor)->ops->follows_runs;

        int r = watch_sheet(trace->watch, &query, &head, &notes, error)
                        ?: tracks_begin(&trace->tracks, head, error);
        if (r >= 0 && runs)
                r = choose_run_columns(trace, error);
        if (r < 0)
                return r;

        uint64_t began = watch_began(trace->watch), age = clock_ns(CLOCK_MONOTONIC) - began;
        tracks_pack_head(&trace->tracks,
                         (struct trace_head){ .source = runs ? TRACE_OF_RUNS : TRACE_OF_COUNTERS,
                                              .realtime = clock_ns(CLOCK_REALTIME) - age,
                                              .monotonic = began,
                                              .boottime = clock_ns(CLOCK_BOOTTIME) - age });
        trace->tap = (struct tap){
                .packer = &trace->tracks.packer,
                .columns = trace->tracks.columns,
                .sources = trace->sources,
                .unshown = trace->tracks.unshown,
        };
        if (runs)
                watch_set_tap(trace->watch, &trace->tap);
        return 0;
}

int handle_trace(struct call *call, const struct request *request, struct error *error)
{
        struct trace_stream *trace = malloc(sizeof(*trace));
        if (!trace)
                return error_memory(error);
        *trace = (struct trace_stream){
                .stream = { .advance = trace_advance, .free = trace_free },
                .monitor = call->server->monitor,
                .step = STEP_USUAL_MS * NSEC_PER_MSEC,
        };
        call_begin_stream(call, &trace->stream);

        uint64_t duration = 0;
        int r = request_duration(request, OPTION_TRACE_STEP, STEP_MIN_MS, &trace->step, error)
                        ?: request_duration(request, OPTION_FOR, 1, &duration, error)
?: monitor_check_taps(trace->monitor, error)
 ?: add_watch(call, request, request->verb->name, WATCH_TRANSIENT, &trace->watch, error)
                        ?: begin_timeline(trace, error);
        if (r < 0)
                return r;

        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        trace->step_end = now + trace->step;
        trace->end = duration > 0 ? now + duration : UINT64_MAX;
        call_announce(call);
        return 0;
}
