/* A reader holds a counter's value until its next point. So a track gets a point when its pool goes, and
 * when it stops being counted. */
#include "client/trace/counters.h"

#include <uthash.h>

#include "base/cleanup.h"
#include "base/text.h"

enum level {
        LEVEL_UNSEEN,
        LEVEL_NA,
        LEVEL_ZERO,
        LEVEL_OTHER,
};

struct row {
        UT_hash_handle hh;
        char *name;
        uint64_t step; /* the last that had it */
        uint8_t levels[];
};

uint64_t counters_row_size(const struct counters *counters, const char *name)
{
        const struct trace_head *head = counters->sink->head;
        uint64_t size = 0, name_size = 4 * strlen(name);

        for (size_t i = 0; i < head->n_columns; i++)
                size += 128 + 2 * (name_size + strlen(head->columns[i].tag));
        return size;
}

static uint64_t closing_size(const struct counters *counters)
{
        return 48 * counters->sink->head->n_columns;
}

static void row_free(struct counters *counters, struct row *row)
{
        counters->owed -= closing_size(counters);
        HASH_DEL(counters->rows, row);
        free(row->name);
        free(row);
}

void counters_done(struct counters *counters)
{
        while (counters->rows)
                row_free(counters, counters->rows);
        buffer_done(&counters->status);
        buffer_done(&counters->track);
}

static void add_point(struct counters *counters, struct row *row, size_t index, uint64_t time,
                      struct trace_value value)
{
        const struct trace_column *column = &counters->sink->head->columns[index];
        enum level level = value.kind == TRACE_NA ? LEVEL_NA : value.count == 0 ? LEVEL_ZERO : LEVEL_OTHER;
        enum level before = row->levels[index];
        struct buffer *track = &counters->track;

        if ((level == before && level != LEVEL_OTHER) || (level == LEVEL_NA && before == LEVEL_UNSEEN))
                return;
        row->levels[index] = (uint8_t) level;

        buffer_clear(track);
        text_add_valid(track, row->name);
        buffer_puts(track, ": ");
        buffer_puts(track, column->tag);
        if (track->failed) {
                sink_out_of_memory(counters->sink);
                return;
        }
        counters->summary->points++;
        counters->sink->ops->point(
                counters->sink, &(struct point){ track->data, column, before == LEVEL_UNSEEN, time, value });
}

/* Of a pool that is gone, a count is 0. A rate or a ratio is not known to be, nor is anything in a gap. */
static void end_row(struct counters *counters, struct row *row, uint64_t time, bool gap)
{
        const struct trace_head *head = counters->sink->head;

        for (size_t i = 0; i < head->n_columns; i++) {
                bool is_count = (head->columns[i].flags & TRACE_ADDS_UP) || i == head->n_columns - 1;
                if (row->levels[i] != LEVEL_UNSEEN)
                        add_point(counters, row, i, time,
                                  (struct trace_value){ .kind = is_count && !gap ? TRACE_COUNT : TRACE_NA });
        }
        row_free(counters, row);
}

static void end_missing_rows(struct counters *counters)
{
        struct row *row, *next;

        HASH_ITER(hh, counters->rows, row, next)
                if (row->step != counters->steps)
                        end_row(counters, row, counters->start, counters->gap);
}

static void end_status(struct counters *counters)
{
        if (counters->status.length > 0)
                counters->sink->ops->status(counters->sink, counters->status.data, counters->status_start,
                                            counters->end);
        buffer_clear(&counters->status);
}

int counters_step(struct counters *counters, const struct trace_step *step)
{
        if (step->start < counters->end)
                return -EPROTO;

        end_missing_rows(counters);
        bool skipped = step->start > counters->end;
        while (skipped && counters->rows)
                end_row(counters, counters->rows, counters->end, true);
        if (skipped || !streq(step->status, buffer_text(&counters->status))) {
                end_status(counters);
                text_add_valid(&counters->status, step->status);
                counters->status_start = step->start;
        }

        counters->steps++;
        counters->start = step->start;
        counters->end = step->start + step->duration;
        counters->gap = step->gap;
        return counters->status.failed ? -ENOMEM : 0;
}

static struct row *need_row(struct counters *counters, const char *name)
{
        struct row *found;

        HASH_FIND_STR(counters->rows, name, found);
        if (found)
                return found;

        _cleanup_free_ struct row *row = calloc(1, sizeof(*row) + counters->sink->head->n_columns);
        _cleanup_free_ char *copy = strdup(name);
        if (!row || !copy)
                return NULL;
        HASH_ADD_KEYPTR(hh, counters->rows, copy, strlen(copy), row);
        if (!row->hh.tbl)
                return NULL;

        counters->owed += closing_size(counters);
        row->name = TAKE_PTR(copy);
        return TAKE_PTR(row);
}

int counters_row(struct counters *counters, const char *name, const struct trace_value *values)
{
        if (counters->steps == 0)
                return -EPROTO;

        struct row *row = need_row(counters, name);
        if (!row)
                return -ENOMEM;
        row->step = counters->steps;
        for (size_t i = 0; i < counters->sink->head->n_columns; i++)
                add_point(counters, row, i, counters->start, values[i]);
        return 0;
}

void counters_end(struct counters *counters, bool whole)
{
        counters->gap |= !whole;
        end_missing_rows(counters);
        end_status(counters);
}
