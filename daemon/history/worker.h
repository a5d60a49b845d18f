/* A thread that runs jobs in order, so that a slow disk holds up nothing else. */
#pragma once

#include "base/error.h"

/* Embed this first in a struct of your own. */
struct job {
        void (*run)(struct job *job);    /* on the worker's thread */
        void (*finish)(struct job *job); /* afterwards, in worker_dispatch() */
        struct job *prev, *next;
};

struct worker;

int worker_new(struct worker **ret, struct error *error);
/* No job is left. */
void worker_free(struct worker *worker);

void worker_submit(struct worker *worker, struct job *job);
/* Readable when worker_dispatch() is due. */
int worker_fd(const struct worker *worker);
void worker_make_readable(struct worker *worker);
void worker_dispatch(struct worker *worker);
/* Waits for every job, and finishes it. */
void worker_drain(struct worker *worker);
