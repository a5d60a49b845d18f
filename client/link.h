/* A connection to a daemon: the service, or a private one that lives as long as the connection. */
#pragma once

#include "wire/frame.h"
#include "wire/request.h"

struct link;

/* --socket, else THREADPERF_SOCKET, else the default. */
const char *link_socket_path(const struct request *request);

/* -ENOENT if no daemon listens there, -EACCES if this user may not connect. */
int link_connect(const char *path, struct link **ret, struct error *error);
/* `engine` is as for threadperfd --engine. */
int link_start_private(const char *engine, struct link **ret, struct error *error);
/* Waits for a private daemon to exit. */
void link_free(struct link *link);

int link_fd(const struct link *link);
/* Whether part of a reply has been received and not yet read: polling the socket would miss it. */
bool link_has_input(const struct link *link);

/* Sends a request and waits for its reply to begin. -EACCES if the daemon does not serve this user. */
int link_ask(struct link *link, const struct request *request, struct error *error);
/* The reply's next frame, valid until the next call. */
int link_read(struct link *link, struct frame *ret, struct error *error);
