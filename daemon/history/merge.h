/* Sums records into longer steps. Several chains may cover the same seconds, as after a restart or when the
 * clock was set back: each record counts once, with its own observed time. */
#pragma once

#include "daemon/history/record.h"

struct merge {
        struct series_set set; /* the step; its touched pools are those that lived or worked in it */
        bool by_pool;

        struct records records;
        size_t next;
        struct chain *chains, *open_chains;

        int64_t covered; /* the step has no gap before this second */
        bool gap;
        bool observed; /* until then, the set still holds the last step that was */
};

int merge_init(struct merge *merge, const struct plan *plan, bool by_pool);
void merge_done(struct merge *merge);

/* Takes the records over, in place of the last. Returns 0 or -ENOMEM. */
int merge_load(struct merge *merge, struct records *records);
/* NULL when all have been taken. */
const struct record *merge_peek(const struct merge *merge);

void merge_begin_step(struct merge *merge, int64_t start);
/* Takes the next record, into the step or only for the sake of those that follow. Returns a measure of the
 * work that it was, -EBADMSG or -ENOMEM. */
int merge_take(struct merge *merge, bool counts);
/* The same measure. */
int merge_end_step(struct merge *merge, int64_t end);
