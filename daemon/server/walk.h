/* A reply that is made from steps of history, in turns short enough for the other clients. */
#pragma once

#include "daemon/history/steps.h"
#include "daemon/server/layout.h"

/* Embed this first in a struct of your own. */
struct walk {
        struct stream stream;
        struct steps *steps; /* is freed with the walk */

        /* Gets each step, and then NULL. Returns STREAM_MORE to go on, which after NULL needs steps_rewind()
         * or other `steps`; or STREAM_DONE, or an error. What it adds to `text` is sent. */
        int (*take)(struct walk *walk, struct call *call, const struct step *step, struct buffer *text,
                    struct error *error);
        /* Releases what the rest of your struct holds. May be NULL. */
        void (*done)(struct walk *walk);

        bool unmatched;        /* it was narrowed, and no pool has passed yet */
        bool explaining;       /* and no row has had missed work yet */
        struct strings told;   /* the reasons for NA */
        uint32_t pass, passes; /* for the progress shown; both may stay 0 */
        uint64_t progress_at;
};

/* A zeroed struct of `size` bytes as the call's stream, which frees it. Set `take` and `steps` next. NULL
 * when out of memory. */
void *walk_begin(struct call *call, size_t size);
/* Brings the watches up to now, and then is steps_new(). -ENODATA if this daemon has no history. */
int walk_open(struct call *call, const char *watch, const struct steps_query *query, struct steps **ret,
              struct error *error);

/* After walk_begin(): walk_open() on the first operand, with only the pools that the request's options name.
 */
int walk_open_narrowed(struct call *call, const struct request *request, const struct layout *layout,
                       const struct steps_query *query, struct steps **ret, struct error *error);

/* Once it has `steps`: notes the reason and remedy for each event that the watch could not count, and later
 * for the first row that missed work. Returns 0 or -ENOMEM. */
int walk_explain(struct walk *walk, struct call *call);

static inline bool request_has_period(const struct request *request)
{
        return request->values[OPTION_SINCE] || request->values[OPTION_UNTIL];
}

/* From --since and --until. */
int period_from_request(const struct request *request, struct period *ret, struct error *error);
/* The same and --step. Leaves `by_pool` alone. */
int steps_query_from_request(const struct request *request, struct steps_query *ret, struct error *error);
/* The current second, for period_parse(). */
int64_t wall_second(void);
/* Refuses the views and formats that history does not have. */
int layout_check_for_history(const struct layout *layout, struct error *error);

/* -ENODATA unless something was observed in the step. */
int step_check_observed(const struct steps *steps, const struct step *step, struct error *error);
/* By unit, process and pool; for qsort() and bsearch(). */
int step_row_compare(const void *left, const void *right);
