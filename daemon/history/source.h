/* One watch's records, a few blocks at a time: those in the database, and those that were not yet there when
 * the reading began, the open step among them. Later ones are left out, so it can be read twice. */
#pragma once

#include "daemon/history/state.h"

struct record_source;

/* NULL when out of memory. */
struct record_source *record_source_new(struct history *history, const struct entry *entry);
void record_source_free(struct record_source *source);

/* The blocks from the minute `from` on, and at most those that begin before `until`. Returns 1 and where they
 * end; or 0, and then wants the same call again after the history's `progressed`. */
int record_source_read(struct record_source *source, int64_t from, int64_t until, struct records *ret,
                       int64_t *ret_end, struct error *error);
