/* stat: a watch of the client's own, which lasts as long as the reply. */

#include "daemon/server/handlers.h"
#include "daemon/server/layout.h"

enum {
        STEP_MIN_MS = 10
};

struct stat_stream {
        struct stream stream;
        struct monitor *monitor;
        struct watch *watch;
        struct layout layout;
        char *sort;
        struct sheet_stream document;

        /* CLOCK_MONOTONIC. Steps keep to a grid from the start, however late each is taken. */
        uint64_t step_start, end;
        uint64_t step; /* 0 without -I */

        struct strings told;
        bool saw_thread, saw_row, saw_value;
};

static void stat_free(struct stream *stream)
{
        struct stat_stream *stat = (struct stat_stream *) stream;

        if (stat->watch)
                monitor_remove(stat->monitor, stat->watch);
        strings_done(&stat->told);
        free(stat->sort);
        free(stat);
}

static bool has_value(const struct sheet *sheet)
{
        for (size_t i = 0; i < sheet_column_count(sheet); i++) {
                enum column_kind kind = sheet_column(sheet, i)->kind;
                if (kind != COLUMN_TOTAL && kind != COLUMN_GAUGE)
                        continue;
                for (size_t row = 0; row < sheet_row_count(sheet); row++)
                        if (sheet_row(sheet, row)[i].kind != CELL_NA)
                                return true;
        }
        return false;
}

static bool can_count(const struct plan *plan)
{
        for (size_t i = 0; i < plan_source_count(plan); i++)
                if (!plan_source(plan, i)->unavailable)
                        return true;
        return plan_source_count(plan) == 0;
}

static int tell_once(struct stat_stream *stat, struct call *call, const struct strings *notes)
{
        for (size_t i = 0; i < notes->count; i++)
                if (!strings_contain(&stat->told, notes->items[i]) &&
                    (strings_add(&stat->told, notes->items[i]) < 0 ||
                     strings_add(&call->notes, notes->items[i]) < 0))
                        return -ENOMEM;
        return 0;
}

static int sorted_sheet(struct stat_stream *stat, bool head_only, struct sheet **ret, struct strings *notes,
                        struct error *error)
{
        uint64_t step_age = clock_ns(CLOCK_MONOTONIC) - stat->step_start;
        const struct sheet_query query = {
                .view = stat->layout.view,
                .head_only = head_only,
                .step = stat->step > 0,
                .step_start_utc = clock_ns(CLOCK_REALTIME) - step_age,
        };

        int r = watch_sheet(stat->watch, &query, ret, notes, error);
        return r < 0 ? r : sheet_sort(*ret, stat->sort, stat->layout.limit, error);
}

static int send_rows(struct stat_stream *stat, struct call *call, bool last, struct error *error)
{
        _cleanup_(sheet_freep) struct sheet *sheet = NULL;
        _cleanup_(strings_done) struct strings notes = { 0 };

        int r = sorted_sheet(stat, false, &sheet, &notes, error);
        if (r < 0)
                return r;

        stat->saw_thread |= watch_threads(stat->watch) > 0;
        stat->saw_row |= sheet_row_count(sheet) > 0;
        stat->saw_value |= has_value(sheet);

        struct buffer *text = call_text(call);
        if (tell_once(stat, call, &notes) < 0 || sheet_stream_add(&stat->document, sheet, text) < 0 ||
            (last && sheet_stream_end(&stat->document, text) < 0))
                return error_memory(error);
        return call_send(call, error);
}

static int finish(struct stat_stream *stat, struct call *call, struct error *error)
{
        int r = watch_info(stat->watch)->running ? refresher_run(&call->server->refresher, error) : 0;
        if (r >= 0)
                r = send_rows(stat, call, true, error);
        if (r < 0)
                return r;

        const struct plan *plan = watch_plan(stat->watch);
        if (!can_count(plan) ||
            (stat->saw_thread && stat->saw_row && !stat->saw_value && plan_source_count(plan) > 0)) {
                error_set(error, -ENODATA, "none of the events could be counted");
                return error_remedy(error, -ENODATA, "see 'perfctl doctor' and 'perfctl events'");
        }
        if (!stat->saw_thread && call_note(call, "no thread matched; 'perfctl threads' lists them all") < 0)
                return error_memory(error);
        return STREAM_DONE;
}

