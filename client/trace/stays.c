/* The times of runs are exact, and those of births and renames may be a little late. So a stay gives way to
 * its runs, and a wait, whose length is by the scheduler's own clock, gives way to both. */
#include "client/trace/stays.h"

/* Every thread begins with two look-ups that miss, which a filter of 32 KiB answers from the cache. */
#define HASH_BLOOM 18

#include <uthash.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/text.h"

#define NOT_YET UINT64_MAX

struct span {
        uint64_t id;
        struct thread *thread;
        uint64_t began, ended;
        bool released;
        struct span *prev, *next;
        UT_hash_handle hh;
        size_t labels_size;
        char labels[]; /* those of struct trace_labels, each with its NUL */
};

struct thread {
        struct stay stay; /* of the first span, while `open` */
        bool open;
        struct span *spans; /* by time */
        uint64_t reached;   /* nothing may begin earlier */
        UT_hash_handle hh;
        struct slice run; /* held back while it continues; its values are NULL if there is none */
        struct trace_value values[];
};

static uint64_t closing_size(const struct stays *stays, const struct span *span)
{
        return 256 + 4 * span->labels_size + 20 * stays->sink->head->n_columns;
}

static void span_free(struct stays *stays, struct span *span)
{
        stays->owed -= closing_size(stays, span);
        DL_DELETE(span->thread->spans, span);
        HASH_DEL(stays->spans, span);
        free(span);
}

static void thread_free(struct stays *stays, struct thread *thread)
{
        while (thread->spans)
                span_free(stays, thread->spans);
        HASH_DEL(stays->threads, thread);
        free(thread);
}

void stays_done(struct stays *stays)
{
        while (stays->threads)
                thread_free(stays, stays->threads);
}

static struct span *find_span(const struct stays *stays, uint64_t id)
{
        struct span *span;
        HASH_FIND(hh, stays->spans, &id, sizeof(id), span);
        return span;
}

static struct thread *need_thread(struct stays *stays, const struct trace_enter *enter)
{
        struct thread *thread;

        HASH_FIND(hh, stays->threads, &enter->thread, sizeof(enter->thread), thread);
        if (thread)
                return thread;
        thread = calloc(1, sizeof(*thread) + stays->sink->head->n_columns * sizeof(thread->values[0]));
        if (!thread)
                return NULL;

        thread->stay = (struct stay){
                .thread = enter->thread, .process = enter->process, .tid = enter->tid, .pid = enter->pid
        };
        HASH_ADD(hh, stays->threads, stay.thread, sizeof(enter->thread), thread);
        if (!thread->hh.tbl)
                free(TAKE_PTR(thread));
        return thread;
}

static struct span *span_new(const struct trace_enter *enter)
{
        const char *const labels[] = { enter->labels.thread, enter->labels.process, enter->labels.pool,
                                       enter->labels.unit };
        _cleanup_(buffer_done) struct buffer text = { 0 };

        for (size_t i = 0; i < ELEMENTSOF(labels); i++) {
                text_add_valid(&text, labels[i]);
                buffer_putc(&text, '\0');
        }
        struct span *span = text.failed ? NULL : malloc(sizeof(*span) + text.length);
        if (!span)
                return NULL;

        *span = (struct span){
                .id = enter->span, .began = enter->time, .ended = NOT_YET, .labels_size = text.length
        };
        memcpy(span->labels, text.data, text.length);
        return span;
}

int stays_enter(struct stays *stays, const struct trace_enter *enter)
{
        if (find_span(stays, enter->span))
                return -EPROTO;

        struct thread *thread = need_thread(stays, enter);
        _cleanup_free_ struct span *span = thread ? span_new(enter) : NULL;
        if (!span)
                return -ENOMEM;
        HASH_ADD(hh, stays->spans, id, sizeof(span->id), span);
        if (!span->hh.tbl)
                return -ENOMEM;

        /* Under overload a span is told of only with its first run, perhaps after the span that follows it.
         */
        struct span *first = thread->spans, *before = first ? first->prev : NULL;
        while (before && before->began > span->began && (before != first || !thread->open))
                before = before == first ? NULL : before->prev;
        DL_APPEND_ELEM(thread->spans, before, span);

        stays->last_id = MAX(stays->last_id, span->id);
        span->thread = thread;
        stays->owed += closing_size(stays, TAKE_PTR(span));
        return 0;
}

void stays_leave(struct stays *stays, uint64_t id, uint64_t time)
{
        struct span *span = find_span(stays, id);
        if (span)
                span->ended = time;
}

static void end_run(struct stays *stays, struct thread *thread)
{
        if (!thread->run.values)
                return;
        stays->summary->runs++;
        stays->sink->ops->slice(stays->sink, &thread->stay, &thread->run);
        thread->run.values = NULL;
}

