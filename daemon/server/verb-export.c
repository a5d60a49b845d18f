/* export: a row for each step and pool, or those rows as a chart or a timeline. */

#include "daemon/server/export.h"
#include "daemon/server/handlers.h"
#include "daemon/server/narrowing.h"
#include "daemon/server/tracks.h"
#include "sheet/chart.h"

struct export
{
        struct walk walk;
        struct layout layout;
        struct choice choice;
        char *sort;
        struct sheet *sheet; /* one step at a time */
        struct sheet_stream document;
        struct chart *chart;  /* in place of the document */
        struct tracks tracks; /* the same, if it has columns */
        int64_t origin;       /* of the tracks: the first step's start */
};

static void export_done(struct walk *walk)
{
        struct export *export = (struct export *) walk;

        tracks_done(&export->tracks);
        chart_free(export->chart);
        sheet_free(export->sheet);
        choice_done(&export->choice);
        free(export->sort);
}

static int add_row(struct export *export, const struct step *step, const struct step_row *row)
{
        const struct watch *watch = steps_watch(export->walk.steps);
        struct cell *cell = sheet_add_row(export->sheet);
        if (!cell)
                return -ENOMEM;

        *cell++ = cell_count((uint64_t) step->start * NSEC_PER_SEC);
        *cell++ = cell_text(watch_info(watch)->spec.name);
        if (export->layout.view == VIEW_POOL) {
                *cell++ = cell_text(row->unit);
                *cell++ = cell_text(row->process);
                *cell++ = cell_text(row->pool);
        }

        size_t count = choice_column_count(&export->choice, watch_plan(watch));
        uint32_t status = step->status;
        if (row->tally) {
                cell[0] = cell_count(row->extent.threads);
                status |= choice_fill(&export->choice, row->tally, &row->extent, cell + 1);
        } else
                cell[count] = cell_count(0); /* the time observed */
        cell[count + 1] = cell_count(status);
        return 0;
}

static int fill_sheet(struct export *export, const struct step *step, struct error *error)
{
        int r = 0;

        sheet_clear_rows(export->sheet);
        /* A gap must show, even where no pool is known. */
        if (export->layout.view == VIEW_TOTAL || (!step->observed && step->n_pools == 0))
                r = add_row(export, step, &step->total);
        for (size_t i = 0; r >= 0 && i < step->n_pools; i++)
                r = add_row(export, step, &step->pools[i]);
        if (r < 0)
                return error_memory(error);
        return export->chart ? 0 : sheet_sort(export->sheet, export->sort, export->layout.limit, error);
}

static int take(struct walk *walk, _unused_ struct call *call, const struct step *step, struct buffer *text,
                struct error *error)
{
        struct export *export = (struct export *) walk;
        int r;

        if (!step) {
                sheet_clear_rows(export->sheet);
                r = export->chart ? chart_render_svg(export->chart, text)
                                  : sheet_stream_add(&export->document, export->sheet, text)
                                            ?: sheet_stream_end(&export->document, text);
                return r < 0 ? error_memory(error) : STREAM_DONE;
        }

        r = fill_sheet(export, step, error);
        if (r < 0)
                return r;
        r = export->chart ? chart_add(export->chart, export->sheet)
                          : sheet_stream_add(&export->document, export->sheet, text);
        return r < 0 ? error_memory(error) : STREAM_MORE;
}

/* Of the pools that are shown. */
static int add_total(struct export *export, const struct step *step)
{
        if (!steps_are_narrowed(export->walk.steps))
                return add_row(export, step, &step->total);

        _cleanup_(tally_freep) struct tally *sum = tally_new(watch_plan(steps_watch(export->walk.steps)));
        struct step_row total = { "", "", "", .tally = sum, .extent.time = step->total.extent.time };
        if (!sum)
                return -ENOMEM;

        for (const struct step_row *pool = step->pools; pool < step->pools + step->n_pools; pool++) {
                total.extent.threads += pool->extent.threads;
                total.extent.lifetime += pool->extent.lifetime;
                if (tally_merge(sum, pool->tally) < 0)
                        return -ENOMEM;
        }
        return add_row(export, step, &total);
}

static int take_for_timeline(struct walk *walk, _unused_ struct call *call, const struct step *step,
                             struct buffer *text, struct error *error)
{
        struct export *export = (struct export *) walk;
        struct tracks *tracks = &export->tracks;

        if (tracks->packer.n_columns == 0) {
                export->origin = step ? step->start : wall_second();
                tracks_pack_head(tracks,
                                 (struct trace_head){ .source = TRACE_OF_HISTORY,
                                                      .realtime = (uint64_t) export->origin * NSEC_PER_SEC });
        }
        if (!step) {
                tracks_pack_end(tracks, 0, 0);
                return tracks_take(tracks, text) < 0 ? error_memory(error) : STREAM_DONE;
        }

