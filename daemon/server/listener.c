#include "daemon/server/listener.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/cleanup.h"
#include "daemon/server/access.h"
#include "wire/address.h"

#define LOCK_SUFFIX ".lock"

enum {
        DIRECTORY_MODE = 0755,
        SOCKET_MODE = 0660,
        LOCK_MODE = 0600
};

static int take_activated(struct listener *listener, int count, struct error *error)
{
        const int fd = SD_LISTEN_FDS_START;
        socklen_t size = sizeof(listener->address) - 1;

        if (count != 1 || sd_is_socket_unix(fd, SOCK_STREAM, 1, NULL, 0) <= 0) {
                error_set(error, -ENOTSOCK, "systemd must pass exactly one listening Unix stream socket");
                return error_remedy(error, -ENOTSOCK,
                                    "give the socket unit one ListenStream=PATH, and Accept=no");
        }
        if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ||
            getsockname(fd, (struct sockaddr *) &listener->address, &size) < 0)
                return error_system(error, -errno, "cannot use the socket that systemd passed");

        listener->fd = fd;
        return 0;
}

static int cannot_listen(int code, const char *path, struct error *error)
{
        code = error_system(error, code, "cannot listen on %s", path);
        return error_remedy(error, code,
                            "name a path in a folder that this user may write to, with --socket");
}

static int already_served(const char *path, struct error *error)
{
        error_set(error, -EADDRINUSE, "another daemon is already listening on %s", path);
        return error_remedy(error, -EADDRINUSE, "stop it first, or give this one another --socket");
}

/* Of two daemons that start together, one could otherwise take the other's new socket for a stale one. */
static int take_lock(const char *path, struct error *error)
{
        mode_t mask = umask(0);
        mkdir(dirname(strdupa(path)), DIRECTORY_MODE);
        umask(mask);

        char lock_path[sizeof(struct sockaddr_un) + sizeof(LOCK_SUFFIX)];
        snprintf(lock_path, sizeof(lock_path), "%s" LOCK_SUFFIX, path);

        _cleanup_close_ int fd = open(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, LOCK_MODE);
        if (fd < 0)
                return cannot_listen(-errno, path, error);
        if (flock(fd, LOCK_EX | LOCK_NB) < 0)
                return errno == EWOULDBLOCK ? already_served(path, error)
                                            : cannot_listen(-errno, path, error);
        return TAKE_FD(fd);
}

/* systemd's socket is alive and has no lock, so ask the socket itself. */
static int check_stale(const struct sockaddr_un *address, struct error *error)
{
        const char *path = address->sun_path;
        struct stat status;

        if (lstat(path, &status) < 0)
                return 0;
        if (!S_ISSOCK(status.st_mode)) {
                error_set(error, -EEXIST, "%s exists and is not a socket", path);
                return error_remedy(error, -EEXIST, "move it away, or name another path with --socket");
        }

        _cleanup_close_ int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (probe < 0)
                return cannot_listen(-errno, path, error);
        if (connect(probe, (const struct sockaddr *) address, sizeof(*address)) == 0 || errno == EAGAIN)
                return already_served(path, error);
        return errno == ECONNREFUSED ? 0 : cannot_listen(-errno, path, error);
}

static int bind_and_listen(const struct sockaddr_un *address, gid_t group)
{
        _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (fd < 0)
                return -errno;

        mode_t mask = umask(ACCESSPERMS & ~SOCKET_MODE);
        int r = bind(fd, (const struct sockaddr *) address, sizeof(*address));
        umask(mask);
        if (r < 0)
                return -errno;

        /* A daemon that is not in the group cannot give its socket to it, and serves its own user. */
        if (group != NO_GROUP && lchown(address->sun_path, (uid_t) -1, group) < 0 && errno != EPERM &&
            errno != EINVAL)
                return -errno;

        return listen(fd, SOMAXCONN) < 0 ? -errno : TAKE_FD(fd);
}

int listener_open(struct listener *listener, const char *path, gid_t group, struct error *error)
{
        int passed = sd_listen_fds(true);
        if (passed != 0)
                return take_activated(listener, passed, error);

        int r = address_from_path(path, &listener->address, error);
        if (r < 0)
                return r;

        _cleanup_close_ int lock_fd = take_lock(path, error);
        if (lock_fd < 0)
                return lock_fd;

        r = check_stale(&listener->address, error);
        if (r < 0)
                return r;
        unlink(path);

        r = bind_and_listen(&listener->address, group);
        if (r < 0)
                return cannot_listen(r, path, error);

        listener->fd = r;
        listener->lock_fd = TAKE_FD(lock_fd);
        return 0;
}

void listener_close(struct listener *listener)
{
        if (listener->lock_fd >= 0)
                unlink(listener->address.sun_path);
        closep(&listener->fd);
        closep(&listener->lock_fd);
}
