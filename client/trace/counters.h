/* Makes counter tracks of the rows of steps. Part of a timeline. */
#pragma once

#include "client/trace/sink.h"

/* All zeroes but the first group. */
struct counters {
        struct sink *sink;
        struct summary *summary;

        struct row *rows; /* those of the last two steps */
        uint64_t steps;
        uint64_t start, end; /* of the last step */
        bool gap;
        struct buffer status;
        uint64_t status_start;
        struct buffer track;
        uint64_t owed; /* the most bytes that ending the step can add to the output */
};

void counters_done(struct counters *counters);

/* These return 0, -ENOMEM, or -EPROTO for a record that is out of place. */
int counters_step(struct counters *counters, const struct trace_step *step);
int counters_row(struct counters *counters, const char *name, const struct trace_value *values);
/* `whole` says that all rows of the last step have come. */
void counters_end(struct counters *counters, bool whole);

/* The most bytes that one row can add to the output. */
uint64_t counters_row_size(const struct counters *counters, const char *name);
