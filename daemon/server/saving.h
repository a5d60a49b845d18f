/* A reply that waits until the change which it confirms is on disk. */
#pragma once

#include "daemon/server/call.h"

/* Ends the reply with this text, once a crash can no longer undo the change. If the disk fails or is too
 * slow, it says so and ends all the same. */
int reply_when_saved(struct call *call, const char *text, struct error *error);
