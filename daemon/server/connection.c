#include "daemon/server/connection.h"

#include <poll.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "daemon/server/handlers.h"
#include "daemon/server/log.h"

enum {
        READ_SIZE = 16 * 1024,
        UNSENT_MAX = 64 * 1024 * 1024, /* over all clients */
        TURN_NS = 1000 * 1000,
};

struct connection {
        struct call call;
        int fd;
        /* Edge-triggered, so that a hang-up is seen even while we have stopped reading. */
        struct event *readable, *writable;
        struct event *timer;

        struct buffer input;
        size_t consumed;
        bool may_read;    /* read() has not yet said that there is no more */
        bool input_ended; /* the client may still be reading */
        bool discarding;  /* the rest of a request that was too long */

        size_t accounted;   /* our share of server->unsent */
        uint64_t last_sent; /* when the client last took something */
        bool stream_has_more;

        struct connection *prev, *next;
};

void connection_free(struct connection *connection)
{
        struct server *server = connection->call.server;
        struct event *events[] = { connection->readable, connection->writable, connection->timer };

        for (size_t i = 0; i < ELEMENTSOF(events); i++)
                if (events[i])
                        event_free(events[i]);
        call_done(&connection->call);
        closep(&connection->fd);
        buffer_done(&connection->input);

        DL_DELETE(server->connections, connection);
        server->n_connections--;
        server->unsent -= connection->accounted;
        free(connection);

        refresher_update(&server->refresher);
        if (server->is_private)
                event_base_loopbreak(server->base);
}

static size_t input_size(const struct connection *connection)
{
        return connection->input.length - connection->consumed;
}

static char *input_start(const struct connection *connection)
{
        return connection->input.data + connection->consumed;
}

/* The length of the next line with its newline, or 0 if that has not arrived. */
static size_t line_size(const struct connection *connection)
{
        const char *newline = input_size(connection) > 0
                                      ? memchr(input_start(connection), '\n', input_size(connection))
                                      : NULL;
        return newline ? (size_t) (newline - input_start(connection)) + 1 : 0;
}

static bool wants_input(const struct connection *connection)
{
        return connection->may_read && input_size(connection) <= REQUEST_SIZE_MAX &&
               line_size(connection) == 0;
}

static int receive(struct connection *connection)
{
        struct buffer *input = &connection->input;

        if (connection->consumed > 0) {
                memmove(input->data, input_start(connection), input_size(connection));
                input->length -= TAKE(connection->consumed, 0);
        }

        char bytes[READ_SIZE];
        ssize_t size = read(connection->fd, bytes, sizeof(bytes));
        if (size < 0 && errno != EAGAIN)
                return -errno;

        connection->may_read = size > 0;
        connection->input_ended = size == 0;
        if (size > 0) {
                buffer_add(input, bytes, (size_t) size);
                call_mark_arrival(&connection->call);
        }
        return input->failed ? -ENOMEM : 0;
}

static int flush(struct connection *connection)
{
        struct call *call = &connection->call;

        if (call->output.failed)
                return -ENOMEM;
        while (call->sent < call->output.length) {
                ssize_t size = send(connection->fd, call->output.data + call->sent,
                                    call->output.length - call->sent, MSG_NOSIGNAL);
                if (size < 0)
                        return errno == EAGAIN ? event_add(connection->writable, NULL) : -errno;
                call_mark_sent(call, (size_t) size);
                connection->last_sent = clock_ns(CLOCK_MONOTONIC);
        }
        return event_del(connection->writable);
}

/* Answers or skips the next piece of input. False if more must arrive first. */
static bool take_request(struct connection *connection)
{
        size_t line = line_size(connection), size = line > 0 ? line : input_size(connection);
        bool too_long = size - (line > 0) > REQUEST_SIZE_MAX;
        struct error error;

        if (size == 0)
                return false;
        if (connection->discarding)
                connection->discarding = line == 0;
        else if (too_long) {
                call_finish(&connection->call, line_too_long(&error), &error);
                connection->discarding = line == 0;
        } else if (line > 0)
                handle_line(&connection->call, input_start(connection), line - 1);
        else if (connection->input_ended)
                /* It may have been cut short, and 'remove web' is not 'remove web2'. */
                call_finish(&connection->call,
                            error_set(&error, -EINVAL, "the request lacks its final newline"), &error);
        else
                return false;

        connection->consumed += size;
        return true;
}

