#include "client/validate/meter.h"

#include <stdio.h>
#include <sys/socket.h>

#include "client/report.h"

void round_done(struct round *round)
{
        buffer_done(&round->output);
        strings_done(&round->notes);
}

static int ask(struct link *link, const struct round *round, pid_t tid, struct error *error)
{
        _cleanup_(request_done) struct request request = { .verb = &verb_table[round->verb] };
        char id[sizeof("-2147483648")];

        (void) snprintf(id, sizeof(id), "%d", tid);
        int r = request_add(&request, OPTION_TID, id) ?: request_add(&request, OPTION_EVENTS, round->events);
        if (round->verb == VERB_STAT)
                r = r ?: request_add(&request, OPTION_BY, "total") ?: request_add(&request, OPTION_FORMAT, "json");
        return r < 0 ? error_memory(error) : link_ask(link, &request, error);
}

/* Returns 1 when counting has begun, or 0 at the reply's end. */
static int read_reply(struct link *link, struct round *round, struct error *error)
{
        for (;;) {
                struct frame frame;
                int r = link_read(link, &frame, error);
                if (r < 0)
                        return r;

                if (frame.kind == FRAME_BEGUN || frame.kind == FRAME_EXIT) {
                        round->status = frame.status;
                        return round->output.failed ? error_memory(error) : frame.kind == FRAME_BEGUN;
                }
                if (frame.kind == FRAME_OUT)
                        buffer_add(&round->output, frame.payload, frame.length);
                if ((frame.kind == FRAME_NOTE || frame.kind == FRAME_ERROR) && frame.length > 0) {
                        _cleanup_free_ char *line = strndup(frame.payload, frame.length - 1);
                        if (!line || strings_add(&round->notes, line) < 0)
                                return error_memory(error);
                }
        }
}

/* The stop gets an empty reply of its own. */
static int stop(struct link *link, struct round *round, struct error *error)
{
        _cleanup_(round_done) struct round empty = { 0 };

        send(link_fd(link), STOP_LINE, strlen(STOP_LINE), MSG_NOSIGNAL);
        return read_reply(link, round, error) ?: read_reply(link, &empty, error);
}

static int measure(struct meter *meter, struct round *round, struct error *error)
{
        _cleanup_(worker_freep) struct worker *worker = NULL;

        int r = worker_new(round->workload, round->amount, &meter->stage, &worker, error)
                        ?: ask(meter->link, round, worker_tid(worker), error)
                        ?: read_reply(meter->link, round, error);
        if (r <= 0)
                return r;

        struct error failure;
        int code = worker_run(worker, round->facts, &failure);
        r = stop(meter->link, round, error);
        if (r < 0 || code >= 0)
                return MIN(r, 0);
        *error = failure;
        return code;
}

/* Whether it serves this user shows only in its answer. */
static int connect_service(struct meter *meter, const struct request *request, struct error *error)
{
        _cleanup_(round_done) struct round round = { 0 };

        return link_connect(link_socket_path(request), &meter->link, error)
                       ?: link_ask(meter->link, &(struct request){ .verb = &verb_table[VERB_LIST] }, error)
                       ?: read_reply(meter->link, &round, error);
}

int meter_open(struct meter *meter, const struct request *request, struct error *error)
{
        const char *engine = request->values[OPTION_ENGINE];

        meter->measure = measure;
        int r = engine ? -ENOENT : connect_service(meter, request, error);
        if (r != -ENOENT && r != -EACCES)
                return r;
        if (r == -EACCES) {
                report_error(r, error);
                report_text("using a private daemon");
        }
        link_free(TAKE_PTR(meter->link));
        return link_start_private(engine ?: "auto", &meter->link, error);
}

void meter_done(struct meter *meter)
{
        link_free(TAKE_PTR(meter->link));
        stage_done(&meter->stage);
}
