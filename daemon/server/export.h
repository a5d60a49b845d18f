/* What export's long and wide forms share. */
#pragma once

#include "daemon/server/walk.h"

/* Begins the walk for --wide. The query is by pool. */
int export_wide(struct call *call, const struct request *request, const struct layout *layout,
                const struct steps_query *query, struct error *error);