        int r = fill_sheet(export, step, error);
        if (r < 0)
                return r;
        tracks_pack_step(tracks, export->sheet, (uint64_t) (step->start - export->origin) * NSEC_PER_SEC,
                         (uint64_t) (step->end - step->start) * NSEC_PER_SEC);

        if (step->observed) {
                sheet_clear_rows(export->sheet);
                if (add_total(export, step) < 0)
                        return error_memory(error);
                tracks_add_total(tracks, export->sheet);
        }
        return tracks_take(tracks, text) < 0 ? error_memory(error) : STREAM_MORE;
}

static bool wants_timeline(const struct request *request)
{
        return trace_is_format(request->values[OPTION_FORMAT]);
}

static bool wants_chart(const struct request *request)
{
        return request->values[OPTION_FORMAT] && streq(request->values[OPTION_FORMAT], "svg");
}

static int read_layout(const struct request *request, struct layout *ret, struct error *error)
{
        struct request as_sheet = *request;
        const char **format = &as_sheet.values[OPTION_FORMAT];
        enum format ignored;

        *format = wants_chart(request) || wants_timeline(request) ? "printf" : *format ?: "csv";
        if (format_from_name(*format, &ignored, error) < 0)
                return error_remedy(error, -EINVAL, "use csv, printf, json, svg, perfetto or xplane");
        if (wants_timeline(request) &&
            (request->values[OPTION_LIMIT] || request->values[OPTION_SORT] || request->values[OPTION_WIDE])) {
                error_set(error, -EINVAL, "a timeline has a track for every pool and event");
                return error_remedy(error, -EINVAL, "leave out --sort, --limit and --wide");
        }
        if (wants_chart(request) && (request->values[OPTION_LIMIT] || request->values[OPTION_SORT])) {
                error_set(error, -EINVAL, "a chart orders and limits its pools by itself");
                return error_remedy(error, -EINVAL,
                                    "leave out --sort and --limit; --wide TAG chooses what it draws");
        }
        return layout_from_request(&as_sheet, ret, error) ?: layout_check_for_history(ret, error);
}

static int export_long(struct call *call, const struct request *request, const struct layout *layout,
                       const struct steps_query *query, struct error *error)
{
        struct export *export = walk_begin(call, sizeof(*export));
        if (!export || (layout->sort && !(export->sort = strdup(layout->sort))))
                return error_memory(error);

        export->walk.take = wants_timeline(request) ? take_for_timeline : take;
        export->walk.done = export_done;
        export->layout = *layout;
        export->document.style = layout->style;
        int r = walk_open_narrowed(call, request, layout, query, &export->walk.steps, error);
        if (r < 0)
                return r;

        const struct steps *steps = export->walk.steps;
        r = choice_from_request(request, watch_plan(steps_watch(steps)), &export->choice, error);
        if (r < 0)
                return r;

        const struct sheet_query head = {
                .view = layout->view, .choice = export->choice, .head_only = true, .step = true
        };
        r = watch_sheet(steps_watch(steps), &head, &export->sheet, &call->notes, error)
                    ?: sheet_sort(export->sheet, export->sort, 0, error);
        if (r >= 0 && wants_timeline(request))
                r = tracks_begin(&export->tracks, export->sheet, error);
        if (r >= 0 && wants_chart(request))
                r = chart_new(export->sheet, request->values[OPTION_WIDE],
                              (uint64_t) steps_query(steps)->step * NSEC_PER_SEC, &export->chart, error);
        return r >= 0 && walk_explain(&export->walk, call) < 0 ? error_memory(error) : r;
}

int handle_export(struct call *call, const struct request *request, struct error *error)
{
        struct steps_query query;
        struct layout layout = { 0 };

        int r = read_layout(request, &layout, error) ?: steps_query_from_request(request, &query, error);
        if (r < 0)
                return r;

        query.by_pool = layout.view == VIEW_POOL;
        if (!request->values[OPTION_WIDE] || wants_chart(request))
                return export_long(call, request, &layout, &query, error);
        if (query.by_pool && !layout.sort && !request->values[OPTION_COLUMN])
                return export_wide(call, request, &layout, &query, error);

        error_set(error, -EINVAL, "--wide gives a column for each pool, largest first");
        return error_remedy(error, -EINVAL, "leave out %s",
                            layout.sort     ? "--sort"
                            : query.by_pool ? "-e"
                                            : "--by total");
}
