/* Past watches stay on the disk, as there may be any number of them. A recall fetches those that one request
 * needs. */
#pragma once

#include "daemon/history/history.h"

struct recall;

/* With an id or a name, steps_new() knows that watch and its forerunners for as long as the recall lives.
 * With NULL, recall_next_past() gives them all. Returns NULL when out of memory. */
struct recall *recall_new(struct history *history, const char *id_or_name);
void recall_free(struct recall *recall);

/* Returns 1 when it is done; or 0, and then wants the same call again after the history's `progressed`. */
int recall_poll(const struct recall *recall, struct error *error);
/* The watches that are gone but still have steps, by id: NULL gives the first, and follows the last. */
const struct watch_info *recall_next_past(const struct recall *recall, const struct watch_info *past);
