#include "daemon/server/checker.h"

#include "daemon/watch/samples.h"

int checker_init(struct checker *checker, const struct request *request, struct error *error)
{
        _cleanup_(judge_spec_done) struct judge_spec spec = { 0 };
        const char *const *values = request->values;

        int r = request_collect(request, OPTION_CHECK, &spec.expressions);
        for (size_t i = 1; r >= 0 && i < request->operands.count; i++)
                r = strings_add(&spec.expressions, request->operands.items[i]);
        if (r < 0)
                return error_memory(error);

        if (spec.expressions.count == 0) {
                if (!values[OPTION_SKIP] && !values[OPTION_SAMPLES] && !values[OPTION_PASS])
                        return 0;
                error_set(error, -EINVAL, "--skip, --samples and --pass are for checks");
                return error_remedy(error, -EINVAL, "add --check EXPR");
        }

        checker->view = VIEW_TOTAL;
        checker->style.color = values[OPTION_COLOR];
        return request_number(request, OPTION_SKIP, 0, UINT32_MAX, &spec.skip, error)
                       ?: request_number(request, OPTION_SAMPLES, 0, UINT32_MAX, &spec.samples, error)
                       ?: request_number(request, OPTION_PASS, 1, UINT32_MAX, &spec.pass, error)
                       ?: view_from_name(values[OPTION_CHECK_BY] ?: values[OPTION_BY] ?: "total", &checker->view, error)
                       ?: judge_new(&spec, &checker->judge, error);
}

void checker_done(struct checker *checker)
{
        judge_free(TAKE_PTR(checker->judge));
}

int checker_take_window(struct checker *checker, const struct watch *watch, uint64_t start,
                        struct error *error)
{
        judge_begin_step(checker->judge, start);
        return watch_judge_window(watch, checker->view, checker->judge, error);
}

static int take_row(struct checker *checker, const struct step *step, const struct step_row *row,
                    struct buffer *label, struct error *error)
{
        buffer_clear(label);
        pool_add_label(row->unit, row->process, row->pool, label);
        if (label->failed)
                return error_memory(error);

        const struct judged_row judged = { .label = buffer_text(label),
                                           .tally = row->tally,
                                           .extent = row->extent,
                                           .status = step->status };
        return judge_add_row(checker->judge, &judged, error);
}

int checker_take_step(struct checker *checker, const struct step *step, struct error *error)
{
        _cleanup_(buffer_done) struct buffer label = { 0 };
        int r = 0;

        judge_begin_step(checker->judge, (uint64_t) step->start * NSEC_PER_SEC);
        /* A gap must count, even where no pool is known. */
        if (checker->view == VIEW_TOTAL || (step->n_pools == 0 && step->status & (STATUS_GAP | STATUS_LOST)))
                return take_row(checker, step, &step->total, &label, error);
        for (size_t i = 0; r >= 0 && i < step->n_pools; i++)
                r = take_row(checker, step, &step->pools[i], &label, error);
        return r;
}

int checker_report(const struct checker *checker, struct call *call, struct buffer *out, struct error *error)
{
        _cleanup_(findings_done) struct findings findings = { 0 };

        if (judge_conclude(checker->judge, &findings) < 0)
                return error_memory(error);
        report_render(&findings, &checker->style, out);
        call->status = verdict_exit_status(findings.verdict);
        return out->failed ? error_memory(error) : 0;
}
