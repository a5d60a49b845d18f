/* What perfctl is to write a timeline as, and where. */
#pragma once

#include "client/output.h"
#include "client/trace/sink.h"
#include "wire/request.h"

/* All zeroes before target_open(). */
struct target {
        struct sink *sink;
        struct output *output;
        uint64_t size_limit;
        struct buffer host, path;
        size_t made_from; /* the length of the first folder in the path that was made for it, or 0 */
};

int target_open(struct target *target, const struct request *request, struct error *error);
int target_commit(struct target *target, struct error *error);
/* Drops what was not committed. */
void target_done(struct target *target);
