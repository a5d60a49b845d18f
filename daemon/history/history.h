/* The watches' steps, definitions and windows, kept in the state directory. All disk access but the first
 * happens on a thread of its own. Times are arguments, so it runs on simulated ones too. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/watch/saved.h"

#define HISTORY_FILE "history.db"

struct history_listener {
        /* Saving has begun to fail, or with NULL works again. */
        void (*trouble)(void *context, const struct error *problem);
        /* Something that the disk was asked for is done. */
        void (*progressed)(void *context);
        void *context;
};

struct history_start {
        uint64_t run, last_id;
        /* The watches that there were, by id. Valid until history_begin(). */
        const struct saved_watch *watches;
        size_t n_watches;
};

struct history_state {
        const struct error *problem; /* why nothing is being saved, or NULL */
        uint64_t size;               /* bytes, as of the last look */
        uint64_t steps_lost;
};

struct history;

/* `boot` is as for watch_pack_window(). On failure, no file that was there has been changed. */
int history_open(const char *directory, const struct history_config *config, const char *boot,
                 const struct history_listener *listener, struct history **ret,
                 struct history_start *ret_start, struct error *error);
/* The saved watches that have not come back through history_watch_changed() are now past ones. */
void history_begin(struct history *history);
/* Saves all, as of the last history_observe(), and waits for that. Every walk and recall has been freed. */
void history_close(struct history *history);
void history_configure(struct history *history, const struct history_config *config);

/* Call history_dispatch() when this is readable. */
int history_fd(const struct history *history);
void history_dispatch(struct history *history);

/* The running watches are up to this moment, given on both clocks. Closes the step if its second is over. */
void history_observe(struct history *history, uint64_t monotonic, uint64_t wall);
/* When the open step is over, on the monotonic clock. */
uint64_t history_step_end(const struct history *history);
/* Lets old steps expire while nothing is counted. */
void history_age(struct history *history, uint64_t monotonic, uint64_t wall);

/* See struct monitor_listener. */
void history_watch_changed(struct history *history, struct watch *watch);
void history_watch_dropped(struct history *history, struct watch *watch);

/* A ticket is served when the changes to watches before it have been saved, or have failed to be. */
uint64_t history_ticket(const struct history *history);
bool history_has_served(const struct history *history, uint64_t ticket);

struct history_state history_state(const struct history *history);
