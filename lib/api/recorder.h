/* What one thread has in one object: its counters and its open regions. Recorders follow the life of their
 * thread and process, under one lock for the whole library that no repeated measurement takes. */
#pragma once

#include "api/handle.h"

struct recorder {
        uint64_t serial; /* never reused, also across a fork */
        struct sampler *sampler;
        size_t refusals_marked; /* in the ledger's plan */
        struct account *accounts;

        /* The open regions, outermost first. Each frame is an account and a sample; one more is spare. */
        char *frames;
        size_t depth, capacity;

        struct threadperf *tp;
        struct link *link;
        struct recorder *prev, *next;
};

void library_lock(void);
void library_unlock(void);

/* The calling thread's recorder, or NULL. Takes no lock. */
struct recorder *recorder_find(const struct threadperf *tp);
/* The same, opening its counters if this is the first time. */
int recorder_get(struct threadperf *tp, struct recorder **ret, struct error *error);

/* An object's first and last step. The last frees the recorders of every thread. */
int recorders_init(struct threadperf *tp, struct error *error);
void recorders_free(struct threadperf *tp);
