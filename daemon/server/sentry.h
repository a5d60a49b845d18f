/* Judges the config's checks on the latest history, one at a time and in short turns. */
#pragma once

#include "daemon/server/server.h"

/* Takes the config's checks, and sets server->sentry if there are any. Those that keep their names keep their
 * verdicts until they are next judged. Returns 0 or -ENOMEM. */
int sentry_configure(struct server *server, struct config *config);
/* Before the history is closed. */
void sentry_free(struct sentry *sentry);

/* Each check's verdict as Prometheus series; NULL when out of memory. The sentry may be NULL. */
struct sheet *sentry_series(const struct sentry *sentry);
