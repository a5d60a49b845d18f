#include "daemon/server/handlers.h"

#include "daemon/server/recalling.h"
#include "daemon/server/walk.h"

static const struct {
        handler_t *handle;
        bool without_monitor;
} handlers[VERB_COUNT] = {
        [VERB_STAT] = { handle_stat },
        [VERB_TRACE] = { handle_trace },
        [VERB_ADD] = { handle_add },
        [VERB_START] = { handle_start },
        [VERB_END] = { handle_end },
        [VERB_REMOVE] = { handle_remove },
        [VERB_LIST] = { handle_list },
        [VERB_GET] = { handle_get },
        [VERB_HEAD] = { handle_head },
        [VERB_RESULT] = { handle_result },
        [VERB_SHOW] = { handle_show },
        [VERB_EXPORT] = { handle_export },
        [VERB_DIFF] = { handle_diff },
        [VERB_TOP] = { handle_top },
        [VERB_METRICS] = { handle_metrics },
        [VERB_CHECK] = { handle_check },
        [VERB_CHECKS] = { handle_checks },
        [VERB_THREADS] = { handle_threads },
        [VERB_EVENTS] = { handle_events, .without_monitor = true },
        [VERB_DOCTOR] = { handle_doctor, .without_monitor = true },
};

static bool names_an_id(const struct request *request)
{
        const char *const *values = request->values;
        return values[OPTION_PID] || values[OPTION_TID] || values[OPTION_ROW_TID] ||
               values[OPTION_COMMAND_PID];
}

/* Only totals and pools have any, and a check of other rows must not wait for the disk. */
static bool checks_stored_steps(const struct request *request)
{
        const char *by = request->values[OPTION_CHECK_BY];
        return !request->values[OPTION_FOR] && (!by || streq(by, "total") || streq(by, "pool"));
}

static bool looks_back(enum verb_id id, const struct request *request)
{
        return id == VERB_EXPORT || id == VERB_DIFF || (id == VERB_CHECK && checks_stored_steps(request)) ||
               (id == VERB_LIST && request->values[OPTION_ALL]) || request_has_period(request);
}

static int dispatch(struct call *call, const struct request *request, struct error *error)
{
        enum verb_id id = verb_id(request->verb);

        if (!call->server->monitor && !handlers[id].without_monitor) {
                *error = call->server->why_no_monitor;
                return -ENODATA;
        }
        /* Here, the same number would be some other process. */
        if (call->peer.pid == 0 && names_an_id(request)) {
                error_set(error, -ESRCH,
                          "the daemon cannot see into your pid namespace, so it cannot find a process by id");
                return error_remedy(error, -ESRCH, "select by name, or run perfctl where the daemon runs");
        }
        if (!handlers[id].handle)
                return error_set(error, -EINVAL, "%s is perfctl's own, and no request", request->verb->name);
        if (call->server->history && looks_back(id, request))
                return handle_after_recall(call, request, handlers[id].handle, error);
        return handlers[id].handle(call, request, error);
}

void handle_line(struct call *call, char *line, size_t length)
{
        struct request *request = &call->server->request;
        struct error error;
        int r = 0;

        /* By the time that a stop is next, the reply that it was meant for has ended. */
        if (!line_is_stop(line, length)) {
                r = request_from_line(line, length, request, &error);
                if (r >= 0 && !request->verb)
                        return;
                call->server->requests++;
                if (r >= 0)
                        r = dispatch(call, request, &error);
        }
        if (r < 0 || !call->stream)
                call_finish(call, r, &error);
}
