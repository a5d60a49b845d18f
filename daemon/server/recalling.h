/* Holds a request back until the past watches that it may need have come from the disk. */
#pragma once

#include "daemon/server/handlers.h"

/* Begins a stream that later gives way to `handle`, which finds the recall in `call->recall`. */
int handle_after_recall(struct call *call, const struct request *request, handler_t *handle,
                        struct error *error);
