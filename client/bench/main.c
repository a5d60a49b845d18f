/* perfctl bench: memory bandwidth and counters, side by side. It needs no daemon. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include "client/bench/resources.h"
#include "client/bench/results.h"
#include "client/output.h"
#include "client/report.h"
#include "counter/machine.h"

struct bench {
        struct request request;
        struct bench_spec spec;
        struct sheet_style style;
        uint64_t limit;
        struct plan *plan;
        struct layout layout;
        struct sheet *sheet;
        struct strings notes; /* why some values are NA */
        bool shows_progress;
};

static void bench_done(struct bench *bench)
{
        strings_done(&bench->notes);
        sheet_free(bench->sheet);
        layout_done(&bench->layout);
        plan_free(bench->plan);
        request_done(&bench->request);
}

static int compile_events(struct bench *bench, struct error *error)
{
        _cleanup_(strings_done) struct strings events = { 0 }, metrics = { 0 };

        if (request_collect(&bench->request, OPTION_EVENTS, &events) < 0 ||
            request_collect(&bench->request, OPTION_METRIC, &metrics) < 0)
                return error_memory(error);

        const struct plan_spec spec = { .events = &events,
                                        .metrics = &metrics,
                                        .hardware_defaults = machine_has_pmu(),
                                        .user_only = machine_user_only(),
                                        .no_latency = true };
        int r = plan_new(&spec, &bench->plan, error);
        return r < 0 ? r : layout_init(&bench->layout, bench->plan, error);
}

/* The rows keep the order in which they ran, unless --sort was given. */
static int arrange_rows(struct bench *bench, struct error *error)
{
        const char *key = bench->request.values[OPTION_SORT];

        if (key)
                return sheet_sort(bench->sheet, key, bench->limit, error);
        sheet_truncate(bench->sheet, bench->limit);
        return 0;
}

static int begin_sheet(struct bench *bench, struct error *error)
{
        const char *const *values = bench->request.values;

        bench->limit = SIZE_MAX;
        bench->style = (struct sheet_style){ .decimal_comma = values[OPTION_DECIMAL_COMMA],
                                             .bom = values[OPTION_BOM],
                                             .fit = true };
        bench->sheet = sheet_new();
        if (!bench->sheet)
                return error_memory(error);

        int r = request_number(&bench->request, OPTION_LIMIT, 0, SIZE_MAX, &bench->limit, error);
        if (r >= 0)
                r = sheet_style_set_format(&bench->style, values[OPTION_FORMAT], error);
        if (r >= 0)
                r = results_add_columns(bench->sheet, bench->plan, bench->style.format, error);
        return r < 0 ? r : arrange_rows(bench, error);
}

/* Whatever can be refused is refused here. */
static int prepare(struct bench *bench, char **arguments, struct error *error)
{
        struct resources resources;

        int r = request_from_arguments(arguments, &bench->request, error);
        if (r >= 0 && bench->request.verb != &verb_table[VERB_BENCH])
                r = error_set(error, -EINVAL, "run this as 'perfctl bench'");
        if (r >= 0)
                r = resources_read("", &resources, error);
        if (r >= 0)
                r = spec_from_request(&bench->request, &resources, &bench->spec, error);
        if (r >= 0)
                r = schedule_check(&bench->spec, error);
        if (r >= 0)
                r = compile_events(bench, error);
        return r < 0 ? r : begin_sheet(bench, error);
}

static int measure(struct bench *bench, size_t index, struct error *error)
{
        const struct bench_spec *spec = &bench->spec;
        const struct combination combination = spec_combination(spec, index);
        const struct combination_names names = combination_names(&combination);

        _cleanup_(scores_freep) struct scores *scores = scores_new(spec, &combination, bench->plan);
        if (!scores)
                return error_memory(error);

        while (scores->launches < spec->launches) {
                if (bench->shows_progress)
                        fprintf(stderr, "[%zu/%zu] %s, launch %" PRIu64 " of %" PRIu64 " ", index + 1,
                                spec_combination_count(spec), names.whole, scores->launches + 1,
                                spec->launches);
                int r = scores_launch(scores, spec, &bench->layout, bench->plan, error);
                if (bench->shows_progress)
                        fputs("\r\033[K", stderr);
                if (r < 0)
                        return error_prefix(error, r == -EINVAL ? -EIO : r, "%s", names.whole);
        }

        for (size_t i = 0; i < scores->count; i++)
                if (tally_note_reasons(scores->items[i].tally, &bench->notes) < 0)
                        return error_memory(error);
        return results_add_rows(bench->sheet, scores, bench->style.format) < 0 ? error_memory(error) : 0;
}

static int print_results(struct bench *bench, struct output *output, struct error *error)
{
        _cleanup_(buffer_done) struct buffer text = { 0 };

        for (size_t i = 0; i < bench->notes.count; i++)
                report_text(bench->notes.items[i]);

        int r = arrange_rows(bench, error);
        if (r >= 0 && sheet_render(bench->sheet, &bench->style, SHEET_WHOLE, &text) < 0)
                r = error_memory(error);
        if (r >= 0)
                r = output_write(output, text.data, text.length, error);
        return r < 0 ? r : output_commit(output, error);
}

int main(int argc, char **argv)
{
        _cleanup_(bench_done) struct bench bench = { .shows_progress = isatty(STDERR_FILENO) };
        _cleanup_(output_freep) struct output *output = NULL;
        struct rlimit descriptors;
        struct error error;

        /* Every worker has counters of its own. */
        if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
                setrlimit(RLIMIT_NOFILE, &(struct rlimit){ descriptors.rlim_max, descriptors.rlim_max });

        int r = prepare(&bench, argv + (argc > 0), &error);
        if (r >= 0)
                r = output_open(bench.request.values[OPTION_OUTPUT], STDOUT_FILENO, &output, &error);
        for (size_t i = 0; r >= 0 && i < spec_combination_count(&bench.spec); i++)
                r = measure(&bench, i, &error);
        if (r >= 0)
                r = print_results(&bench, output, &error);
        return r < 0 ? report_error(r, &error) : EXIT_SUCCESS;
}
