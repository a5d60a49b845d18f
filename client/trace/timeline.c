#include "client/trace/timeline.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "client/trace/counters.h"
#include "client/trace/stays.h"

enum {
        BATCH_VALUES_MAX = 64 * 1024 * 1024, /* more than fit in the daemon's backlog */
};

struct batched_run {
        struct trace_run run;
        size_t values;
};

struct timeline {
        struct sink *sink;
        uint64_t size_limit;
        uint64_t ending_size; /* the most that the summary adds */
        struct summary summary;
        bool ended;

        struct trace_parser parser;
        struct buffer input;
        struct trace_head head;
        struct trace_column *columns;
        struct strings tags;

        struct batched_run *runs;
        size_t n_runs, runs_capacity;
        struct trace_value *values;
        size_t values_capacity;

        struct stays stays;
        struct counters counters;
};

struct timeline *timeline_new(struct sink *sink, uint64_t size_limit)
{
        struct timeline *timeline = malloc(sizeof(*timeline));
        if (timeline)
                *timeline = (struct timeline){
                        .sink = sink,
                        .size_limit = size_limit,
                        .stays = { .sink = sink, .summary = &timeline->summary },
                        .counters = { .sink = sink, .summary = &timeline->summary },
                };
        return timeline;
}

void timeline_free(struct timeline *timeline)
{
        if (!timeline)
                return;
        stays_done(&timeline->stays);
        counters_done(&timeline->counters);
        trace_parser_done(&timeline->parser);
        buffer_done(&timeline->input);
        strings_done(&timeline->tags);
        strings_done(&timeline->summary.warnings);
        free(timeline->columns);
        free(timeline->runs);
        free(timeline->values);
        free(timeline);
}

bool timeline_has_ended(const struct timeline *timeline)
{
        return timeline->ended;
}

const struct summary *timeline_summary(const struct timeline *timeline)
{
        return &timeline->summary;
}

static _printf_(2, 3) void warn(struct timeline *timeline, const char *format, ...)
{
        char text[256];
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(text, sizeof(text), format, arguments);
        va_end(arguments);
        if (strings_add(&timeline->summary.warnings, text) < 0)
                sink_out_of_memory(timeline->sink);
}

static int take_head(struct timeline *timeline, const struct trace_head *head)
{
        _cleanup_(buffer_done) struct buffer tag = { 0 };

        timeline->columns = calloc(head->n_columns + 1, sizeof(*timeline->columns));
        if (!timeline->columns)
                return -ENOMEM;
        timeline->ending_size = 4096;
        for (size_t i = 0; i < head->n_columns; i++) {
                buffer_clear(&tag);
                text_add_valid(&tag, head->columns[i].tag);
                if (tag.failed || strings_add(&timeline->tags, buffer_text(&tag)) < 0)
                        return -ENOMEM;
                timeline->columns[i] =
                        (struct trace_column){ timeline->tags.items[i], head->columns[i].flags };
                timeline->ending_size += 128 + 2 * tag.length;
        }

        timeline->head = *head;
        timeline->head.columns = timeline->columns;
        timeline->sink->head = &timeline->head;
        timeline->sink->ops->begin(timeline->sink);
        if (head->source == TRACE_OF_COUNTERS)
                warn(timeline, "the timeline has counter tracks alone: single runs need the BPF engine, "
                               "and 'perfctl doctor' says why it is not in use");
        return 0;
}

static void end_all(struct timeline *timeline, bool whole)
{
        timeline->ended = true;
        stays_end(&timeline->stays, timeline->summary.time);
        counters_end(&timeline->counters, whole);
        timeline->sink->ops->end(timeline->sink, &timeline->summary);
}

/* Ends the timeline unless `size` more bytes leave room to end it later. */
static bool make_room(struct timeline *timeline, uint64_t size)
{
        uint64_t owed = timeline->stays.owed + timeline->counters.owed + timeline->ending_size;

        if (!timeline->ended && timeline->sink->size + owed + size > timeline->size_limit) {
                warn(timeline, "the timeline ends early, at its size limit of %" PRIu64 " bytes",
                     timeline->size_limit);
                end_all(timeline, false);
        }
        return !timeline->ended;
}

static int batch_run(struct timeline *timeline, const struct trace_record *record)
{
        size_t n_columns = timeline->head.n_columns, at = timeline->n_runs * n_columns;

        if (at + timeline->n_runs > BATCH_VALUES_MAX)
                return -EPROTO;
        if (ARRAY_RESERVE(timeline->runs, timeline->runs_capacity, timeline->n_runs + 1) < 0 ||
            ARRAY_RESERVE(timeline->values, timeline->values_capacity, at + n_columns + 1) < 0)
                return -ENOMEM;
        memcpy(timeline->values + at, record->values, n_columns * sizeof(*record->values));
        timeline->runs[timeline->n_runs++] = (struct batched_run){ record->run, at };
        return 0;
}

