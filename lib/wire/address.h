/* Where the daemon listens, and who may connect. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.h"

/* The same under every prefix, so that any perfctl finds the service. */
#define DEFAULT_SOCKET "/run/threadperf/threadperf.sock"

#define ACCESS_GROUP "threadperf"
#define ACCESS_REMEDY                                                                                    \
        "run as root, or join the group " ACCESS_GROUP " (sudo usermod -aG " ACCESS_GROUP " $USER) and " \
        "log in again"

int address_from_path(const char *path, struct sockaddr_un *ret, struct error *error);
