/* The readings of one event on each core PMU of a hybrid CPU, as one reading. */
#pragma once

#include "metric/tally.h"

/* Takes cumulative readings of counters on one thread, and moves the cumulative `sum` on.
 *
 * Each counter runs only while the thread is on its kind of CPU, so each looks multiplexed. Only time in
 * which none ran was really missed. */
void variants_sum(const struct reading *variants, size_t count, struct reading *sum);
