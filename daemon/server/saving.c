#include "daemon/server/saving.h"

#include <stdlib.h>

#define PATIENCE (2 * NSEC_PER_SEC)

struct saving {
        struct stream stream;
        uint64_t ticket;
        char text[];
};

static int send_text(struct call *call, const char *text, struct error *error)
{
        buffer_puts(call_text(call), text);
        return call_send(call, error);
}

static int saving_advance(struct stream *stream, struct call *call, struct error *error)
{
        const struct saving *saving = (struct saving *) stream;
        const struct history *history = call->server->history;
        bool served = history_has_served(history, saving->ticket);

        if (!served && clock_ns(CLOCK_MONOTONIC) < stream->wake_at)
                return STREAM_WAIT;

        const struct error *problem = history_state(history).problem;
        if ((problem || !served) && call_note(call, "done, but not saved, so a restart may undo it: %s",
                                              problem ? problem->message : "the disk is slow") < 0)
                return error_memory(error);
        return send_text(call, saving->text, error);
}

static void saving_free(struct stream *stream)
{
        free(stream);
}

int reply_when_saved(struct call *call, const char *text, struct error *error)
{
        size_t size = strlen(text) + 1;
        struct saving *saving = call->server->history ? malloc(sizeof(*saving) + size) : NULL;
        if (!saving)
                return send_text(call, text, error);

        saving->stream = (struct stream){ .advance = saving_advance,
                                          .free = saving_free,
                                          .wake_at = clock_ns(CLOCK_MONOTONIC) + PATIENCE };
        saving->ticket = history_ticket(call->server->history);
        memcpy(saving->text, text, size);
        call_begin_stream(call, &saving->stream);
        return 0;
}
