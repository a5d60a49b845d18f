/* One thread's scheduler counts from getrusage() and /proc, which need no rights. */
#pragma once

#include "metric/plan.h"

struct scheduler;

/* `tid` is 0 for the calling thread, which alone may then read. NULL when out of memory. */
struct scheduler *scheduler_new(int32_t tid);
void scheduler_free(struct scheduler *scheduler);

/* Cumulative. -ENODATA if the kernel lacks the count or the thread is gone; -EMFILE. */
int scheduler_read(struct scheduler *scheduler, enum builtin builtin, uint64_t *ret, struct error *error);
