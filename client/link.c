#include "client/link.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/user.h"
#include "client/locate.h"
#include "wire/address.h"

#define PRIVATE_FD 3
#define STRINGIFY_(number) #number
#define STRINGIFY(number) STRINGIFY_(number)

enum {
        PATIENCE_SECONDS = 60
};

struct link {
        int fd;
        pid_t private_daemon; /* or 0 */
        size_t start, end;    /* of what has arrived and is still to be read */
        char input[FRAME_HEAD_MAX + FRAME_PAYLOAD_MAX];
};

const char *link_socket_path(const struct request *request)
{
        if (request->values[OPTION_SOCKET])
                return request->values[OPTION_SOCKET];

        const char *path = getenv("THREADPERF_SOCKET");
        return path && *path ? path : DEFAULT_SOCKET;
}

static int link_new(int *fd, struct link **ret, struct error *error)
{
        /* Not zeroed: a short reply should touch one page of it. */
        struct link *link = malloc(sizeof(*link));
        if (!link)
                return error_memory(error);

        link->fd = TAKE_FD(*fd);
        link->private_daemon = 0;
        link->start = link->end = 0;
        *ret = link;
        return 0;
}

void link_free(struct link *link)
{
        if (!link)
                return;
        /* Unlike close(), this also works while a child that has not yet run its command holds a copy. */
        shutdown(link->fd, SHUT_RDWR);
        close(link->fd);
        if (link->private_daemon > 0)
                TEMP_FAILURE_RETRY(waitpid(link->private_daemon, NULL, 0));
        free(link);
}

int link_fd(const struct link *link)
{
        return link->fd;
}

bool link_has_input(const struct link *link)
{
        return link->start < link->end;
}

static int no_answer(struct error *error)
{
        error_set(error, -ETIMEDOUT, "the daemon has not answered for %d seconds", PATIENCE_SECONDS);
        return error_remedy(error, -ETIMEDOUT, "see whether it is stopped: systemctl status threadperfd");
}

static int connect_failed(int code, const char *path, struct error *error)
{
        if (code == -EAGAIN)
                return no_answer(error);

        code = error_system(error, code, "cannot reach the daemon at %s", path);
        if (code == -EACCES || code == -EPERM)
                return error_remedy(error, -EACCES, ACCESS_REMEDY);
        if (code == -ENOENT || code == -ECONNREFUSED || code == -ENOTDIR)
                return error_remedy(error, -ENOENT,
                                    "start it (systemctl start threadperfd), name its socket with --socket, "
                                    "or use 'perfctl stat', which needs none");
        return code;
}

int link_connect(const char *path, struct link **ret, struct error *error)
{
        struct sockaddr_un address;
        int r = address_from_path(path, &address, error);
        if (r < 0)
                return r;

        const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
        _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0 ||
            connect(fd, (const struct sockaddr *) &address, sizeof(address)) < 0)
                return connect_failed(-errno, path, error);
        return link_new(&fd, ret, error);
}

/* In a session of its own, the daemon outlives a Ctrl-C and can still give the results. */
static int spawn_daemon(char *program, const char *engine, int fd, pid_t *ret)
{
        char *const arguments[] = { program,    "--private",     STRINGIFY(PRIVATE_FD),
                                    "--engine", (char *) engine, NULL };
        posix_spawn_file_actions_t actions;
        posix_spawnattr_t attributes;

        posix_spawn_file_actions_init(&actions);
        posix_spawnattr_init(&attributes);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
        int r = posix_spawn_file_actions_adddup2(&actions, fd, PRIVATE_FD);
        if (r == 0)
                r = posix_spawn(ret, program, &actions, &attributes, arguments, environ);
        posix_spawnattr_destroy(&attributes);
        posix_spawn_file_actions_destroy(&actions);
        return -r;
}

int link_start_private(const char *engine, struct link **ret, struct error *error)
{
        char program[PATH_MAX];
        int r = locate_program(SBINDIR, "threadperfd", program, error);
        if (r < 0)
                return r;

        int pair[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
                return error_system(error, -errno, "cannot make a socket for a private daemon");
        _cleanup_close_ int ours = pair[0], theirs = pair[1];

        pid_t pid = 0;
        r = spawn_daemon(program, engine, theirs, &pid);
        if (r < 0)
                return error_system(error, r, "cannot run %s", program);

        r = link_new(&ours, ret, error);
        if (r >= 0)
                (*ret)->private_daemon = pid;
        return r;
}

/* Returns the next frame's size, and leaves it unread. */
static int peek(struct link *link, struct frame *ret, struct error *error)
{
        for (;;) {
                int r = frame_parse(link->input + link->start, link->end - link->start, ret);
                if (r < 0)
                        return error_set(error, r, "what answers on the socket is not threadperfd");
                if (r > 0)
                        return r;

                memmove(link->input, link->input + link->start, link->end - link->start);
                link->end -= TAKE(link->start, 0);

                ssize_t size = TEMP_FAILURE_RETRY(
                        read(link->fd, link->input + link->end, sizeof(link->input) - link->end));
                if (size <= 0) {
                        error_set(error, -ECONNRESET, "the daemon hung up before the end of its reply");
                        return error_remedy(error, -ECONNRESET, "see its log: journalctl -u threadperfd");
                }
                link->end += (size_t) size;
        }
}

static void send_line(const struct link *link, const struct buffer *line)
{
        /* A daemon that turns us away hangs up at once. Its reason is still there to be read. */
        for (size_t done = 0; done < line->length;) {
                ssize_t sent = TEMP_FAILURE_RETRY(
                        send(link->fd, line->data + done, line->length - done, MSG_NOSIGNAL));
                if (sent < 0)
                        return;
                done += (size_t) sent;
        }
}

/* Users go by id, so that a slow name service holds up this client alone. */
static int compose(const struct request *request, struct buffer *line, struct error *error)
{
        if (!request->values[OPTION_USER])
                return request_to_line(request, line, error);

        _cleanup_free_ struct argument *arguments = calloc(request->n_arguments, sizeof(*arguments));
        _cleanup_free_ struct user_id *ids = calloc(request->n_arguments, sizeof(*ids));
        if (!arguments || !ids)
                return error_memory(error);

        for (size_t i = 0; i < request->n_arguments; i++) {
                arguments[i] = request->arguments[i];
                if (arguments[i].option != OPTION_USER)
                        continue;
                int r = user_resolve(arguments[i].value, &ids[i], error);
                if (r < 0)
                        return r;
                arguments[i].value = ids[i].text;
        }

        struct request by_id = *request;
        by_id.arguments = arguments;
        return request_to_line(&by_id, line, error);
}

int link_ask(struct link *link, const struct request *request, struct error *error)
{
        _cleanup_(buffer_done) struct buffer line = { 0 };
        int r = compose(request, &line, error);
        if (r < 0)
                return r;
        send_line(link, &line);

        struct pollfd answer = { .fd = link->fd, .events = POLLIN };
        if (TEMP_FAILURE_RETRY(poll(&answer, 1, PATIENCE_SECONDS * 1000)) == 0)
                return no_answer(error);

        struct frame first;
        r = peek(link, &first, error);
        if (r < 0)
                return r;
        if (first.kind != FRAME_DENIED)
                return 0;

        error_set(error, -EACCES, "%.*s", frame_line_length(&first), first.payload);
        return error_remedy(error, -EACCES, ACCESS_REMEDY);
}

int link_read(struct link *link, struct frame *ret, struct error *error)
{
        int r = peek(link, ret, error);
        if (r < 0)
                return r;
        link->start += (size_t) r;
        return 0;
}
