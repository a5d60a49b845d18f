/* The lines of an XPlane, and the rows in which they are shown. */
#pragma once

#include <uthash.h>

#include "base/buffer.h"

struct line {
        uint64_t thread; /* its serial */
        int32_t pid, tid;
        char *name, *pool; /* those of its last stay */
        uint64_t start, end;
        uint64_t row;         /* from 1 */
        struct buffer events; /* packed */
        size_t stay_at;       /* where in them the open stay's belong */
        UT_hash_handle hh;
};

/* Sorts the lines, and numbers their rows: one for each, by process and thread; or with `share`, as few for
 * each pool as leave no two lines in a row overlapping. Returns 0 or -ENOMEM. */
int lines_arrange(struct line **lines, size_t count, bool share);
