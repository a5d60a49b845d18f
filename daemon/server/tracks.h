/* Sheets of steps as the counter tracks of a timeline. */
#pragma once

#include "sheet/sheet.h"
#include "wire/trace.h"

/* All zeroes before tracks_begin(). The timeline's columns are the sheet's events, and then `threads`. */
struct tracks {
        struct trace_packer packer;
        struct trace_column *columns; /* their tags are borrowed from the first sheet, for the head alone */
        size_t *cells;                /* where each column is in a sheet's row */
        struct trace_value *values, *totals, *unshown;
        size_t n_columns, status_cell;
        uint64_t end; /* of the last step */
        bool lost, has_totals;
};

void tracks_done(struct tracks *tracks);

/* Takes the columns from a sheet, which needs no rows. The caller may add to their flags before the head. */
int tracks_begin(struct tracks *tracks, const struct sheet *sheet, struct error *error);
void tracks_pack_head(struct tracks *tracks, struct trace_head head);
/* One step, from a sheet with those columns. */
void tracks_pack_step(struct tracks *tracks, const struct sheet *sheet, uint64_t start, uint64_t duration);
/* Moves what is packed to `text`. Returns 0 or -ENOMEM. */
int tracks_take(struct tracks *tracks, struct buffer *text);
/* Adds the events of a sheet that has just the total's row. */
void tracks_add_total(struct tracks *tracks, const struct sheet *sheet);
void tracks_pack_end(struct tracks *tracks, uint64_t dropped_runs, uint64_t dropped_spans);
