/* Start, end, and the results of the stretch between them. */
#include "api/handle.h"
#include "api/recorder.h"

static int mark_refusals(struct window *window, const struct sampler *sampler, struct error *error)
{
        size_t count = sampler_refusal_count(sampler);

        int r = count == window->refusals_marked ? 0 : sampler_mark_refusals(sampler, window->plan, error);
        if (r >= 0)
                window->refusals_marked = count;
        return r;
}

int threadperf_start(struct threadperf *tp)
{
        if (!tp)
                return refuse_null(__func__);

        struct error *error = last_error();
        struct window *window = &tp->window;
        struct sampler *sampler = window->other_thread;

        window->state = WINDOW_UNUSED;
        if (!sampler) {
                struct recorder *recorder;
                int r = recorder_get(tp, &recorder, error);
                if (r < 0)
                        return r;
                if (recorder->serial != window->recorder_serial)
                        window->refusals_marked = 0;
                window->recorder_serial = recorder->serial;
                sampler = recorder->sampler;
        }

        int r = sampler_begin(sampler, window->begin, error);
        if (r >= 0)
                window->state = WINDOW_OPEN;
        return r;
}

int threadperf_end(struct threadperf *tp)
{
        if (!tp)
                return refuse_null(__func__);

        struct error *error = last_error();
        struct window *window = &tp->window;
        struct sampler *sampler = window->other_thread;

        if (window->state != WINDOW_OPEN)
                return error_set(error, -EINVAL, "threadperf_end() needs a threadperf_start() before it");
        if (!sampler) {
                const struct recorder *recorder = recorder_find(tp);
                if (!recorder || recorder->serial != window->recorder_serial) {
                        error_set(error, -EINVAL, "the window was started by another thread or process");
                        return error_remedy(error, -EINVAL,
                                            "end it there, or name the thread in threadperf_new_thread()");
                }
                sampler = recorder->sampler;
        }

        int r = sampler_end(sampler, window->end, error);
        if (r >= 0)
                r = mark_refusals(window, sampler, error);
        window->state = r < 0 ? WINDOW_UNUSED : WINDOW_ENDED;
        return r;
}

/* The arithmetic waits until someone asks. */
static int settle(struct threadperf *tp, struct extent *ret, struct error *error)
{
        struct window *window = &tp->window;
        const struct layout *layout = &tp->layout;

        if (window->state == WINDOW_UNUSED || window->state == WINDOW_OPEN) {
                error_set(error, -ENODATA, "there is no result yet");
                return error_remedy(error, -ENODATA, "call %sthreadperf_end() first",
                                    window->state == WINDOW_OPEN ? "" : "threadperf_start() and ");
        }

        if (window->state == WINDOW_ENDED) {
                tally_clear(window->tally);
                for (size_t i = 0; i < layout->n_routes; i++) {
                        const struct reading change = sample_change(layout, window->begin, window->end, i);
                        if (tally_add(window->tally, layout->routes[i].source, &change) < 0)
                                return error_memory(error);
                }
                window->state = WINDOW_TALLIED;
        }

        uint64_t elapsed = window->end->time - window->begin->time;
        *ret = (struct extent){ .time = elapsed, .threads = 1, .lifetime = elapsed };
        return 0;
}

static int get(const char *function, struct threadperf *tp, const char *query, struct destination destination)
{
        struct error *error = last_error();
        struct measure measure;
        struct extent extent;
        struct cell cell;

        if (!tp || !query || (!destination.count && !destination.real))
                return refuse_null(function);

        int r = plan_query(tp->window.plan, query, &measure, error);
        if (r >= 0)
                r = settle(tp, &extent, error);
        if (r >= 0)
                r = tally_measure(tp->window.tally, &extent, &measure, &cell, error);
        return r < 0 ? r : deliver_cell(&cell, query, destination);
}

int threadperf_result_by_id(struct threadperf *tp, int id, uint64_t *value)
{
        const struct id_text query = id_text(id);
        return get(__func__, tp, query.text, (struct destination){ .count = value });
}

int threadperf_result_by_name(struct threadperf *tp, const char *tag, uint64_t *value)
{
        return get(__func__, tp, tag, (struct destination){ .count = value });
}

int threadperf_double_by_id(struct threadperf *tp, int id, double *value)
{
        const struct id_text query = id_text(id);
        return get(__func__, tp, query.text, (struct destination){ .real = value });
}

int threadperf_double_by_name(struct threadperf *tp, const char *tag, double *value)
{
        return get(__func__, tp, tag, (struct destination){ .real = value });
}

static int print(const char *function, struct threadperf *tp, enum format format, enum sheet_part part,
                 char *buffer, size_t size)
{
        struct error *error = last_error();

        if (!tp || (!buffer && size > 0))
                return refuse_null(function);

        _cleanup_(sheet_freep) struct sheet *sheet = sheet_new();
        if (!sheet || plan_add_columns(tp->window.plan, sheet) < 0 || sheet_add_status(sheet) < 0)
                return error_memory(error);

        if (part == SHEET_RESULT) {
                struct extent extent;
                int r = settle(tp, &extent, error);
                if (r < 0)
                        return r;

                struct cell *cells = sheet_add_row(sheet);
                if (!cells)
                        return error_memory(error);
                uint32_t status = tally_fill(tp->window.tally, &extent, cells);
                cells[plan_column_count(tp->window.plan)] = cell_count(status);
        }
        return deliver_sheet(sheet, format, part, buffer, size);
}

int threadperf_head_printf(struct threadperf *tp, char *buffer, size_t size)
{
        return print(__func__, tp, FORMAT_PRINTF, SHEET_HEAD, buffer, size);
}

int threadperf_head_csv(struct threadperf *tp, char *buffer, size_t size)
{
        return print(__func__, tp, FORMAT_CSV, SHEET_HEAD, buffer, size);
}

int threadperf_result_printf(struct threadperf *tp, char *buffer, size_t size)
{
        return print(__func__, tp, FORMAT_PRINTF, SHEET_RESULT, buffer, size);
}

int threadperf_result_csv(struct threadperf *tp, char *buffer, size_t size)
{
        return print(__func__, tp, FORMAT_CSV, SHEET_RESULT, buffer, size);
}
