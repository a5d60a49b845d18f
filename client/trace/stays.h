/* Puts each thread's spans and runs in order, and makes them nest. Part of a timeline. */
#pragma once

#include "client/trace/sink.h"

/* All zeroes but the first group. */
struct stays {
        struct sink *sink;
        struct summary *summary;

        struct span *spans;
        struct thread *threads;
        uint64_t last_id;
        uint64_t owed; /* the most bytes that ending every thread now can add to the output */
};

void stays_done(struct stays *stays);

void stays_leave(struct stays *stays, uint64_t id, uint64_t time);
/* These return 0, -ENOMEM, or -EPROTO for a record that is out of place. */
int stays_enter(struct stays *stays, const struct trace_enter *enter);
int stays_release(struct stays *stays, uint64_t id);
/* A thread's runs come in order. */
int stays_run(struct stays *stays, const struct trace_run *run, const struct trace_value *values);

/* Ends all that is open, by `time` if its runs allow. */
void stays_end(struct stays *stays, uint64_t time);
