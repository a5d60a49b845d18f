#include "daemon/server/call.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "wire/frame.h"

enum {
        BACKLOG_SIZE = 32 * 1024, /* with this much unsent, a client gets no more until it reads */
        KEPT_SIZE = 64 * 1024     /* larger buffers are given back */
};

void call_mark_arrival(struct call *call)
{
        call->arrival_generation = call->server->refresher.generation;
}

int call_refresh(struct call *call, struct error *error)
{
        struct refresher *refresher = &call->server->refresher;
        return refresher->generation > call->arrival_generation ? 0 : refresher_run(refresher, error);
}

static void recycle(struct buffer *buffer)
{
        if (buffer->capacity > KEPT_SIZE)
                buffer_done(buffer);
        else
                buffer_clear(buffer);
}

struct buffer *call_text(struct call *call)
{
        buffer_clear(&call->server->scratch);
        return &call->server->scratch;
}

static void send_notes(struct call *call)
{
        for (size_t i = 0; i < call->notes.count; i++)
                frame_add_line(&call->output, FRAME_NOTE, call->notes.items[i]);
        strings_done(&call->notes);
}

int call_send(struct call *call, struct error *error)
{
        struct buffer *text = &call->server->scratch;
        bool failed = text->failed;

        send_notes(call);
        if (!failed && text->length > MAX(KEPT_SIZE, call->output.length))
                frame_move(&call->output, FRAME_OUT, text);
        else if (!failed && text->length > 0)
                frame_add(&call->output, FRAME_OUT, text->data, text->length);
        recycle(text);
        return failed ? error_memory(error) : 0;
}

int call_note(struct call *call, const char *format, ...)
{
        char note[sizeof(struct error)];
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(note, sizeof(note), format, arguments);
        va_end(arguments);
        return strings_add(&call->notes, note);
}

int call_tell_once(struct call *call, const struct strings *notes, struct strings *told)
{
        for (size_t i = 0; i < notes->count; i++)
                if (!strings_contain(told, notes->items[i]) &&
                    (strings_add(told, notes->items[i]) < 0 ||
                     strings_add(&call->notes, notes->items[i]) < 0))
                        return -ENOMEM;
        return 0;
}

bool call_has_room(const struct call *call)
{
        return call->output.length - call->sent < BACKLOG_SIZE;
}

void call_mark_sent(struct call *call, size_t size)
{
        struct buffer *output = &call->output;

        call->sent += size;
        if (call->sent == output->length) {
                recycle(output);
                call->sent = 0;
        } else if (call_has_room(call)) {
                /* More is about to be added, and a client that is always a little behind must not grow it. */
                struct buffer rest = { 0 };
                buffer_add(&rest, output->data + call->sent, output->length - call->sent);
                buffer_done(output);
                *output = rest;
                call->sent = 0;
        }
}

void call_begin_stream(struct call *call, struct stream *stream)
{
        call->stream = stream;
        call->server->n_streams++;
}

void call_announce(struct call *call)
{
        send_notes(call);
        frame_add(&call->output, FRAME_BEGUN, "", 0);
}

void call_release_stream(struct call *call)
{
        call->stream = NULL;
        call->server->n_streams--;
}

static void end_stream(struct call *call)
{
        struct stream *stream = call->stream;
        if (!stream)
                return;
        call_release_stream(call);
        stream->free(stream);
}

void call_finish(struct call *call, int code, const struct error *error)
{
        end_stream(call);
        send_notes(call);
        if (code < 0)
                frame_add_error(&call->output, FRAME_ERROR, error);
        frame_add_exit(&call->output, code < 0 ? error_exit_status(code) : call->status);
        call->status = EXIT_SUCCESS;
}

void call_done(struct call *call)
{
        end_stream(call);
        strings_done(&call->notes);
        buffer_done(&call->output);
}
