/* Writes what passes through one watch as the records of a timeline. It never holds much more than
 * TAP_BACKLOG bytes: past that, runs and new spans are counted, and dropped. */
#pragma once

#include "daemon/engine/tracker.h"
#include "wire/trace.h"

enum {
        TAP_BACKLOG = 4 * 1024 * 1024,
        TAPS_MAX = 8,
};

struct monitor;
struct watch;

/* The owner fills in the first group, and takes the bytes from the packer as it can send them. */
struct tap {
        struct trace_packer *packer;
        const struct trace_column *columns;
        const size_t *sources;       /* by column, for those that are TRACE_IN_RUNS */
        struct trace_value *unshown; /* by column: what the dropped runs counted */

        uint64_t origin; /* CLOCK_MONOTONIC */
        uint64_t last_span;
        uint64_t dropped_runs, dropped_spans;
        bool unsynced;
};

static inline bool tap_has_room(const struct tap *tap)
{
        return tap->packer->out.length < TAP_BACKLOG;
}

/* Refuses a trace past the limit. */
int monitor_check_taps(const struct monitor *monitor, struct error *error);
/* CLOCK_MONOTONIC. */
uint64_t watch_began(const struct watch *watch);
/* Right after the watch was added with `runs`, once the head is packed. The tap outlives the watch. */
void watch_set_tap(struct watch *watch, struct tap *tap);

/* For the roster; the watch has a tap. Out of memory the first gives NULL, and the span's runs are dropped.
 */
struct tapped *tap_enter(const struct watch *watch, const struct span *span, uint64_t time);
void tap_leave(const struct watch *watch, struct tapped *tapped, uint64_t time);
void tap_release(const struct watch *watch, struct tapped *tapped); /* and frees it */
void tap_count(const struct watch *watch, struct tapped *tapped, const struct span *span,
               const struct sample *sample);
/* After each collection. */
void tap_sync(const struct watch *watch);
