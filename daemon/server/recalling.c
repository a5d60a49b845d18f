#include "daemon/server/recalling.h"

#include "base/cleanup.h"
#include "daemon/history/recall.h"

struct recalling {
        struct stream stream;
        struct recall *recall;
        struct buffer line;
        handler_t *handle;
};

static void recalling_free(struct stream *stream)
{
        struct recalling *recalling = (struct recalling *) stream;

        recall_free(recalling->recall);
        buffer_done(&recalling->line);
        free(recalling);
}

static int recalling_advance(struct stream *stream, struct call *call, struct error *error)
{
        struct recalling *recalling = (struct recalling *) stream;
        struct request *request = &call->server->request;

        int r = recall_poll(recalling->recall, error);
        if (r <= 0)
                return r ?: STREAM_WAIT;

        call_release_stream(call);
        call->recall = recalling->recall;
        r = request_from_line(recalling->line.data, recalling->line.length - 1, request, error)
                    ?: recalling->handle(call, request, error);
        call->recall = NULL;
        recalling_free(stream);
        return r < 0 ? r : call->stream ? STREAM_MORE : STREAM_DONE;
}

int handle_after_recall(struct call *call, const struct request *request, handler_t *handle,
                        struct error *error)
{
        struct recalling *recalling = malloc(sizeof(*recalling));
        if (!recalling)
                return error_memory(error);

        *recalling = (struct recalling){ .stream = { .advance = recalling_advance, .free = recalling_free },
                                         .handle = handle };
        call_begin_stream(call, &recalling->stream);
        int r = request_to_line(request, &recalling->line, error);
        if (r < 0)
                return r;

        recalling->recall = recall_new(call->server->history,
                                       request->operands.count > 0 ? request->operands.items[0] : NULL);
        return recalling->recall ? 0 : error_memory(error);
}