static void add_wait(struct stays *stays, struct thread *thread, uint64_t start, uint64_t end)
{
        start = MAX(start, thread->reached);
        if (start >= end)
                return;
        stays->summary->waits++;
        stays->sink->ops->slice(stays->sink, &thread->stay,
                                &(struct slice){ .start = start, .duration = end - start });
}

static const char *next_label(const char *label)
{
        return label + strlen(label) + 1;
}

static void point_labels(struct thread *thread, const struct span *span)
{
        struct trace_labels *labels = &thread->stay.labels;

        labels->thread = span->labels;
        labels->process = next_label(labels->thread);
        labels->pool = next_label(labels->process);
        labels->unit = next_label(labels->pool);
}

/* Of the thread's first span, by `latest` if it can. */
static void open_stay(struct stays *stays, struct thread *thread, uint64_t latest)
{
        const struct span *span = thread->spans;

        if (TAKE(thread->open, true))
                return;
        point_labels(thread, span);
        thread->stay.start = thread->reached = MAX(thread->reached, MIN(span->began, latest));
        stays->summary->stays++;
        stays->sink->ops->enter(stays->sink, &thread->stay);
}

/* A change of owner or cgroup, or a rename to the same name, begins a new span but no new stay. */
static bool goes_on_in(const struct span *span, const struct span *next)
{
        return next && next->began == span->ended && next->labels_size == span->labels_size &&
               memcmp(next->labels, span->labels, span->labels_size) == 0;
}

/* Ends the thread's first span, by `latest` if it can. The thread may be waiting since `waiting`. */
static void close_span(struct stays *stays, struct thread *thread, uint64_t latest, uint64_t waiting)
{
        struct span *span = thread->spans;

        open_stay(stays, thread, latest);
        if (goes_on_in(span, span->next)) {
                point_labels(thread, span->next);
        } else {
                uint64_t ended = MIN(span->ended, span->next ? span->next->began : NOT_YET);
                uint64_t end = MAX(thread->reached, MIN(ended, latest));

                end_run(stays, thread);
                add_wait(stays, thread, waiting, end);
                thread->stay.last = !span->next;
                stays->sink->ops->leave(stays->sink, &thread->stay, end);
                thread->reached = end;
                thread->open = false;
        }
        span_free(stays, span);
}

static void join_value(struct trace_value *sum, const struct trace_value *more)
{
        if (more->kind != sum->kind)
                sum->kind = TRACE_PARTIAL;
        sum->count = MIN(sum->count + more->count, TRACE_COUNT_MAX);
}

int stays_run(struct stays *stays, const struct trace_run *run, const struct trace_value *values)
{
        size_t n_columns = stays->sink->head->n_columns;
        struct span *span = find_span(stays, run->span);
        if (run->span > stays->last_id)
                return -EPROTO;
        /* Its stay has been written. One run out of order is no reason to give up the rest. */
        if (!span) {
                stays->summary->dropped_runs++;
                return 0;
        }

        struct thread *thread = span->thread;
        uint64_t waiting = run->start - MIN(run->waited, run->start);
        while (thread->spans != span)
                close_span(stays, thread, run->start, waiting);
        open_stay(stays, thread, run->start);

        uint64_t start = MAX(run->start, thread->reached), end = MAX(run->start + run->duration, start);
        if (thread->run.values && start == thread->reached && run->cpu == thread->run.cpu) {
                for (size_t i = 0; i < n_columns; i++)
                        join_value(&thread->values[i], &values[i]);
        } else {
                end_run(stays, thread);
                add_wait(stays, thread, waiting, start);
                memcpy(thread->values, values, n_columns * sizeof(*values));
                thread->run = (struct slice){ .start = start, .cpu = run->cpu, .values = thread->values };
        }
        thread->run.duration = end - thread->run.start;
        thread->reached = end;
        if (!run->continues)
                end_run(stays, thread);
        return 0;
}

int stays_release(struct stays *stays, uint64_t id)
{
        struct span *span = find_span(stays, id);
        if (!span)
                return 0; /* a run of the span after it has closed it */
        if (span->ended == NOT_YET)
                return -EPROTO;

        /* Where a stay ends may depend on the first run of the next. */
        struct thread *thread = span->thread;
        span->released = true;
        while (thread->spans && thread->spans->released &&
               (!thread->spans->next || thread->spans->next->released))
                close_span(stays, thread, NOT_YET, NOT_YET);
        if (!thread->spans)
                thread_free(stays, thread);
        return 0;
}

void stays_end(struct stays *stays, uint64_t time)
{
        while (stays->threads) {
                while (stays->threads->spans)
                        close_span(stays, stays->threads, time, NOT_YET);
                thread_free(stays, stays->threads);
        }
}
