#include "client/serve/scrape.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "client/report.h"
#include "wire/frame.h"
#include "wire/line.h"

enum {
        SCRAPES_MAX = 32,
        DEADLINE_SECONDS = 8, /* so that Prometheus, which waits for 10, gets the reason */
        EXPOSITION_SIZE_MAX = 256 * 1024 * 1024,
        READ_SIZE = 256 * 1024,
};

#define REQUEST_LINE PROTOCOL_VERSION " metrics\n"

struct scrape {
        struct scraper *scraper;
        struct evhttp_request *request;
        int fd;
        struct event *readable, *deadline;
        struct buffer input;
        struct evbuffer *body;
        struct scrape *prev, *next;
};

DEFINE_CLEANUP(struct evbuffer *, evbuffer_free)

static void reply(struct evhttp_request *request, int code, const char *type, struct evbuffer *body)
{
        struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

        evhttp_add_header(headers, "Content-Type", type);
        evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
        evhttp_add_header(headers, "Cache-Control", "no-store");
        /* A kept connection would time out between scrapes, and might do so just as one begins. */
        evhttp_add_header(headers, "Connection", "close");
        /* libevent would write 16 KiB at a time. The connection is NULL if the client has gone. */
        struct evhttp_connection *connection = evhttp_request_get_connection(request);
        if (connection)
                bufferevent_set_max_single_write(evhttp_connection_get_bufferevent(connection),
                                                 EXPOSITION_SIZE_MAX);
        evhttp_send_reply(request, code, NULL,
                          evhttp_request_get_command(request) == EVHTTP_REQ_HEAD ? NULL : body);
}

void reply_text(struct evhttp_request *request, int code, const char *text)
{
        _cleanup_(evbuffer_freep) struct evbuffer *body = evbuffer_new();
        _cleanup_(buffer_done) struct buffer printable = { 0 };

        text_add_printable(&printable, text);
        if (body)
                evbuffer_add_printf(body, "%s\n", buffer_text(&printable));
        reply(request, code, "text/plain; charset=utf-8", body);
}

static void scrape_free(struct scrape *scrape)
{
        DL_DELETE(scrape->scraper->scrapes, scrape);
        scrape->scraper->n_scrapes--;
        if (scrape->readable)
                event_free(scrape->readable);
        if (scrape->deadline)
                event_free(scrape->deadline);
        evbuffer_freep(&scrape->body);
        buffer_done(&scrape->input);
        closep(&scrape->fd);
        free(scrape);
}

/* With no error, it has succeeded. */
static void finish(struct scrape *scrape, const struct error *error)
{
        if (TAKE(scrape->scraper->failing, error != NULL) != (error != NULL)) {
                if (error)
                        report_error(-EIO, error);
                else
                        report_text("the daemon answers again");
        }

        if (error)
                reply_text(scrape->request, HTTP_SERVUNAVAIL, error->message);
        else
                reply(scrape->request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", scrape->body);
        scrape_free(scrape);
}

/* Returns 1 at the end of a good reply. */
static int take_frame(struct scrape *scrape, const struct frame *frame, struct error *error)
{
        switch (frame->kind) {
        case FRAME_OUT:
                if (evbuffer_get_length(scrape->body) + frame->length > EXPOSITION_SIZE_MAX)
                        return error_set(error, -E2BIG, "the metrics are larger than the limit of %d MiB",
                                         EXPOSITION_SIZE_MAX >> 20);
                return evbuffer_add(scrape->body, frame->payload, frame->length) < 0 ? error_memory(error)
                                                                                     : 0;
        case FRAME_ERROR:
        case FRAME_DENIED:
                error_set(error, -EIO, "%.*s", frame_line_length(frame), frame->payload);
                return frame->kind == FRAME_DENIED ? error_remedy(error, -EACCES, ACCESS_REMEDY) : -EIO;
        case FRAME_EXIT:
                return frame->status == 0 ? 1 : error_set(error, -EIO, "the daemon's reply failed");
        default:
                return 0;
        }
}

static int receive(struct scrape *scrape, struct error *error)
{
        struct buffer *input = &scrape->input;
        char *room = buffer_reserve(input, READ_SIZE);
        if (!room)
                return error_memory(error);

        ssize_t size = read(scrape->fd, room, READ_SIZE);
        if (size < 0 && errno == EAGAIN)
                return 0;
        if (size <= 0)
                return error_set(error, -ECONNRESET, "the daemon hung up before the end of its reply");
        buffer_advance(input, (size_t) size);

        size_t done = 0;
        struct frame frame;
        for (int length; (length = frame_parse(input->data + done, input->length - done, &frame)) != 0;
             done += (size_t) length) {
                int r = length < 0 ? error_set(error, length, "what answers on the socket is not threadperfd")
                                   : take_frame(scrape, &frame, error);
                if (r != 0)
                        return r;
        }
        input->length -= done;
        memmove(input->data, input->data + done, input->length);
        return 0;
}

static void on_event(_unused_ evutil_socket_t fd, short what, void *scrape)
{
        struct error error;

        int r = what & EV_TIMEOUT ? error_set(&error, -ETIMEDOUT,
                                              "the daemon has not answered for %d seconds", DEADLINE_SECONDS)
                                  : receive(scrape, &error);
        if (r != 0)
                finish(scrape, r < 0 ? &error : NULL);
}

static int ask(struct scrape *scrape, struct error *error)
{
        const struct scraper *scraper = scrape->scraper;

        scrape->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (scrape->fd < 0 ||
            connect(scrape->fd, (const struct sockaddr *) &scraper->daemon, sizeof(scraper->daemon)) < 0) {
                int r = error_system(error, -errno, "cannot reach the daemon at %s",
                                     scraper->daemon.sun_path);
                return r == -EACCES ? error_remedy(error, r, ACCESS_REMEDY) : r;
        }
        /* A daemon that turns us away hangs up at once. Its reason is still there to be read. */
        send(scrape->fd, REQUEST_LINE, strlen(REQUEST_LINE), MSG_NOSIGNAL);

        scrape->body = evbuffer_new();
        scrape->readable = event_new(scraper->base, scrape->fd, EV_READ | EV_PERSIST, on_event, scrape);
        scrape->deadline = evtimer_new(scraper->base, on_event, scrape);
        if (!scrape->body || !scrape->readable || !scrape->deadline ||
            event_add(scrape->readable, NULL) < 0 ||
            event_add(scrape->deadline, &(struct timeval){ .tv_sec = DEADLINE_SECONDS }) < 0)
                return error_memory(error);
        return 0;
}

void scraper_answer(struct scraper *scraper, struct evhttp_request *request)
{
        struct scrape *scrape = scraper->n_scrapes < SCRAPES_MAX ? malloc(sizeof(*scrape)) : NULL;
        struct error error;

        if (!scrape) {
                reply_text(request, HTTP_SERVUNAVAIL, "too many scrapes are waiting for the daemon");
                return;
        }
        *scrape = (struct scrape){ .scraper = scraper, .request = request, .fd = -1 };
        DL_APPEND(scraper->scrapes, scrape);
        scraper->n_scrapes++;
        if (ask(scrape, &error) < 0)
                finish(scrape, &error);
}

void scraper_done(struct scraper *scraper)
{
        struct scrape *scrape, *next;

        DL_FOREACH_SAFE(scraper->scrapes, scrape, next) {
                reply_text(scrape->request, HTTP_SERVUNAVAIL, "shutting down");
                scrape_free(scrape);
        }
}
