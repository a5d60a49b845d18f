/* Puts each span into the rows of the running watches that select it, and adds its work to them. */
#pragma once

#include "daemon/config/pool.h"
#include "daemon/watch/window.h"

struct roster {
        struct tracker *tracker;
        struct watch *running;
        struct pool_rules *pools;
};

int roster_init(struct roster *roster);
void roster_done(struct roster *roster);

/* Opens a window with the threads that are there. */
void roster_enlist(struct roster *roster, struct watch *watch, uint64_t time);
/* Freezes the rows as they are. */
void roster_dismiss(struct roster *roster, struct watch *watch);
/* See watch_set_tap(). */
void roster_set_tap(struct watch *watch, struct tap *tap);
/* Takes the rules. Later work goes to the pools that they give. */
void roster_set_pools(struct roster *roster, struct pool_rules *pools);
