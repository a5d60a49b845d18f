/* top: steps of a watch of the client's own, as lines of words. See threadperf-protocol(7). */

#include <inttypes.h>

#include "base/cleanup.h"
#include "daemon/server/handlers.h"
#include "daemon/server/selection.h"
#include "daemon/watch/overview.h"

enum {
        STEP_MIN_MS = 100,
        FIRST_STEP_MS = 250, /* so that the screen fills at once */
};

#define CPU_ITEM "top.cpu=task-clock"

struct top_stream {
        struct stream stream;
        struct monitor *monitor;
        struct watch *watch;
        uint64_t step, due;
        struct buffer *text; /* while a step is written */
};

static void top_free(struct stream *stream)
{
        struct top_stream *top = (struct top_stream *) stream;

        if (top->watch)
                monitor_remove(top->monitor, top->watch);
        free(top);
}

/* CPU time and the step's length have places of their own. */
static bool is_sent(const struct plan *plan, size_t column)
{
        const struct measure *measure = plan_column(plan, column);
        return measure->kind != MEASURE_TIME &&
               !(measure->column.kind == COLUMN_TOTAL && measure->source == overview_cpu_source(plan));
}

static void add_number(struct buffer *text, struct cell cell)
{
        buffer_putc(text, ' ');
        cell_render_bare(&cell, text);
}

static void add_row(void *context, const struct overview_row *row)
{
        const struct top_stream *top = context;
        const struct plan *plan = watch_plan(top->watch);
        struct buffer *text = top->text;

        buffer_puts(text, row->view == VIEW_TOTAL ? "total" : row->view == VIEW_POOL ? "pool" : "thread");
        if (row->view == VIEW_THREAD) {
                add_number(text, cell_count((uint32_t) row->pid));
                add_number(text, cell_count((uint32_t) row->tid));
        } else {
                line_add_word(text, row->unit);
                line_add_word(text, row->process);
        }
        line_add_word(text, row->view == VIEW_TOTAL ? "" : row->name);
        add_number(text, cell_count(row->threads));
        add_number(text, cell_count(row->status));
        add_number(text, row->cpu);
        for (size_t i = 0; i < plan_column_count(plan); i++)
                if (is_sent(plan, i))
                        add_number(text, row->cells[i]);
        buffer_putc(text, '\n');
}

static void add_head(const struct top_stream *top, const struct call *call)
{
        const struct plan *plan = watch_plan(top->watch);
        struct buffer *text = top->text;

        buffer_printf(text, "step %" PRIu64 " %s\nwatches", watch_time(top->watch),
                      call->server->is_private ? "private" : "shared");
        for (const struct watch *watch = NULL; (watch = monitor_next(top->monitor, watch));)
                if (watch_info(watch)->running)
                        line_add_word(text, watch_info(watch)->spec.name);
        buffer_puts(text, "\nname");
        line_add_word(text, watch_info(top->watch)->spec.name);

        for (size_t i = 0; i < plan_column_count(plan); i++) {
                const struct column *column = &plan_column(plan, i)->column;
                if (!is_sent(plan, i))
                        continue;
                buffer_puts(text, "\ncolumn");
                line_add_word(text, column->name);
                line_add_word(text, column->kind == COLUMN_TOTAL ? "total" : "gauge");
                line_add_word(text, sheet_unit_name(column->unit) ?: "");
        }
        buffer_putc(text, '\n');
}

static int top_advance(struct stream *stream, struct call *call, struct error *error)
{
        struct top_stream *top = (struct top_stream *) stream;
        uint64_t now = clock_ns(CLOCK_MONOTONIC);

        if (stream->stopping)
                return STREAM_DONE;
        if (now >= top->due && call_has_room(call)) {
                int r = refresher_run(&call->server->refresher, error);
                if (r < 0)
                        return r;

                top->text = call_text(call);
                add_head(top, call);
                if (watch_overview(top->watch, add_row, top) < 0)
                        return error_memory(error);
                buffer_puts(top->text, "end\n");
                r = call_send(call, error);
                if (r < 0 || !watch_info(top->watch)->running)
                        return r;

                monitor_next_step(top->monitor, top->watch);
                top->due = now + top->step;
        }
        stream->wake_at = call_has_room(call) ? top->due : 0;
        return STREAM_WAIT;
}

static int copy_named(const struct server *server, const char *name, struct watch_spec *spec,
                      const struct watch **ret, struct error *error)
{
        struct watch *watch;

        if (!selector_spec_is_empty(&spec->selector) || spec->events.count + spec->metrics.count > 0) {
                error_set(error, -EINVAL, "a watch has its own selector and events");
                return error_remedy(error, -EINVAL, "give either a watch, or a selector and events");
        }
        if (server->is_private) {
                /* What the shipped config would give. */
                if (streq(name, "all"))
                        return 0;
                error_set(error, -ENOENT, "there is no watch '%.64s', as no daemon is in reach", name);
                return error_remedy(error, -ENOENT,
                                    "start it (systemctl start threadperfd), or give no watch");
        }

        int r = monitor_find(server->monitor, name, &watch, error);
        if (r < 0)
                return r;
        if (!watch_info(watch)->running) {
                error_set(error, -ENODATA, "watch '%.64s' has ended, so there is nothing live to show", name);
                return error_remedy(error, -ENODATA,
                                    "'perfctl show' gives its results, and 'start' a new window");
        }

        *ret = watch;
        watch_spec_done(spec);
        return watch_spec_copy(&watch_info(watch)->spec, spec) < 0 ? error_memory(error) : 0;
}

static int add_own_watch(struct top_stream *top, struct call *call, const struct request *request,
                         struct error *error)
{
        _cleanup_(watch_spec_done) struct watch_spec spec = { 0 };
        struct watch_request wanted = transient_request(call, &spec);

        int r = read_spec(call, request, "", &spec, error);
        if (r >= 0 && request->operands.count > 0)
                r = copy_named(call->server, request->operands.items[0], &spec, &wanted.same_targets_as,
                               error);
        if (r < 0)
                return r;

        bool has_cpu = wanted.same_targets_as
                               ? overview_cpu_source(watch_plan(wanted.same_targets_as)) != NO_SOURCE
                               : spec.events.count == 0;
        if (!has_cpu && strings_add(&spec.events, CPU_ITEM) < 0)
                return error_memory(error);
        return monitor_add(top->monitor, &wanted, &top->watch, &call->notes, error);
}

/* A step's cells are NA for the same reasons as the first sheet's. */
static int note_reasons(struct top_stream *top, struct call *call, struct error *error)
{
        struct sheet *sheet = NULL;

        int r = watch_sheet(top->watch, &(struct sheet_query){ .view = VIEW_TOTAL }, &sheet, &call->notes,
                            error);
        sheet_free(sheet);
        return r;
}

int handle_top(struct call *call, const struct request *request, struct error *error)
{
        struct top_stream *top = malloc(sizeof(*top));
        if (!top)
                return error_memory(error);
        *top = (struct top_stream){
                .stream = { .advance = top_advance, .free = top_free },
                .monitor = call->server->monitor,
                .step = NSEC_PER_SEC,
        };
        call_begin_stream(call, &top->stream);

        int r = request_duration(request, OPTION_INTERVAL, STEP_MIN_MS, &top->step, error)
                        ?: add_own_watch(top, call, request, error)
                        ?: note_reasons(top, call, error);
        if (r < 0)
                return r;

        top->due = clock_ns(CLOCK_MONOTONIC) + MIN(top->step, FIRST_STEP_MS * NSEC_PER_MSEC);
        call_announce(call);
        return 0;
}
