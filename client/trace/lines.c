#include "client/trace/lines.h"

#include <errno.h>

#include "base/cleanup.h"

static int by_ids(const void *left, const void *right)
{
        const struct line *a = *(struct line *const *) left, *b = *(struct line *const *) right;
        return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->thread, b->thread);
}

static int by_start(const void *left, const void *right)
{
        const struct line *a = *(struct line *const *) left, *b = *(struct line *const *) right;
        return strcmp(a->pool, b->pool) ?: COMPARE(a->start, b->start) ?: COMPARE(a->end, b->end);
}

static int by_end(const void *left, const void *right)
{
        const struct line *a = *(struct line *const *) left, *b = *(struct line *const *) right;
        return strcmp(a->pool, b->pool) ?: COMPARE(a->end, b->end) ?: COMPARE(a->start, b->start);
}

int lines_arrange(struct line **lines, size_t count, bool share)
{
        _cleanup_free_ struct line **ending = calloc(count + 1, sizeof(struct line *));
        if (!ending)
                return -ENOMEM;

        memcpy(ending, lines, count * sizeof(struct line *));
        qsort(lines, count, sizeof(struct line *), share ? by_start : by_ids);
        if (share)
                qsort(ending, count, sizeof(struct line *), by_end);

        /* Each line that has ended hands its row on, once. A pool has the same places in both orders. */
        uint64_t rows = 0;
        for (size_t i = 0, first_to_end = 0; i < count; i++) {
                if (i > 0 && !streq(lines[i]->pool, lines[i - 1]->pool))
                        first_to_end = i;

                const struct line *before = ending[first_to_end];
                bool is_free = share && before->row > 0 && before->end <= lines[i]->start;
                lines[i]->row = is_free ? before->row : ++rows;
                first_to_end += is_free;
        }
        return 0;
}
