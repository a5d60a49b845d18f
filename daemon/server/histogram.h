/* show --histogram: a drawing for people, and a sheet of buckets for the other formats. */
#pragma once

#include "daemon/server/layout.h"

int send_histograms(struct call *call, struct watch *watch, const struct sheet_query *query, const char *tag,
                    const struct layout *layout, struct error *error);
