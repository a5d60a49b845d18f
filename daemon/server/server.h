/* Admits clients, and holds what their requests share. */
#pragma once

#include "daemon/history/history.h"
#include "daemon/server/refresher.h"
#include "wire/request.h"

enum {
        CLIENTS_MAX = 512
};

struct server {
        struct event_base *base;
        struct monitor *monitor;
        /* A private daemon serves one client, and does so even if it cannot count, to tell it why. */
        bool is_private;
        struct error why_no_monitor;
        struct refresher refresher;
        struct history *history; /* borrowed; may be NULL */
        struct error why_no_history;
        struct sentry *sentry; /* NULL without checks in the config */

        struct event *accepting;
        gid_t group; /* whose members may connect */
        int spare_fd;

        struct connection *connections;
        size_t n_connections, n_streams;
        size_t unsent; /* the memory that replies hold until their clients read them */

        /* Kept from one request to the next, to spare allocations. */
        struct request request;
        struct buffer scratch;

        uint64_t started; /* CLOCK_MONOTONIC */
        uint64_t started_utc;
        uint64_t requests, clients_refused, clients_dropped;
};

/* Borrows the event loop and the monitor. */
int server_new(struct event_base *base, struct monitor *monitor, struct server **ret);
void server_free(struct server *server);

/* Borrows the listening socket. */
int server_listen(struct server *server, int fd);
/* Serves this one connection, which it takes over. The event loop ends with it. */
int server_adopt(struct server *server, int fd, struct error *error);

/* UINT64_MAX if /proc does not say. */
uint64_t server_resident_bytes(void);
