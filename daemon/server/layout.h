/* The options that shape a sheet: --by, --sort, --limit, --format and its variants. */
#pragma once

#include "base/cleanup.h"
#include "daemon/server/call.h"

struct layout {
        enum view view;
        const char *sort; /* borrowed from the request; NULL for the usual order */
        uint64_t limit;
        struct sheet_style style;
};

int layout_from_request(const struct request *request, struct layout *ret, struct error *error);
/* The same for a list that is not a watch's sheet. Its columns fit its rows. */
int layout_for_table(const struct request *request, struct layout *ret, struct error *error);

/* An empty sheet with these columns, or NULL. */
struct sheet *table_new(const struct column *columns, size_t count);
#define TABLE_COLUMN(name_, kind_)                                   \
        {                                                            \
                .name = (name_), .kind = (kind_), .id = COLUMN_NO_ID \
        }

/* Sorts, cuts, renders and sends. A table keeps its order unless --sort was given. */
int send_sheet(struct call *call, struct sheet *sheet, const struct layout *layout, enum sheet_part part,
               struct error *error);
int send_table(struct call *call, struct sheet *table, const struct layout *layout, struct error *error);
