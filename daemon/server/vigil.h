/* Refreshes as soon as a watch's --pid or --tid has exited, which an engine may report a second later. */
#pragma once

#include "daemon/server/refresher.h"

struct vigil;

/* The watch must outlive it. NULL when out of memory. */
struct vigil *vigil_new(struct event_base *base, struct refresher *refresher, const struct watch *watch);
void vigil_free(struct vigil *vigil);
