/* A sink that writes nothing, and checks a timeline: tracks exist, slices nest, and they add up. */
#pragma once

#include "client/trace/sink.h"

struct audit_report {
        bool ended, has_runs; /* the second is false on an engine that sees none */
        uint64_t threads, stays, runs, waits, counter_tracks;
        uint64_t dropped_runs;
        uint64_t run_time;
        uint64_t misnested;
        uint64_t totals_compared; /* sums that could be held against an exact total */
        uint64_t totals_wrong;
};

/* NULL when out of memory. */
struct sink *audit_new(void);
const struct audit_report *audit_report(const struct sink *sink);

/* Each returns 0, or -EBADMSG and what is wrong. Without runs there are only counter tracks to check. */
int audit_check_tracks(const struct sink *sink, struct error *error);
int audit_check_nesting(const struct sink *sink, struct error *error);
int audit_check_totals(const struct sink *sink, struct error *error);
