/* One column of a sheet of steps, as a chart stacked by pool. Memory and output are bounded for any number of
 * steps and pools. */
#pragma once

#include "sheet/sheet.h"

struct chart;

/* `head` has the batches' columns, time_utc among them. `tag` is a column's name or event id; NULL means the
 * first that adds up over pools. -EINVAL for one that does not, such as a ratio. */
int chart_new(const struct sheet *head, const char *tag, uint64_t step_ns, struct chart **ret,
              struct error *error);
void chart_free(struct chart *chart);

/* Takes rows in the order of time; steps begin on multiples of their length, but for the first. A step with
 * no row is idle, unless the one before lasted through it. Returns 0 or -ENOMEM. */
int chart_add(struct chart *chart, const struct sheet *batch);
/* A self-contained document. No rows can be added afterwards. Returns 0 or -ENOMEM. */
int chart_render_svg(struct chart *chart, struct buffer *out);
