/* A request in progress, as a verb sees it: who asks, and where the reply goes. */
#pragma once

#include <sys/socket.h>

#include "daemon/server/server.h"

struct call;

/* What a stream's advance() returns, unless it fails. */
enum {
        STREAM_DONE = 0,
        STREAM_WAIT, /* for wake_at, a refresh, a stop or room; it may also be called for no reason */
        STREAM_MORE, /* call again once the client has read enough, and the other clients have had their turn
                      */
};

/* A reply that outlasts its handler. Embed this first in a struct of your own. */
struct stream {
        int (*advance)(struct stream *stream, struct call *call, struct error *error);
        /* After the last advance(), or when the client has gone. */
        void (*free)(struct stream *stream);
        uint64_t wake_at; /* CLOCK_MONOTONIC, or 0 */
        bool stopping;    /* the client has asked it to end */
};

struct call {
        struct server *server;
        struct ucred peer;
        struct strings notes; /* are sent with the next output, or at the end */
        int status;           /* the exit status of a reply that ends without an error */

        const struct recall *recall; /* see recalling.h */

        struct stream *stream;
        struct buffer output; /* frames, of which the first `sent` bytes are gone */
        size_t sent;
        uint64_t arrival_generation;
};

/* Brings the watches up to some moment after the request arrived. Requests that came together share that. */
int call_refresh(struct call *call, struct error *error);

/* An empty buffer to render into, for call_send(). It is shared, so send before you return. */
struct buffer *call_text(struct call *call);
/* Sends the notes, and what was written to call_text(). */
int call_send(struct call *call, struct error *error);
int call_note(struct call *call, const char *format, ...) _printf_(2, 3);
/* Notes those that are not yet among `told`, and adds them to it. */
int call_tell_once(struct call *call, const struct strings *notes, struct strings *told);
/* False while the client is behind with its reading. */
bool call_has_room(const struct call *call);

/* Takes the stream over. The request's text does not last: a stream copies what it needs. */
void call_begin_stream(struct call *call, struct stream *stream);
/* Gives the stream back, so that another may begin. */
void call_release_stream(struct call *call);
/* Tells the client that counting has begun, so that it may run its command. */
void call_announce(struct call *call);

/* The rest is for the connection. */

/* Ends the reply and its stream, with `error` if `code` is negative. */
void call_finish(struct call *call, int code, const struct error *error);
void call_mark_arrival(struct call *call);
void call_mark_sent(struct call *call, size_t size);
void call_done(struct call *call);
