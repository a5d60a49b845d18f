/* Options that take a comma-separated list, and may be repeated. */
#pragma once

#include "wire/request.h"

/* Appends every item, without the spaces around it. An empty one is refused. */
int list_collect(const struct request *request, enum option_id option, struct strings *items,
                 struct error *error);
