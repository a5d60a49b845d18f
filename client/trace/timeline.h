/* Turns the daemon's records into nested slices and counter tracks, for one sink. It holds only the living
 * threads and pools, and the runs of one collection. */
#pragma once

#include "client/trace/sink.h"

#define TIMELINE_NO_LIMIT UINT64_MAX

struct timeline;

/* Borrows the sink. The timeline is cut short so that its output stays within `size_limit`. */
struct timeline *timeline_new(struct sink *sink, uint64_t size_limit);
void timeline_free(struct timeline *timeline);

/* The stream, in pieces of any size. What follows the timeline's end is ignored. */
int timeline_feed(struct timeline *timeline, const void *bytes, size_t size, struct error *error);
/* Ends it where it stands, with this warning. Fails if not even its head has come. */
int timeline_cut(struct timeline *timeline, const char *warning, struct error *error);

/* Whether the sink has had its end(). */
bool timeline_has_ended(const struct timeline *timeline);
/* So far. */
const struct summary *timeline_summary(const struct timeline *timeline);
