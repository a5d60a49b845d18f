/* A watch's rows as a check takes them. */
#pragma once

#include "daemon/watch/watch.h"
#include "metric/judge.h"

/* History's steps are whole seconds, and a window that was started anew shares its first with the window
 * before. This keeps its own part of that second. */
struct opening {
        bool restarted;
        int64_t second;          /* 0 until that second's step is closed */
        struct judged_row *rows; /* the total, then the pools; lost with the daemon */
        size_t n_rows;
};

/* The window so far, as one step that the caller has begun. */
int watch_judge_window(const struct watch *watch, enum view view, struct judge *judge, struct error *error);
/* "process/pool", after the unit if there is one. */
void pool_add_label(const char *unit, const char *process, const char *pool, struct buffer *out);

const struct opening *watch_opening(const struct watch *watch);
/* When a step of history closes. */
void watch_keep_opening(struct watch *watch, int64_t second);
void opening_done(struct opening *opening);
