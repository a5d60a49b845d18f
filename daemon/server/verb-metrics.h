#pragma once

#include "daemon/server/layout.h"

/* One watch in -f prometheus: the same series as in a scrape. */
int send_series(struct call *call, struct watch *watch, const struct layout *layout, struct error *error);
