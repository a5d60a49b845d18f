/* Ties the history to the monitor, the event loop and the log. */
#pragma once

#include "daemon/server/server.h"

struct keeper;

/* Before the first monitor_configure(): brings back the watches of the last run, and sets server->history. If
 * there can be no history it sets server->why_no_history, and the daemon still counts. 0 or -ENOMEM. */
int keeper_new(struct server *server, const char *directory, struct config *config, struct keeper **ret);
/* After the server has been freed: saves everything. */
void keeper_free(struct keeper *keeper);

/* After each monitor_configure() that has succeeded. */
void keeper_configure(struct keeper *keeper, const struct history_config *config);