/* True if the stream has ended or can go straight on. A stop stays in the input, and gets its own reply. */
static bool advance_stream(struct connection *connection)
{
        struct call *call = &connection->call;
        size_t line = line_size(connection);
        struct error error;

        if (line > 0 && line_is_stop(input_start(connection), line - 1))
                call->stream->stopping = true;
        if (connection->stream_has_more && !call_has_room(call))
                return false;

        int r = call->stream->advance(call->stream, call, &error);
        connection->stream_has_more = r == STREAM_MORE;
        if (r <= STREAM_DONE)
                call_finish(call, r, &error);
        return r != STREAM_WAIT;
}

/* Returns 1 if there is more to do right now. */
static int work(struct connection *connection)
{
        struct call *call = &connection->call;
        uint64_t turn_end = clock_ns(CLOCK_MONOTONIC) + TURN_NS;

        do {
                bool progress = call->stream ? advance_stream(connection)
                                             : call_has_room(call) && take_request(connection);
                if (progress)
                        continue;

                bool was_full = !call_has_room(call);
                int r = flush(connection);
                if (r < 0)
                        return r;
                if (was_full && call_has_room(call))
                        continue;
                if (!wants_input(connection))
                        return 0;

                r = receive(connection);
                if (r < 0)
                        return r;
        } while (clock_ns(CLOCK_MONOTONIC) < turn_end);

        return flush(connection) < 0 ? -EPIPE : 1;
}

static bool is_finished(const struct connection *connection)
{
        const struct call *call = &connection->call;

        /* While a reply waits there may be nothing to send, and so no send() to fail. */
        if (call->stream) {
                struct pollfd hangup = { .fd = connection->fd };
                return poll(&hangup, 1, 0) > 0;
        }
        return connection->input_ended && input_size(connection) == 0 && call->output.length == 0;
}

/* Past the budget, those go first who have kept us waiting longest. One reply always fits, however large. */
static void account_output(struct connection *connection)
{
        struct server *server = connection->call.server;
        const struct buffer *output = &connection->call.output;

        server->unsent -= connection->accounted;
        connection->accounted = output->length;
        server->unsent += connection->accounted;

        while (server->unsent > MAX(UNSENT_MAX, connection->accounted)) {
                struct connection *slowest = NULL, *other;
                DL_FOREACH(server->connections, other)
                        if (other != connection && other->accounted > 0 &&
                            (!slowest || other->last_sent < slowest->last_sent))
                                slowest = other;
                if (!slowest)
                        return;

                log_limited(LOG_WARNING, "dropped the client with pid %d, which does not read its replies",
                            slowest->call.peer.pid);
                server->clients_dropped++;
                connection_free(slowest);
        }
}

/* Even a timer of 0 lets the loop poll the other clients first. */
static void wake_in(struct connection *connection, uint64_t ns)
{
        const struct timeval delay = timeval_from_ns(ns);
        event_add(connection->timer, &delay);
}

static void on_event(_unused_ evutil_socket_t fd, short what, void *context)
{
        struct connection *connection = context;

        if (what & EV_READ && !connection->input_ended)
                connection->may_read = true;

        int r = work(connection);
        if (r < 0 || is_finished(connection)) {
                connection_free(connection);
                return;
        }

        const struct stream *stream = connection->call.stream;
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        if (r > 0)
                wake_in(connection, 0);
        else if (stream && stream->wake_at > 0)
                wake_in(connection, MAX(stream->wake_at, now) - now);
        else
                event_del(connection->timer);

        account_output(connection);
        refresher_update(&connection->call.server->refresher);
}

int connection_new(struct server *server, int fd, const struct ucred *peer)
{
        struct connection *connection = malloc(sizeof(*connection));
        if (!connection)
                return -ENOMEM;

        *connection = (struct connection){
                .call = { .server = server, .peer = *peer },
                .fd = -1,
                .readable = event_new(server->base, fd, EV_READ | EV_ET | EV_PERSIST, on_event, connection),
                .writable = event_new(server->base, fd, EV_WRITE | EV_ET | EV_PERSIST, on_event, connection),
                .timer = evtimer_new(server->base, on_event, connection),
        };
        DL_APPEND(server->connections, connection);
        server->n_connections++;

        if (!connection->readable || !connection->writable || !connection->timer ||
            event_add(connection->readable, NULL) < 0) {
                connection_free(connection);
                return -ENOMEM;
        }
        connection->fd = fd;
        return 0;
}

void connections_wake_streams(struct server *server)
{
        struct connection *connection;

        if (server->n_streams == 0)
                return;
        DL_FOREACH(server->connections, connection)
                if (connection->call.stream)
                        wake_in(connection, 0);
}
