/* The running set of watches, over one engine. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/watch/saved.h"

enum {
        WATCHES_MAX = 128 /* named ones; each client may have a transient one besides */
};

struct watch_request {
        const struct watch_spec *spec;
        enum watch_origin origin;
        uint32_t caller_uid;
        int32_t caller_pid;     /* whose pid namespace the ids are in */
        int32_t command_pid;    /* select this process and its descendants from its next exec on; or 0 */
        bool hardware_defaults; /* see struct plan_spec */
        bool runs;              /* a sample for each run, where the engine follows them */
        const struct watch *same_targets_as; /* has the same spec, and has resolved its ids; or NULL */
};

/* Hears of the named watches. */
struct monitor_listener {
        /* The running ones are up to `now`, on CLOCK_MONOTONIC. */
        void (*collected)(void *context, uint64_t now);
        /* It has joined the set, or its window has opened or ended. */
        void (*changed)(void *context, struct watch *watch);
        /* It has ended, and is about to be freed. */
        void (*dropped)(void *context, struct watch *watch);
        void *context;
};

struct monitor;

/* -ENODATA if no engine can count here. */
int monitor_new(enum engine_kind kind, uint64_t buffer_size, struct monitor **ret, struct error *error);
void monitor_free(struct monitor *monitor);

/* For its name, wake_fd, interval, losses and description. */
struct engine *monitor_engine(const struct monitor *monitor);
/* Why ENGINE_AUTO did not pick BPF, or NULL. */
const struct error *monitor_bpf_refusal(const struct monitor *monitor);
/* While false, nothing is attached and no refresh is due. */
bool monitor_is_counting(const struct monitor *monitor);

/* Brings every running watch up to now. */
int monitor_refresh(struct monitor *monitor, struct error *error);

/* Makes the config's watches the running ones; those unchanged keep their counts. On failure nothing
 * changes. Takes the config's pools and metrics. */
int monitor_configure(struct monitor *monitor, struct config *config, struct strings *notes,
                      struct error *error);

/* Watches made from now on keep steps for the listener. NULL ends that. */
void monitor_listen(struct monitor *monitor, const struct monitor_listener *listener);
/* Before the first watch, and followed by monitor_configure(): ids go on from those of an earlier run. */
void monitor_continue(struct monitor *monitor, struct config *config, uint64_t run, uint64_t last_id);
/* Between the two: brings a watch back, unless the config has changed or dropped it. One that was running
 * goes on, with a gap. */
int monitor_restore(struct monitor *monitor, const struct config *config, const struct saved_watch *saved,
                    const char *boot, struct strings *notes, struct error *error);

/* Creates and starts a watch, which the monitor owns. */
int monitor_add(struct monitor *monitor, const struct watch_request *request, struct watch **ret,
                struct strings *notes, struct error *error);
int monitor_start(struct monitor *monitor, struct watch *watch, struct error *error);
int monitor_end(struct monitor *monitor, struct watch *watch, struct error *error);
void monitor_remove(struct monitor *monitor, struct watch *watch);
/* Begins the next step where the last refresh left off: from zero, with no work lost in between. */
void monitor_next_step(struct monitor *monitor, struct watch *watch);

/* By id or name. -ENOENT with the nearest names. */
int monitor_find(const struct monitor *monitor, const char *id_or_name, struct watch **ret,
                 struct error *error);
/* The named watches, by id: NULL gives the first, and follows the last. */
struct watch *monitor_next(const struct monitor *monitor, const struct watch *watch);

/* The threads that the request's selector matches now: pid, tid, unit, process, thread, pool, uid, cgroup. */
int monitor_threads(struct monitor *monitor, const struct watch_request *request, struct sheet **ret,
                    struct strings *notes, struct error *error);
/* A client's thread id as one of ours, for struct row_filter. Unchanged if no such thread lives. */
int32_t monitor_translate_id(struct monitor *monitor, int32_t caller_pid, int32_t id);
