/* perfctl serve: answers Prometheus over HTTP. It keeps nothing between scrapes, so none is ever stale. */

#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "client/link.h"
#include "client/report.h"
#include "client/serve/scrape.h"
#include "wire/address.h"

enum {
        HEADERS_SIZE_MAX = 16 * 1024,
        BODY_SIZE_MAX = 1024,
        SILENCE_SECONDS = 10,
        DESCRIPTORS_MAX = 256, /* libevent has no limit on connections of its own */
};

DEFINE_CLEANUP(struct event_base *, event_base_free)
DEFINE_CLEANUP(struct evhttp *, evhttp_free)
DEFINE_CLEANUP(struct event *, event_free)
DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

/* HOST:PORT or [HOST]:PORT. With no host it is loopback: every interface must be asked for by name. */
static int resolve(const char *text, struct addrinfo **ret, struct error *error)
{
        const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
        size_t length = colon ? (size_t) (colon - text) : 0;
        bool bracketed = length >= 2 && text[0] == '[' && text[length - 1] == ']';
        uint64_t number;

        _cleanup_free_ char *host = bracketed ? strndup(text + 1, length - 2) : strndup(text, length);
        if (!host)
                return error_memory(error);
        if (parse_unsigned(port, UINT16_MAX, &number, error) < 0 || (!bracketed && strchr(host, ':'))) {
                error_set(error, -EINVAL, "--listen: '%.80s' is not an address and a port", text);
                error_remedy(error, -EINVAL, "write it as " DEFAULT_LISTEN ", or as [::1]:9753 for IPv6");
                return -EINVAL;
        }

        int r = getaddrinfo(*host ? host : "127.0.0.1", port,
                            &(struct addrinfo){ .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV },
                            ret);
        if (r == 0)
                return 0;
        error_set(error, -EINVAL, "--listen: '%.80s': %s", host, gai_strerror(r));
        return -EINVAL;
}

static void resume_accepting(_unused_ evutil_socket_t fd, _unused_ short what, void *listener)
{
        evconnlistener_enable(listener);
}

/* Out of descriptors, the socket stays readable, and the loop would spin. */
static void pause_accepting(struct evconnlistener *listener, _unused_ void *context)
{
        if (event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                            &(struct timeval){ .tv_usec = 100000 }) == 0)
                evconnlistener_disable(listener);
}

static void announce(int fd)
{
        struct sockaddr_storage address = { 0 };
        socklen_t size = sizeof(address);
        char host[NI_MAXHOST], port[NI_MAXSERV];

        if (getsockname(fd, (struct sockaddr *) &address, &size) < 0 ||
            getnameinfo((struct sockaddr *) &address, size, host, sizeof(host), port, sizeof(port),
                        NI_NUMERICHOST | NI_NUMERICSERV) != 0)
                return;
        bool v6 = address.ss_family == AF_INET6;
        fprintf(stderr, "perfctl: serving http://%s%s%s:%s/metrics\n", v6 ? "[" : "", host, v6 ? "]" : "",
                port);
}

static int listen_on(struct event_base *base, struct evhttp *http, const char *text, struct error *error)
{
        _cleanup_(freeaddrinfop) struct addrinfo *address = NULL;
        int r = resolve(text, &address, error);
        if (r < 0)
                return r;

        struct evconnlistener *listener =
                evconnlistener_new_bind(base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_REUSEABLE, -1,
                                        address->ai_addr, (int) address->ai_addrlen);
        if (!listener)
                return error_remedy(error, error_system(error, -errno, "cannot listen on %.80s", text),
                                    "choose another address or port with --listen");
        if (!evhttp_bind_listener(http, listener)) {
                evconnlistener_free(listener);
                return error_memory(error);
        }
        evconnlistener_set_error_cb(listener, pause_accepting);
        announce(evconnlistener_get_fd(listener));
        return 0;
}

static void on_request(struct evhttp_request *request, void *scraper)
{
        const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";

        if (!(evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD))) {
                evhttp_add_header(evhttp_request_get_output_headers(request), "Allow", "GET, HEAD");
                reply_text(request, HTTP_BADMETHOD, "use GET");
        } else if (streq(path, "/metrics") || streq(path, "/metrics/")) {
                scraper_answer(scraper, request);
        } else {
                reply_text(request, streq(path, "/") ? HTTP_OK : HTTP_NOTFOUND,
                           "threadperf's metrics are at /metrics");
        }
}

static void on_signal(_unused_ evutil_socket_t number, _unused_ short what, void *base)
{
        event_base_loopbreak(base);
}

static void limit_descriptors(void)
{
        struct rlimit limit;

        if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > DESCRIPTORS_MAX)
                setrlimit(RLIMIT_NOFILE, &(struct rlimit){ DESCRIPTORS_MAX, limit.rlim_max });
}

static int serve(const struct request *request, struct error *error)
{
        _cleanup_(event_base_freep) struct event_base *base = event_base_new();
        if (!base)
                return error_memory(error);

        _cleanup_(evhttp_freep) struct evhttp *http = evhttp_new(base);
        _cleanup_(event_freep) struct event *interrupt = evsignal_new(base, SIGINT, on_signal, base),
                                            *terminate = evsignal_new(base, SIGTERM, on_signal, base);
        if (!http || !interrupt || !terminate || event_add(interrupt, NULL) < 0 ||
            event_add(terminate, NULL) < 0)
                return error_memory(error);

        _cleanup_(scraper_done) struct scraper scraper = { .base = base };
        int r = address_from_path(link_socket_path(request), &scraper.daemon, error)
                        ?: listen_on(base, http, request->values[OPTION_LISTEN] ?: DEFAULT_LISTEN, error);
        if (r < 0)
                return r;

        evhttp_set_max_headers_size(http, HEADERS_SIZE_MAX);
        evhttp_set_max_body_size(http, BODY_SIZE_MAX);
        evhttp_set_timeout(http, SILENCE_SECONDS);
        evhttp_set_gencb(http, on_request, &scraper);
        limit_descriptors();
        signal(SIGPIPE, SIG_IGN);
        return event_base_dispatch(base) < 0 ? error_system(error, -errno, "cannot wait for requests") : 0;
}

int main(int argc, char **argv)
{
        _cleanup_(request_done) struct request request = { 0 };
        struct error error;

        int r = request_from_arguments(argv + (argc > 0), &request, &error) ?: serve(&request, &error);
        return r < 0 ? report_error(r, &error) : EXIT_SUCCESS;
}
