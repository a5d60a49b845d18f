/* Refreshes the monitor as often as its engine asks, and never while nothing is counted. */
#pragma once

#include <event2/event.h>

#include "base/clock.h"
#include "daemon/watch/monitor.h"

struct refresher {
        struct monitor *monitor;
        struct event *due;
        uint64_t interval;   /* that it was set for */
        uint64_t deadline;   /* CLOCK_MONOTONIC: a refresh is due then at the latest. 0 for none. */
        uint64_t generation; /* how many refreshes have succeeded */
        uint64_t last_began; /* and when the last of those began */
        void (*refreshed)(void *context);
        void *context;
};

/* The caller has filled in `monitor`, `refreshed` and `context`. */
int refresher_init(struct refresher *refresher, struct event_base *base);
void refresher_done(struct refresher *refresher);

/* Call after anything that may have started or ended a watch. */
void refresher_update(struct refresher *refresher);
int refresher_run(struct refresher *refresher, struct error *error);

/* Rounds up, so that a timer never fires early. */
static inline struct timeval timeval_from_ns(uint64_t ns)
{
        ns += NSEC_PER_USEC - 1;
        return (struct timeval){ (time_t) (ns / NSEC_PER_SEC),
                                 (suseconds_t) (ns % NSEC_PER_SEC / NSEC_PER_USEC) };
}
