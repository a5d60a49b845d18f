/* Making and freeing the object, and handing results and errors to the caller. */
#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "api/handle.h"
#include "api/recorder.h"
#include "base/text.h"
#include "counter/machine.h"
#include "sheet/render.h"

static _Thread_local struct error thread_error;

struct error *last_error(void)
{
        return &thread_error;
}

const char *threadperf_error(void)
{
        static _Thread_local char text[sizeof(thread_error) + 2];
        _cleanup_(buffer_done) struct buffer printable = {};

        text_add_printable(&printable, thread_error.message);
        if (thread_error.remedy[0]) {
                buffer_puts(&printable, "; ");
                text_add_printable(&printable, thread_error.remedy);
        }
        snprintf(text, sizeof(text), "%s", printable.failed ? "out of memory" : buffer_text(&printable));
        return text;
}

int refuse_null(const char *function)
{
        return error_set(last_error(), -EINVAL, "%s() was given NULL", function);
}

struct id_text id_text(int id)
{
        struct id_text result;
        snprintf(result.text, sizeof(result.text), "%d", id);
        return result;
}

int deliver_cell(const struct cell *cell, const char *tag, struct destination destination)
{
        if (destination.real) {
                *destination.real = cell_number(cell);
                return 0;
        }
        if (cell->kind == CELL_COUNT && cell->count <= UINT64_MAX) {
                *destination.count = (uint64_t) cell->count;
                return 0;
        }

        int code = cell->kind == CELL_REAL ? -EDOM : -ERANGE;
        error_set(last_error(), code, "%s is %s", tag, code == -EDOM ? "a derived column" : "past 64 bits");
        return error_remedy(last_error(), code, "ask for it as a double");
}

int deliver_sheet(const struct sheet *sheet, enum format format, enum sheet_part part, char *buffer,
                  size_t size)
{
        /* A head that is printed apart from its results cannot take its widths from them. */
        const struct sheet_style style = { .format = format, .fit = part == SHEET_WHOLE };
        _cleanup_(buffer_done) struct buffer text = {};

        int r = (format == FORMAT_CSV ? sheet_render_csv : sheet_render_printf)(sheet, &style, part, &text);
        if (r < 0)
                return error_memory(last_error());
        if (text.length > INT_MAX)
                return error_set(last_error(), -EOVERFLOW, "the sheet is longer than %d bytes", INT_MAX);
        return snprintf(buffer, size, "%s", buffer_text(&text));
}

static int compile(struct threadperf *tp, const char *events, const char *const *metrics, struct error *error)
{
        _cleanup_(strings_done) struct strings event_lists = {}, formulas = {};

        if (events && strings_add(&event_lists, events) < 0)
                return error_memory(error);
        for (; metrics && *metrics; metrics++)
                if (strings_add(&formulas, *metrics) < 0)
                        return error_memory(error);

        const struct plan_spec spec = { .events = &event_lists,
                                        .metrics = &formulas,
                                        .user_only = machine_user_only(),
                                        .no_latency = true };
        int r = plan_new(&spec, &tp->ledger.plan, error);
        if (r >= 0)
                r = plan_new(&spec, &tp->window.plan, error);
        if (r >= 0)
                r = layout_init(&tp->layout, tp->ledger.plan, error);

        for (size_t i = 0; r >= 0 && i < plan_source_count(tp->ledger.plan); i++) {
                const struct error *reason = plan_source(tp->ledger.plan, i)->unavailable;
                if (reason && plan_mark_unavailable(tp->window.plan, i, reason) < 0)
                        r = error_memory(error);
        }
        return r;
}

DEFINE_CLEANUP(struct threadperf *, threadperf_free)

static int create(const char *events, const char *const *metrics, pid_t tid, struct threadperf **ret,
                  struct error *error)
{
        if (tid < 0)
                return error_set(error, -EINVAL, "%d is not a thread id", tid);
        /* Where every counter is denied, no open would notice. */
        if (tid > 0 && kill(tid, 0) < 0 && errno == ESRCH)
                return error_set(error, -ESRCH, "there is no thread %d", tid);

        _cleanup_(threadperf_freep) struct threadperf *tp = calloc(1, sizeof(*tp));
        if (!tp)
                return error_memory(error);

        int r = compile(tp, events, metrics, error);
        if (r >= 0)
                r = recorders_init(tp, error);
        if (r < 0)
                return r;
        tp->taken_tag = regions_find_taken_tag(tp->ledger.plan);

        struct window *window = &tp->window;
        window->tally = tally_new(window->plan);
        window->begin = sample_new(&tp->layout);
        window->end = sample_new(&tp->layout);
        if (!window->tally || !window->begin || !window->end)
                return error_memory(error);

        struct recorder *recorder;
        r = tid > 0 ? sampler_new(&tp->layout, tid, &window->other_thread, error)
                    : recorder_get(tp, &recorder, error);
        if (r < 0)
                return r;
        *ret = TAKE_PTR(tp);
        return 0;
}

int threadperf_new_metrics(const char *events, const char *const *metrics, pid_t tid, struct threadperf **ret)
{
        if (!ret)
                return refuse_null(__func__);

        /* libpfm4 matches names without regard to case, which in a Turkish locale fails on every I. */
        locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t) 0);
        if (!plain)
                return error_memory(last_error());

        locale_t hosts = uselocale(plain);
        int r = create(events, metrics, tid, ret, last_error());
        uselocale(hosts);
        freelocale(plain);
        return r;
}

int threadperf_new_thread(const char *events, pid_t tid, struct threadperf **ret)
{
        return threadperf_new_metrics(events, NULL, tid, ret);
}

int threadperf_new(const char *events, struct threadperf **ret)
{
        return threadperf_new_metrics(events, NULL, THREADPERF_CALLING_THREAD, ret);
}

void threadperf_free(struct threadperf *tp)
{
        if (!tp)
                return;
        recorders_free(tp);
        sampler_free(tp->window.other_thread);
        tally_free(tp->window.tally);
        plan_free(tp->window.plan);
        free(tp->window.begin);
        free(tp->window.end);
        ledger_clear(&tp->ledger);
        layout_done(&tp->layout);
        plan_free(tp->ledger.plan);
        free(tp);
}
