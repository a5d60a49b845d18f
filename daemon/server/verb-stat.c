/* stat: a watch of the client's own, which lasts as long as the reply. So has check --for. */

#include "daemon/server/checker.h"
#include "daemon/server/handlers.h"
#include "daemon/server/layout.h"
#include "daemon/server/selection.h"
#include "daemon/server/vigil.h"
#include "wire/frame.h"

enum {
        STEP_MIN_MS = 10
};

struct stat_stream {
        struct stream stream;
        struct monitor *monitor;
        struct watch *watch;
        struct vigil *vigil;
        struct layout layout;
        char *sort;
        struct sheet_stream document;
        struct checker checker;
        bool only_report; /* the checks' report is the output, and there is no sheet */

        /* CLOCK_MONOTONIC. Steps keep to a grid from the start, however late each is taken. */
        uint64_t step_start, end;
        uint64_t step; /* 0 without -I */

        struct strings told;
        bool saw_thread, saw_row, saw_value;
};

static void stat_free(struct stream *stream)
{
        struct stat_stream *stat = (struct stat_stream *) stream;

        vigil_free(stat->vigil);
        if (stat->watch)
                monitor_remove(stat->monitor, stat->watch);
        checker_done(&stat->checker);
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

static uint64_t step_start_utc(const struct stat_stream *stat)
{
        uint64_t step_age = clock_ns(CLOCK_MONOTONIC) - stat->step_start;
        return clock_ns(CLOCK_REALTIME) - step_age;
}

static int sorted_sheet(struct stat_stream *stat, bool head_only, struct sheet **ret, struct strings *notes,
                        struct error *error)
{
        const struct sheet_query query = {
                .view = stat->layout.view,
                .head_only = head_only,
                .step = stat->step > 0,
                .step_start_utc = step_start_utc(stat),
        };

        int r = watch_sheet(stat->watch, &query, ret, notes, error);
        return r < 0 ? r : sheet_sort(*ret, stat->sort, stat->layout.limit, error);
}

/* In JSON, the report is a member of the sheet's object. */
static int end_document(struct stat_stream *stat, struct call *call, struct buffer *text, struct error *error)
{
        if (sheet_stream_end(&stat->document, text) < 0)
                return error_memory(error);
        if (!stat->checker.judge || stat->layout.style.format != FORMAT_JSON)
                return 0;

        struct checker checker = stat->checker;
        checker.style.format = REPORT_JSON;
        text->length -= strlen("}\n");
        buffer_puts(text, ",\"checks\":");
        int r = checker_report(&checker, call, text, error);
        if (r < 0)
                return r;
        text->length -= strlen("\n");
        buffer_puts(text, "}\n");
        return 0;
}

static int send_report(struct stat_stream *stat, struct call *call, struct error *error)
{
        _cleanup_(buffer_done) struct buffer report = { 0 };

        if (stat->only_report)
                return checker_report(&stat->checker, call, call_text(call), error) ?: call_send(call, error);

        int r = checker_report(&stat->checker, call, &report, error);
        if (r >= 0)
                frame_add(&call->output, FRAME_REPORT, report.data, report.length);
        return r;
}

static int send_rows(struct stat_stream *stat, struct call *call, bool last, struct error *error)
{
        _cleanup_(sheet_freep) struct sheet *sheet = NULL;
        _cleanup_(strings_done) struct strings notes = { 0 };

        int r = stat->checker.judge ? checker_take_window(&stat->checker, stat->watch,
                                                          stat->step > 0 ? step_start_utc(stat) : 0, error)
                                    : 0;
        if (r < 0 || stat->only_report)
                return r;

        r = sorted_sheet(stat, false, &sheet, &notes, error);
        if (r < 0)
                return r;

        stat->saw_thread |= watch_threads(stat->watch) > 0;
        stat->saw_row |= sheet_row_count(sheet) > 0;
        stat->saw_value |= has_value(sheet);

        struct buffer *text = call_text(call);
        if (call_tell_once(call, &notes, &stat->told) < 0 ||
            sheet_stream_add(&stat->document, sheet, text) < 0)
                return error_memory(error);
        return (last ? end_document(stat, call, text, error) : 0) ?: call_send(call, error);
}

static int finish(struct stat_stream *stat, struct call *call, struct error *error)
{
        int r = watch_info(stat->watch)->running ? refresher_run(&call->server->refresher, error) : 0;
        if (r >= 0)
                r = send_rows(stat, call, true, error);
        if (r < 0)
                return r;

        if (stat->checker.judge)
                return send_report(stat, call, error);

        const struct plan *plan = watch_plan(stat->watch);
        if (!can_count(plan) ||
            (stat->saw_thread && stat->saw_row && !stat->saw_value && plan_source_count(plan) > 0)) {
                error_set(error, -ENODATA, "none of the events could be counted");
                return error_remedy(error, -ENODATA, "see 'perfctl doctor' and 'perfctl events'");
        }
        if (!stat->saw_thread && note_no_match(call) < 0)
                return error_memory(error);
        return STREAM_DONE;
}

static int take_step(struct stat_stream *stat, struct call *call, struct error *error)
{
        /* Clients whose steps fall due together share a refresh. */
        struct refresher *refresher = &call->server->refresher;
        int r = refresher->last_began < stat->step_start + stat->step ? refresher_run(refresher, error) : 0;
        if (r < 0 || !watch_info(stat->watch)->running)
                return r;

        r = send_rows(stat, call, false, error);
        if (r < 0)
                return r;

        monitor_next_step(stat->monitor, stat->watch);
        stat->step_start = refresher->last_began - (refresher->last_began - stat->step_start) % stat->step;
        return 0;
}

static int stat_advance(struct stream *stream, struct call *call, struct error *error)
{
        struct stat_stream *stat = (struct stat_stream *) stream;
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        bool over = stream->stopping || now >= stat->end;

        /* For a client that does not read, the step grows longer: nothing piles up, and no count is lost. */
        if (!over && stat->step > 0 && now >= stat->step_start + stat->step && call_has_room(call)) {
                int r = take_step(stat, call, error);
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
        struct request of_sheet = *request;

        stat->only_report =
                request->values[OPTION_CHECK] && streq(request->values[OPTION_FORMAT] ?: "", "tap");
        if (stat->only_report) {
                stat->checker.style.format = REPORT_TAP;
                of_sheet.values[OPTION_FORMAT] = NULL;
        }
        int r = layout_from_request(&of_sheet, &stat->layout, error)
                        ?: checker_init(&stat->checker, request, error);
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

/* NULL when out of memory. */
static struct stat_stream *begin_stream(struct call *call)
{
        struct stat_stream *stat = malloc(sizeof(*stat));
        if (!stat)
                return NULL;

        *stat = (struct stat_stream){
                .stream = { .advance = stat_advance, .free = stat_free },
                .monitor = call->server->monitor,
        };
        call_begin_stream(call, &stat->stream);
        return stat;
}

static int begin_steps(struct stat_stream *stat, struct call *call, const struct request *request,
                       uint64_t duration, struct error *error)
{
        int r = stat->checker.judge ? judge_bind(stat->checker.judge, watch_plan(stat->watch), error) : 0;
        if (r < 0)
                return r;

        stat->step_start = clock_ns(CLOCK_MONOTONIC);
        stat->end = duration > 0 ? stat->step_start + duration : UINT64_MAX;
        /* With nothing to count, only a command is worth waiting for. */
        stat->stream.stopping = !can_count(watch_plan(stat->watch)) && !request->values[OPTION_COMMAND_PID];

        stat->vigil = vigil_new(call->server->base, &call->server->refresher, stat->watch);
        if (!stat->vigil || strings_add_all(&stat->told, &call->notes) < 0)
                return error_memory(error);
        call_announce(call);
        return 0;
}

int handle_stat(struct call *call, const struct request *request, struct error *error)
{
        struct stat_stream *stat = begin_stream(call);
        if (!stat)
                return error_memory(error);

        uint64_t duration = 0;
        int r = read_options(stat, request, &duration, error);
        if (r >= 0)
                r = add_watch(call, request, request->verb->name, WATCH_TRANSIENT, &stat->watch, error);
        if (r >= 0)
                r = check_sort(stat, error);
        return r < 0 ? r : begin_steps(stat, call, request, duration, error);
}

int check_live(struct call *call, const struct request *request, struct checker *checker, struct error *error)
{
        struct stat_stream *stat = begin_stream(call);
        if (!stat)
                return error_memory(error);
        stat->checker = TAKE(*checker, (struct checker){ 0 });
        stat->only_report = true;
        stat->step = NSEC_PER_SEC;

        struct watch *model = NULL;
        uint64_t duration = 0;
        int r = request_duration(request, OPTION_STEP, STEP_MIN_MS, &stat->step, error)
                        ?: request_duration(request, OPTION_FOR, 1, &duration, error)
                        ?: monitor_find(stat->monitor, request->operands.items[0], &model, error);
        if (!model)
                return r;

        struct watch_request wanted = transient_request(call, &watch_info(model)->spec);
        wanted.same_targets_as = model;
        return monitor_add(stat->monitor, &wanted, &stat->watch, &call->notes, error)
                       ?: begin_steps(stat, call, request, duration, error);
}
