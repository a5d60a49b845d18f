/* The named values that go with a slice: Perfetto's arguments, and XPlane's stats. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "client/trace/sink.h"

/* Names are numbered from 1: these, and then two for each column, its tag and the tag for a partial count. */
enum {
        FACT_CPU = 1,
        FACT_PID,
        FACT_TID,
        FACT_PROCESS,
        FACT_POOL,
        FACT_UNIT,
        FACT_DROPPED_RUNS,
        FACT_DROPPED_NAMES,
        FACT_COLUMNS,
};

struct fact {
        uint32_t name;
        const char *text; /* or NULL, for a number */
        uint64_t number;
};

/* Returns 0 or -ENOMEM. The first is name 1. */
int fact_names(const struct trace_head *head, struct strings *names);
/* The most that one of the calls below gives. */
size_t facts_max(const struct trace_head *head);

/* These return how many they wrote. What was not counted is left out. */
size_t facts_of_stay(const struct stay *stay, struct fact *facts);
size_t facts_of_slice(const struct trace_head *head, const struct slice *slice, struct fact *facts);
size_t facts_of_summary(const struct trace_head *head, const struct summary *summary, struct fact *facts);

/* Appends a message that is known to take at most `size_max` bytes, or with 0 of any size. */
void message_append(struct buffer *out, const ProtobufCMessage *message, size_t size_max);
/* Writes the bytes, unless the sink has failed, and empties the buffer. */
void drain_buffer(struct sink *sink, const struct drain *drain, struct buffer *bytes);

/* What a message with no text and so many numbers for facts takes at most. */
static inline size_t message_size_max(size_t n_facts)
{
        return 96 + 24 * n_facts;
}
