/* The listening socket: systemd's, or one of our own. */
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include "base/error.h"

struct listener {
        int fd;
        int lock_fd; /* held for as long as the socket file is ours; else -1 */
        struct sockaddr_un address;
};

#define LISTENER_CLOSED ((struct listener){ .fd = -1, .lock_fd = -1 })

/* Takes the socket that systemd passed, or else binds `path`. Replaces a stale socket, but not a live one.
 * A socket of our own is given to `group`, unless that is NO_GROUP. */
int listener_open(struct listener *listener, const char *path, gid_t group, struct error *error);
void listener_close(struct listener *listener);
