/* The inside of a watch: its definition, and the window that it has open. */
#pragma once

#include "daemon/watch/rows.h"
#include "daemon/watch/samples.h"
#include "daemon/watch/scope.h"
#include "daemon/watch/series.h"
#include "daemon/watch/watch.h"

/* The labels of each view's rows, in order. */
enum {
        POOL_UNIT,
        POOL_PROCESS,
        POOL_NAME,
};
enum {
        THREAD_PROCESS,
        THREAD_NAME,
};

struct watch {
        struct watch_info info;
        struct strings definitions; /* the config's metrics that it uses */
        struct buffer machine;      /* what its plan took from the machine, packed */
        struct scope *scope;
        struct plan *plan;
        uint8_t *slots; /* by source, while it runs */
        struct demand demand;
        struct tap *tap; /* while a client traces it */

        struct rows views[VIEW_COUNT];
        struct opening opening;
        uint64_t began, now;
        uint64_t scope_ended; /* when its last --pid or --tid exited, else 0 */
        uint32_t status;
        bool resuming; /* its rows are from an earlier run, and the next window goes on from them */

        struct series_set step; /* all zeroes unless it has a history */

        struct roster *roster;
        struct member *members;
        struct member *leaving; /* while one move is handled */
        struct watch *prev, *next;
        struct watch *prev_running, *next_running;
};

/* `plan_spec` gives what the watch's spec does not. */
int watch_new(const struct watch_spec *spec, struct plan_spec plan_spec, struct watch **ret,
              struct strings *notes, struct error *error);
void plan_spec_pack_machine(const struct plan_spec *spec, struct buffer *out);
/* Whether watch_new() would give the same watch again. */
bool watch_is_defined_by(const struct watch *watch, const struct watch_spec *spec,
                         const struct strings *known_metrics);

/* Before it runs: has it keep `step`. Returns 0 or -ENOMEM. */
int watch_keep_steps(struct watch *watch);

static inline void watch_mark_lost(struct watch *watch)
{
        watch->status |= STATUS_LOST;
        watch->step.status |= STATUS_LOST;
}

/* From zero, with the members that it has. */
void watch_restart(struct watch *watch, uint64_t time);
/* After each collection. */
void watch_settle(struct watch *watch, uint64_t now);

/* The kind of span that a @latency source wants. */
static inline enum latency_kind source_latency_kind(const struct source *source)
{
        if (source->builtin == BUILTIN_TASK_CLOCK)
                return LATENCY_ON_CPU;
        return source->builtin == BUILTIN_OFF_CPU ? LATENCY_OFF_CPU : LATENCY_RUNQUEUE;
}

/* The rows of watch_sheet(), in its order: NULL gives the first, and follows the last. */
static inline const struct row *watch_next_row(const struct watch *watch, enum view view,
                                               const struct row *row)
{
        if (view == VIEW_TOTAL)
                return row ? NULL : watch->views[view].other;
        return rows_next(&watch->views[view], row);
}
