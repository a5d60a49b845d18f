/* A set of counters on one thread, opened in as few perf groups as works.
 *
 * Software events and tracepoints share one group, and so one read. Hardware events that were asked for
 * together share one, unless the PMU cannot hold them at once; any other stands alone, as in perf. */
#pragma once

#include "base/cleanup.h"
#include "counter/encoding.h"
#include "metric/tally.h"

/* The name and the encoding are borrowed, and must outlive the group. */
struct group_event {
        const char *name;
        const struct encoding *encoding;
        uint32_t together; /* events that share a number above 0 should be on the PMU together */
};

struct group_spec {
        const struct group_event *events; /* copied */
        size_t n_events;
        int32_t tid;         /* 0 for the calling thread */
        bool inherit;        /* also counts the threads and processes that it starts from now on */
        bool inherit_thread; /* with inherit: its threads only, not its child processes (Linux 5.13) */
        bool enable_on_exec; /* counts from the thread's next exec, not from now */
        bool user_access;    /* with tid 0, and only that thread reads: use no system call where allowed */
};

struct group;

/* An event that cannot be counted does not stop the others: see group_refusal(). The whole fails, and
 * holds nothing, with -ESRCH if the thread is gone, -EMFILE if descriptors ran out, or -ENOMEM. */
int group_open(const struct group_spec *spec, struct group **ret, struct error *error);
void group_free(struct group *group);
DEFINE_CLEANUP(struct group *, group_free)
/* With user_access, call this first in a forked child, which lacks the group's mappings. */
void group_forget_pages(struct group *group);

/* Why an event, by its index in the spec, is not counted; NULL if it is. A pinned event that
 * loses its counter is refused from that read on. */
const struct error *group_refusal(const struct group *group, size_t event);
size_t group_descriptor_count(const struct group *group);

/* Fills a reading for each event, cumulative since the open; a refused event's is all zeroes. No field
 * ever falls, and the final counts can still be read after the thread has exited. A group that turns out
 * never to run is split here. Returns 0 or the kernel's errno; then the readings are not to be used. */
int group_read(struct group *group, struct reading *readings);