static int take_step(struct stat_stream *stat, struct call *call, uint64_t now, struct error *error)
{
        int r = refresher_run(&call->server->refresher, error);
        if (r < 0 || !watch_info(stat->watch)->running)
                return r;

        r = send_rows(stat, call, false, error);
        if (r < 0)
                return r;

        monitor_next_step(stat->monitor, stat->watch);
        stat->step_start = now - (now - stat->step_start) % stat->step;
        return 0;
}

static int stat_advance(struct stream *stream, struct call *call, struct error *error)
{
        struct stat_stream *stat = (struct stat_stream *) stream;
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        bool over = stream->stopping || now >= stat->end;

        /* For a client that does not read, the step grows longer: nothing piles up, and no count is lost. */
        if (!over && stat->step > 0 && now >= stat->step_start + stat->step && call_has_room(call)) {
                int r = take_step(stat, call, now, error);
                if (r < 0)
                        return r;
        }
        if (over || !watch_info(stat->watch)->running)
                return finish(stat, call, error);

        stream->wake_at = stat->end;
        if (stat->step > 0 && call_has_room(call))
                stream->wake_at = MIN(stat->end, stat->step_start + stat->step);
        if (stream->wake_at == UINT64_MAX)
                stream->wake_at = 0;
        return STREAM_WAIT;
}

static int read_options(struct stat_stream *stat, const struct request *request, uint64_t *duration,
                        struct error *error)
{
        int r = layout_from_request(request, &stat->layout, error);
        if (r >= 0)
                r = request_duration(request, OPTION_INTERVAL, STEP_MIN_MS, &stat->step, error);
        if (r >= 0)
                r = request_duration(request, OPTION_FOR, 1, duration, error);
        if (r < 0)
                return r;

        if (stat->step > 0 && stat->layout.style.format == FORMAT_PROMETHEUS) {
                error_set(error, -EINVAL, "Prometheus takes running totals, not the steps of -I");
                return error_remedy(error, -EINVAL, "leave out -I, or use -f csv or json");
        }
        if (stat->layout.sort && !(stat->sort = strdup(TAKE_PTR(stat->layout.sort))))
                return error_memory(error);

        stat->document.style = stat->layout.style;
        stat->document.style.fit = stat->step == 0;
        stat->document.style.milliseconds = stat->step % NSEC_PER_SEC != 0;
        return 0;
}

/* A bad --sort must not wait for the end of a long command to be refused. */
static int check_sort(struct stat_stream *stat, struct error *error)
{
        _cleanup_(sheet_freep) struct sheet *head = NULL;
        _cleanup_(strings_done) struct strings notes = { 0 };

        return stat->sort ? sorted_sheet(stat, true, &head, &notes, error) : 0;
}

int handle_stat(struct call *call, const struct request *request, struct error *error)
{
        struct stat_stream *stat = malloc(sizeof(*stat));
        if (!stat)
                return error_memory(error);
        *stat = (struct stat_stream){
                .stream = { .advance = stat_advance, .free = stat_free },
                .monitor = call->server->monitor,
        };
        call_begin_stream(call, &stat->stream);

        uint64_t duration = 0;
        int r = read_options(stat, request, &duration, error);
        if (r >= 0)
                r = add_watch(call, request, request->verb->name, WATCH_TRANSIENT, &stat->watch, error);
        if (r >= 0)
                r = check_sort(stat, error);
        if (r < 0)
                return r;

        stat->step_start = clock_ns(CLOCK_MONOTONIC);
        stat->end = duration > 0 ? stat->step_start + duration : UINT64_MAX;
        /* With nothing to count, only a command is worth waiting for. */
        stat->stream.stopping = !can_count(watch_plan(stat->watch)) && !request->values[OPTION_COMMAND_PID];

        if (strings_add_all(&stat->told, &call->notes) < 0)
                return error_memory(error);
        call_announce(call);
        return 0;
}