/* A piece of no length, cut off by a rename, starts when the next span's piece does. */
static int by_start(const void *left, const void *right)
{
        const struct trace_run *a = left, *b = right;

        return COMPARE(a->start, b->start) ?: COMPARE(a->duration, b->duration) ?: COMPARE(a->span, b->span);
}

static int take_runs(struct timeline *timeline)
{
        size_t count = TAKE(timeline->n_runs, 0), in_order = 1;

        while (in_order < count && by_start(&timeline->runs[in_order - 1], &timeline->runs[in_order]) <= 0)
                in_order++;
        if (in_order < count)
                qsort(timeline->runs, count, sizeof(*timeline->runs), by_start);

        for (size_t i = 0; i < count && make_room(timeline, 0); i++) {
                const struct trace_run *run = &timeline->runs[i].run;
                int r = stays_run(&timeline->stays, run, timeline->values + timeline->runs[i].values);
                if (r < 0)
                        return r;
                timeline->summary.time = MAX(timeline->summary.time, run->start + run->duration);
        }
        return 0;
}

static void take_end(struct timeline *timeline, const struct trace_record *record)
{
        const struct trace_end *end = &record->end;
        struct summary *summary = &timeline->summary;

        summary->time = MAX(summary->time, end->time);
        summary->dropped_runs += end->dropped_runs;
        summary->dropped_spans = end->dropped_spans;
        summary->totals = record->values;
        summary->unshown = end->unshown;
        if (summary->dropped_runs > 0 || end->dropped_spans > 0)
                warn(timeline,
                     "overload dropped %" PRIu64 " runs with their waits, and %" PRIu64
                     " threads' names; the counter tracks still count them",
                     summary->dropped_runs, end->dropped_spans);
        if (end->lost)
                warn(timeline,
                     "a buffer or limit overflowed, and some work was not counted: see 'perfctl doctor'");
        end_all(timeline, true);
}

static int take_record(struct timeline *timeline, const struct trace_record *record)
{
        switch (record->kind) {
        case TRACE_HEAD:
                return take_head(timeline, &record->head);
        case TRACE_RUN:
                return batch_run(timeline, record);
        case TRACE_ENTER:
                return make_room(timeline, 0) ? stays_enter(&timeline->stays, &record->enter) : 0;
        case TRACE_LEAVE:
                stays_leave(&timeline->stays, record->leave.span, record->leave.time);
                return 0;
        case TRACE_ROW:
                return make_room(timeline, counters_row_size(&timeline->counters, record->row))
                               ? counters_row(&timeline->counters, record->row, record->values)
                               : 0;
        case TRACE_UNKNOWN:
                return 0;
        default:
                break;
        }

        int r = take_runs(timeline);
        if (r < 0 || !make_room(timeline, 0))
                return r;

        struct summary *summary = &timeline->summary;
        if (record->kind == TRACE_RELEASE)
                return stays_release(&timeline->stays, record->leave.span);
        if (record->kind == TRACE_STEP) {
                summary->time = MAX(summary->time, record->step.start + record->step.duration);
                return counters_step(&timeline->counters, &record->step);
        }
        if (record->kind == TRACE_END)
                take_end(timeline, record);
        else
                summary->time = MAX(summary->time, record->sync);
        return 0;
}

static int outcome(const struct timeline *timeline, int code, struct error *error)
{
        if (code < 0)
                return code == -ENOMEM ? error_memory(error)
                                       : trace_damaged(error, "a record is out of place");
        if (timeline->sink->failure < 0)
                *error = timeline->sink->error;
        return timeline->sink->failure;
}

int timeline_feed(struct timeline *timeline, const void *bytes, size_t size, struct error *error)
{
        struct buffer *input = &timeline->input;
        size_t taken = 0;

        if (timeline->ended || size == 0)
                return 0;
        buffer_add(input, bytes, size);
        if (input->failed)
                return error_memory(error);

        while (!timeline->ended) {
                struct trace_record record;
                int r = trace_parse(&timeline->parser, input->data + taken, input->length - taken, &record,
                                    error);
                if (r == 0)
                        break;
                if (r < 0)
                        return r;

                taken += (size_t) r;
                r = outcome(timeline, take_record(timeline, &record), error);
                if (r < 0)
                        return r;
        }
        memmove(input->data, input->data + taken, input->length - taken);
        input->length -= taken;
        return 0;
}

int timeline_cut(struct timeline *timeline, const char *warning, struct error *error)
{
        if (!timeline->sink->head)
                return trace_damaged(error, "it is empty");
        if (timeline->ended)
                return 0;

        warn(timeline, "%s", warning);
        end_all(timeline, false);
        return outcome(timeline, 0, error);
}
