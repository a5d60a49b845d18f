/* The rows that a living thread has left, so that it counts once in a row however often it comes back.
 * Most threads never leave one, and cost nothing here. */
#pragma once

#include "daemon/engine/tracker.h"
#include "daemon/watch/watch.h"

int visits_add(struct thread *thread, const struct watch *watch, enum view view, uint64_t row_serial);
bool visits_include(const struct thread *thread, const struct watch *watch, enum view view,
                    uint64_t row_serial);
/* Those in one watch, or with NULL in all. */
void visits_forget(struct thread *thread, const struct watch *watch);
