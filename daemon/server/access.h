/* Who may connect, and who may change a watch. */
#pragma once

#include <sys/socket.h>

#include "daemon/watch/watch.h"

/* The id of ACCESS_GROUP. False if the machine has no such group. */
bool access_group(gid_t *ret);

/* Whether the peer is root, the daemon's own user or a member of ACCESS_GROUP. */
bool access_may_connect(int fd, const struct ucred *peer);
int access_check_change(const struct ucred *peer, const struct watch *watch, struct error *error);
