/* get, head, result and show */

#include "daemon/server/handlers.h"
#include "daemon/server/histogram.h"
#include "daemon/server/narrowing.h"
#include "daemon/server/selection.h"
#include "daemon/server/verb-metrics.h"
#include "daemon/server/walk.h"

int send_value(struct call *call, int code, const struct cell *value, struct error *error)
{
        if (code < 0 && code != -ENODATA)
                return code;

        struct buffer *text = call_text(call);
        cell_render_bare(code < 0 ? &(struct cell){ .kind = CELL_NA } : value, text);
        buffer_putc(text, '\n');
        return call_send(call, error) < 0 ? -ENOMEM : code;
}

int note_losses(struct call *call, const struct watch *watch, struct error *error)
{
        if (watch_status(watch) & STATUS_LOST &&
            call_note(call, "counts were lost, so this may be too low; see 'perfctl doctor'") < 0)
                return error_memory(error);
        return 0;
}

int handle_get(struct call *call, const struct request *request, struct error *error)
{
        if (request_has_period(request))
                return get_from_history(call, request, error);

        struct watch *watch;
        int r = find_watch(call, request, &watch, error);
        if (r < 0)
                return r;

        _cleanup_(row_filter_done) struct row_filter filter = { 0 };
        r = row_filter_from_request(call, request, &filter, error);
        if (r < 0)
                return r;

        struct cell value;
        r = watch_get(watch, request->operands.items[1], &filter, &value, error)
                    ?: note_losses(call, watch, error);
        return send_value(call, r, &value, error);
}

int send_watch(struct call *call, struct watch *watch, const struct sheet_query *query, const char *histogram,
               const struct layout *layout, enum sheet_part part, struct error *error)
{
        if (histogram)
                return send_histograms(call, watch, query, histogram, layout, error);
        if (layout->style.format == FORMAT_PROMETHEUS && part != SHEET_HEAD)
                return send_series(call, watch, layout, error);

        _cleanup_(sheet_freep) struct sheet *sheet = NULL;
        int r = watch_sheet(watch, query, &sheet, &call->notes, error);
        if (r >= 0 && part != SHEET_HEAD && sheet_row_count(sheet) == 0 &&
            row_filter_names_any(&query->filter))
                r = note_no_row(call, watch, error);
        return r < 0 ? r : send_sheet(call, sheet, layout, part, error);
}

static int send_part(struct call *call, const struct request *request, enum sheet_part part,
                     struct error *error)
{
        if (request_has_period(request))
                return sheet_from_history(call, request, part, error);

        struct layout layout;
        int r = layout_from_request(request, &layout, error);
        if (r < 0)
                return r;

        struct watch *watch;
        r = find_watch(call, request, &watch, error);
        if (r < 0)
                return r;

        _cleanup_(sheet_query_done) struct sheet_query query = { .view = layout.view,
                                                                 .head_only = part == SHEET_HEAD };
        r = sheet_filter_from_request(call, request, &layout, &query.filter, error)
                    ?: choice_from_request(request, watch_plan(watch), &query.choice, error);
        return r ?: send_watch(call, watch, &query, request->values[OPTION_HISTOGRAM], &layout, part, error);
}

int handle_head(struct call *call, const struct request *request, struct error *error)
{
        return send_part(call, request, SHEET_HEAD, error);
}

int handle_result(struct call *call, const struct request *request, struct error *error)
{
        return send_part(call, request, SHEET_RESULT, error);
}

int handle_show(struct call *call, const struct request *request, struct error *error)
{
        return send_part(call, request, SHEET_WHOLE, error);
}
