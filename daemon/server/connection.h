/* One client: its requests are answered in order, a turn at a time, and only as fast as it reads. */
#pragma once

#include <sys/socket.h>

#include "daemon/server/server.h"

/* The connection joins the server's list, and frees itself when the client has gone. It owns `fd` on success.
 */
int connection_new(struct server *server, int fd, const struct ucred *peer);
void connection_free(struct connection *connection);

/* Gives every lasting reply a turn soon. */
void connections_wake_streams(struct server *server);
