/* The rows and columns that a request narrows a watch's sheet to. */
#pragma once

#include "daemon/server/layout.h"
#include "daemon/watch/filter.h"

void sheet_query_done(struct sheet_query *query);

int row_filter_from_request(struct call *call, const struct request *request, struct row_filter *filter,
                            struct error *error);
/* The same, for a sheet with this layout. */
int sheet_filter_from_request(struct call *call, const struct request *request, const struct layout *layout,
                              struct row_filter *filter, struct error *error);
int note_no_row(struct call *call, const struct watch *watch, struct error *error);
int choice_from_request(const struct request *request, const struct plan *plan, struct choice *choice,
                        struct error *error);
