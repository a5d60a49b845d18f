/* Who may connect, and who may change a watch. */
#pragma once

#include <sys/socket.h>

#include "daemon/watch/watch.h"

#define NO_GROUP ((gid_t) -1)

/* The id of ACCESS_GROUP, or NO_GROUP. It asks the name service, so it is not for each client. */
gid_t access_find_group(void);

/* Whether the peer is root, the daemon's own user or a member of that group. */
bool access_may_connect(int fd, const struct ucred *peer, gid_t group);
int access_check_change(const struct ucred *peer, const struct watch *watch, struct error *error);
