/* A selector, a list of events, and the rows that they have given in one window.
 * A watch makes no system call. It answers as of the last monitor_refresh(). */
#pragma once

#include "daemon/config/spec.h"
#include "metric/choice.h"

enum view {
        VIEW_TOTAL,
        VIEW_POOL,
        VIEW_PROCESS,
        VIEW_CGROUP,
        VIEW_THREAD,
        VIEW_COUNT,
};

enum watch_origin {
        WATCH_FROM_CONFIG,
        WATCH_ADDED,
        WATCH_TRANSIENT, /* one client's own, as for stat: it has no id, and no one else finds it */
};

struct watch_info {
        uint64_t id;
        struct watch_spec spec;
        enum watch_origin origin;
        uint32_t creator; /* a uid */
        bool running;     /* turns false by itself when the last --pid or --tid has exited */
};

/* Globs or exact names; none means all. */
struct row_filter {
        struct strings pools, processes, units;
        bool literal_pools;
        int32_t tid; /* 0 for any; only watch_get() heeds it */
};

struct sheet_query {
        enum view view;
        struct row_filter filter;
        struct choice choice;
        bool head_only;
        bool without_exited; /* for series, where that row would jump whenever another is folded into it */
        /* As one step: time_utc comes first, and `threads` is the most alive at once. */
        bool step;
        uint64_t step_start_utc;
};

struct watch;

/* Only for one that no monitor owns. */
void watch_free(struct watch *watch);

int view_from_name(const char *name, enum view *ret, struct error *error);

const struct watch_info *watch_info(const struct watch *watch);
const struct plan *watch_plan(const struct watch *watch);
/* The window's length, and the threads that were in it. */
uint64_t watch_time(const struct watch *watch);
uint64_t watch_threads(const struct watch *watch);
/* STATUS_GAP, STATUS_LOST and STATUS_POLLED. */
uint32_t watch_status(const struct watch *watch);
/* A --pid or --tid whose exit the running window has yet to see, or 0. */
int32_t watch_awaited_id(const struct watch *watch, bool *ret_is_thread);

/* Unsorted. The sheet borrows text from the watch: render it before the next call to the monitor.
 * `notes` gains the reason and remedy for each event that is NA, once. */
int watch_sheet(struct watch *watch, const struct sheet_query *query, struct sheet **ret,
                struct strings *notes, struct error *error);
/* One value over all rows that match. -ENODATA if it is NA or no row matches. */
int watch_get(struct watch *watch, const char *event, const struct row_filter *filter, struct cell *ret,
              struct error *error);

/* As watch_sheet() does, for the total. Returns 0 or -ENOMEM. */
int watch_note_reasons(const struct watch *watch, struct strings *notes);

/* These fill a watch that has never run, so that it answers for a range of history. They return 0 or -ENOMEM.
 */
int watch_load_total(struct watch *watch, const struct tally *tally, const struct extent *extent,
                     uint32_t status);
int watch_load_pool(struct watch *watch, const char *unit, const char *process, const char *pool,
                    const struct tally *tally, const struct extent *extent);
