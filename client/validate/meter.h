/* Runs a workload while a daemon counts its thread. */
#pragma once

#include "client/link.h"
#include "client/validate/worker.h"

/* One run. The caller fills in the first group, and zeroes the rest. */
struct round {
        enum verb_id verb; /* stat, whose output is then JSON, or trace */
        const char *events;
        const struct workload *workload;
        uint64_t amount;

        double facts[ROUND_FACTS];
        struct buffer output;
        struct strings notes; /* the daemon's messages, errors too */
        int status;           /* its exit status */
};

void round_done(struct round *round);

struct meter {
        /* -ENODATA if the workload cannot run here. */
        int (*measure)(struct meter *meter, struct round *round, struct error *error);
        struct link *link;
        struct stage stage;
};

/* On the service if it is in reach and no engine is named; else on a private daemon. */
int meter_open(struct meter *meter, const struct request *request, struct error *error);
void meter_done(struct meter *meter);
