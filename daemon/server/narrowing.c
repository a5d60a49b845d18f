#include "daemon/server/narrowing.h"

void sheet_query_done(struct sheet_query *query)
{
        row_filter_done(&query->filter);
        choice_done(&query->choice);
}

int row_filter_from_request(struct call *call, const struct request *request, struct row_filter *filter,
                            struct error *error)
{
        if (request_collect(request, OPTION_ROW_POOL, &filter->pools) < 0 ||
            request_collect(request, OPTION_ROW_PROCESS, &filter->processes) < 0 ||
            request_collect(request, OPTION_ROW_UNIT, &filter->units) < 0)
                return error_memory(error);

        uint64_t tid = 0;
        int r = request_number(request, OPTION_ROW_TID, 1, INT32_MAX, &tid, error);
        if (r >= 0 && tid > 0)
                filter->tid = monitor_translate_id(call->server->monitor, call->peer.pid, (int32_t) tid);
        return r;
}

int sheet_filter_from_request(struct call *call, const struct request *request, const struct layout *layout,
                              struct row_filter *filter, struct error *error)
{
        int r = row_filter_from_request(call, request, filter, error)
                        ?: row_filter_check(filter, layout->view, error);
        if (r < 0 || layout->style.format != FORMAT_PROMETHEUS ||
            !(row_filter_names_any(filter) || request->values[OPTION_COLUMN]))
                return r;

        error_set(error, -EINVAL, "Prometheus is given all of a watch's series");
        return error_remedy(error, -EINVAL, "choose among them in PromQL, or use -f printf, csv or json");
}

int note_no_row(struct call *call, const struct watch *watch, struct error *error)
{
        return call_note(call, "no row of watch '%s' matches", watch_info(watch)->spec.name) < 0
                       ? error_memory(error)
                       : 0;
}

int choice_from_request(const struct request *request, const struct plan *plan, struct choice *choice,
                        struct error *error)
{
        int r = 0;

        if (request->values[OPTION_HISTOGRAM] && request->values[OPTION_COLUMN]) {
                error_set(error, -EINVAL, "--histogram draws one item, and has no columns to choose");
                return error_remedy(error, -EINVAL, "leave out -e");
        }
        for (size_t i = 0; r >= 0 && i < request->n_arguments; i++)
                if (request->arguments[i].option == OPTION_COLUMN)
                        r = choice_add(choice, plan, request->arguments[i].value, error);
        if (r < 0 || choice->count > 0 || !request->values[OPTION_COLUMN])
                return r;

        error_set(error, -EINVAL, "-e names no column but time");
        return error_remedy(error, -EINVAL, "name an event; 'perfctl get WATCH time' gives the time alone");
}
