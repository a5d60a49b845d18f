/* The inside of the monitor, for the files that make it up. */
#pragma once

#include "daemon/watch/monitor.h"
#include "daemon/watch/roster.h"
#include "daemon/watch/slots.h"

struct monitor {
        struct engine *engine;
        struct error *bpf_refusal;
        bool engine_started;
        uint64_t now; /* of the last collection */
        uint64_t lost_seen;
        bool user_only;

        struct roster roster;
        struct slots slots;
        struct strings known_metrics;
        struct watch *watches; /* by id; the transient ones among them */
        uint64_t last_id;
        bool has_first_pools; /* and the first config no longer holds them */
        struct monitor_listener listener;
};

/* Starts the engine if need be, and collects. Follow it with monitor_rearm(), whatever happens. */
int monitor_wake(struct monitor *monitor, struct error *error);
/* Has the engine count what the running watches need, or stops it if there are none. */
void monitor_rearm(struct monitor *monitor);

/* A watch with its counters open, not yet in the set. The monitor is awake. */
int monitor_draft(struct monitor *monitor, const struct watch_request *request,
                  const struct strings *known_metrics, struct watch **ret, struct strings *notes,
                  struct error *error);
void monitor_discard(struct monitor *monitor, struct watch *draft);
/* Readies a new watch for this monitor. Returns 0 or -ENOMEM. */
int monitor_equip(struct monitor *monitor, struct watch *watch);
/* Puts it into the set as it is, and gives it an id if it needs one. */
void monitor_insert(struct monitor *monitor, struct watch *watch);
/* Puts drafts into the set and opens their windows. On failure they are still drafts. */
int monitor_launch(struct monitor *monitor, struct watch *const *drafts, size_t count, struct error *error);
/* Like monitor_remove(), but leaves monitor_rearm() to the caller. */
void monitor_drop(struct monitor *monitor, struct watch *watch);
