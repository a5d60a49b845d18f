#include "daemon/server/server.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "daemon/server/access.h"
#include "daemon/server/connection.h"
#include "daemon/server/log.h"
#include "daemon/server/sentry.h"
#include "wire/address.h"
#include "wire/frame.h"

DEFINE_CLEANUP(struct server *, server_free)

static void on_refreshed(void *context)
{
        connections_wake_streams(context);
}

int server_new(struct event_base *base, struct monitor *monitor, struct server **ret)
{
        _cleanup_(server_freep) struct server *server = malloc(sizeof(*server));
        if (!server)
                return -ENOMEM;

        *server = (struct server){
                .base = base,
                .monitor = monitor,
                .refresher = { .monitor = monitor, .refreshed = on_refreshed, .context = server },
                .why_no_history = { "a private daemon keeps none",
                                    "use the service: systemctl start threadperfd" },
                .group = NO_GROUP,
                .spare_fd = -1,
                .started = clock_ns(CLOCK_MONOTONIC),
                .started_utc = clock_ns(CLOCK_REALTIME),
        };
        if (monitor && refresher_init(&server->refresher, base) < 0)
                return -ENOMEM;

        *ret = TAKE_PTR(server);
        return 0;
}

void server_free(struct server *server)
{
        if (!server)
                return;
        while (server->connections)
                connection_free(server->connections);
        sentry_free(server->sentry);
        if (server->accepting)
                event_free(server->accepting);
        closep(&server->spare_fd);
        refresher_done(&server->refresher);
        request_done(&server->request);
        buffer_done(&server->scratch);
        free(server);
}

/* Answers the request that the client is about to send. A new socket always has room for so little. */
static void turn_away(struct server *server, int fd, int code, const struct error *error)
{
        _cleanup_(buffer_done) struct buffer reply = { 0 };

        frame_add_error(&reply, code == -EACCES ? FRAME_DENIED : FRAME_ERROR, error);
        frame_add_exit(&reply, EXIT_FAILURE);
        send(fd, reply.data, reply.length, MSG_NOSIGNAL | MSG_DONTWAIT);

        server->clients_refused++;
        log_limited(LOG_WARNING, "refused a client: %s", error->message);
}

/* Takes the descriptor over if it succeeds. */
static int admit(struct server *server, int fd, struct error *error)
{
        struct ucred peer;
        socklen_t size = sizeof(peer);
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
                return error_system(error, -errno, "cannot tell who the client is");

        if (!server->is_private && !access_may_connect(fd, &peer, server->group)) {
                error_set(error, -EACCES, "the daemon does not serve uid %u, which is not in the group %s",
                          peer.uid, ACCESS_GROUP);
                return error_remedy(error, -EACCES, ACCESS_REMEDY);
        }
        if (server->n_connections >= CLIENTS_MAX) {
                error_set(error, -EUSERS, "the daemon has reached its limit of %d clients", CLIENTS_MAX);
                return error_remedy(error, -EUSERS,
                                    "try again when one has left; 'ss -xp' shows who they are");
        }
        return connection_new(server, fd, &peer) < 0 ? error_memory(error) : 0;
}

static int open_spare(void)
{
        return open("/", O_PATH | O_CLOEXEC);
}

/* A client that cannot be accepted would wait for ever, and keep the listening socket readable. */
static void refuse_for_want_of_descriptors(struct server *server, int listening_fd)
{
        struct error error;
        int code = error_system(&error, -errno, "the daemon cannot take another client");
        error_remedy(&error, code, "raise its limit on descriptors (LimitNOFILE= or ulimit -n)");

        closep(&server->spare_fd);
        int fd = accept4(listening_fd, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0)
                turn_away(server, fd, code, &error);
        closep(&fd);
        server->spare_fd = open_spare();
}

static void on_acceptable(evutil_socket_t listening_fd, _unused_ short what, void *context)
{
        struct server *server = context;
        struct error error;

        int fd = accept4(listening_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
                if (errno == EMFILE || errno == ENFILE)
                        refuse_for_want_of_descriptors(server, listening_fd);
                return;
        }

        int r = admit(server, fd, &error);
        if (r < 0) {
                turn_away(server, fd, r, &error);
                close(fd);
        }
}

int server_listen(struct server *server, int fd)
{
        server->spare_fd = open_spare();
        server->accepting = event_new(server->base, fd, EV_READ | EV_PERSIST, on_acceptable, server);
        return server->accepting && event_add(server->accepting, NULL) == 0 ? 0 : -ENOMEM;
}

int server_adopt(struct server *server, int fd, struct error *error)
{
        server->is_private = true;
        if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
                return error_system(error, -errno, "cannot serve descriptor %d", fd);
        return admit(server, fd, error);
}

uint64_t server_resident_bytes(void)
{
        char text[256];
        if (file_read_small(AT_FDCWD, "/proc/self/statm", text, sizeof(text)) < 0)
                return UINT64_MAX;
        return strtoul(text + strcspn(text, " "), NULL, 10) * (uint64_t) getpagesize();
}
