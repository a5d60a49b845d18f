#include "daemon/engine/tracker.h"

#include <utlist.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"

#define PASSING_CPU_TIME (10 * NSEC_PER_MSEC)

struct lineage {
        struct lineage *outer; /* one counted command may run another */
        uint32_t references;
};

struct cgroup {
        UT_hash_handle hh;
        uint32_t references;
        char path[];
};

struct move {
        struct span *from, *to;
        uint64_t time;
};

struct tracker {
        struct tracker_listener listener;
        struct process *processes;
        struct cgroup *cgroups;
        uint64_t last_serial;
        size_t n_threads;
        struct move *moves; /* always has room for every living thread's exit, which must not fail */
        size_t n_moves, moves_capacity;
};

static struct lineage *lineage_ref(struct lineage *lineage)
{
        if (lineage)
                lineage->references++;
        return lineage;
}

void lineage_unref(struct lineage *lineage)
{
        while (lineage && --lineage->references == 0) {
                struct lineage *outer = lineage->outer;
                free(lineage);
                lineage = outer;
        }
}

struct lineage *lineage_new(struct process *process)
{
        struct lineage *lineage = calloc(1, sizeof(*lineage));
        if (!lineage)
                return NULL;

        lineage->references = 2;
        lineage->outer = process->lineage_after_exec ?: lineage_ref(process->lineage);
        process->lineage_after_exec = lineage;
        return lineage;
}

static bool lies_within(const struct lineage *inner, const struct lineage *lineage)
{
        while (inner && inner != lineage)
                inner = inner->outer;
        return inner;
}

bool lineage_includes(const struct lineage *lineage, const struct span *span)
{
        return lies_within(span->lineage, lineage);
}

bool lineage_awaits(const struct lineage *lineage, const struct process *process)
{
        return lies_within(process->lineage_after_exec, lineage);
}

static const char *cgroup_ref(struct tracker *tracker, const char *path)
{
        size_t length = strlen(path);
        struct cgroup *cgroup;

        HASH_FIND(hh, tracker->cgroups, path, length, cgroup);
        if (!cgroup) {
                cgroup = calloc(1, sizeof(*cgroup) + length + 1);
                if (!cgroup)
                        return NULL;
                memcpy(cgroup->path, path, length + 1);
                HASH_ADD_KEYPTR(hh, tracker->cgroups, cgroup->path, length, cgroup);
                if (!cgroup->hh.tbl) {
                        free(cgroup);
                        return NULL;
                }
        }
        cgroup->references++;
        return cgroup->path;
}

static void cgroup_unref(struct tracker *tracker, const char *path)
{
        struct cgroup *cgroup = (struct cgroup *) (path - offsetof(struct cgroup, path));
        if (--cgroup->references > 0)
                return;
        HASH_DEL(tracker->cgroups, cgroup);
        free(cgroup);
}

static void process_unref(struct process *process)
{
        if (--process->references > 0)
                return;
        lineage_unref(process->lineage);
        lineage_unref(process->lineage_after_exec);
        free(process);
}

static struct process *process_ref(struct tracker *tracker, const struct arrival *arrival)
{
        struct process *process = tracker_find_process(tracker, arrival->pid);
        if (!process) {
                process = calloc(1, sizeof(*process));
                if (!process)
                        return NULL;
                process->pid = arrival->pid;
                process->start_time = arrival->process_start_time;
                process->serial = ++tracker->last_serial;
                HASH_ADD_INT(tracker->processes, pid, process);
                if (!process->hh.tbl) {
                        free(process);
                        return NULL;
                }

                const struct process *parent = tracker_find_process(tracker, arrival->parent_pid);
                process->lineage = parent ? lineage_ref(parent->lineage) : NULL;
        }
        process->references++;
        return process;
}

static struct span *span_new(struct tracker *tracker, const struct identity *identity)
{
        if (ARRAY_RESERVE(tracker->moves, tracker->moves_capacity,
                          tracker->n_moves + tracker->n_threads + 2) < 0)
                return NULL;

        _cleanup_free_ struct span *span = calloc(1, sizeof(*span));
        if (!span)
                return NULL;
        span->identity = *identity;
        span->identity.cgroup = cgroup_ref(tracker, identity->cgroup);
        return span->identity.cgroup ? TAKE_PTR(span) : NULL;
}

/* Makes the span the thread's present one. The engine holds one reference, and the thread another. */
static struct span *span_begin(struct tracker *tracker, struct span *span, struct thread *thread,
                               uint64_t time)
{
        span->thread = thread;
        span->lineage = lineage_ref(thread->process->lineage);
        span->under_creators_name = thread->has_creators_name;
        span->references = 2;
        thread->references++;
        tracker->moves[tracker->n_moves++] = (struct move){ .from = thread->span, .to = span, .time = time };
        thread->span = span;
        return span;
}

static void span_unref(struct tracker *tracker, struct span *span)
{
        if (--span->references > 0)
                return;

        tracker->listener.released(tracker->listener.context, span);
        if (--span->thread->references == 0) {
                process_unref(span->thread->process);
                free(span->thread);
        }
        cgroup_unref(tracker, span->identity.cgroup);
        lineage_unref(span->lineage);
        free(span);
}

struct tracker *tracker_new(const struct tracker_listener *listener)
{
        struct tracker *tracker = calloc(1, sizeof(*tracker));
        if (tracker)
                tracker->listener = *listener;
        return tracker;
}

void tracker_free(struct tracker *tracker)
{
        if (!tracker)
                return;
        tracker_publish(tracker);
        free(tracker->moves);
        free(tracker);
}

void tracker_skip_serials(struct tracker *tracker, uint64_t last)
{
        tracker->last_serial = last;
}

struct span *tracker_arrive(struct tracker *tracker, const struct arrival *arrival,
                            const struct identity *identity, uint64_t time)
{
        _cleanup_free_ struct thread *thread = calloc(1, sizeof(*thread));
        _cleanup_free_ struct span *span = thread ? span_new(tracker, identity) : NULL;
        if (!span)
                return NULL;

        thread->process = process_ref(tracker, arrival);
        if (!thread->process) {
                cgroup_unref(tracker, span->identity.cgroup);
                return NULL;
        }
        thread->tid = arrival->tid;
        thread->start_time = arrival->start_time;
        thread->serial = ++tracker->last_serial;
        thread->has_creators_name = arrival->born;
        thread->unattributed = arrival->unattributed;
        DL_APPEND2(thread->process->threads, thread, prev_in_process, next_in_process);
        tracker->n_threads++;
        return span_begin(tracker, TAKE_PTR(span), TAKE_PTR(thread), time);
}

struct span *tracker_change(struct tracker *tracker, struct thread *thread, const struct identity *identity,
                            bool exec, uint64_t cpu_time, uint64_t time)
{
        struct span *span = span_new(tracker, identity);
        if (!span)
                return NULL;

        if (thread->has_creators_name && !streq(identity->name, thread->span->identity.name)) {
                thread->has_creators_name = false;
                thread->passing = cpu_time < PASSING_CPU_TIME;
        }
        struct process *process = thread->process;
        if (exec && process->lineage_after_exec) {
                lineage_unref(process->lineage);
                process->lineage = TAKE_PTR(process->lineage_after_exec);
        }
        return span_begin(tracker, span, thread, time);
}

void tracker_exit(struct tracker *tracker, struct thread *thread, uint64_t time)
{
        struct process *process = thread->process;

        tracker->moves[tracker->n_moves++] = (struct move){ .from = TAKE_PTR(thread->span), .time = time };
        tracker->n_threads--;
        DL_DELETE2(process->threads, thread, prev_in_process, next_in_process);
        if (!process->threads)
                HASH_DEL(tracker->processes, process);
}

void tracker_publish(struct tracker *tracker)
{
        for (size_t i = 0; i < tracker->n_moves; i++) {
                const struct move *move = &tracker->moves[i];
                tracker->listener.moved(tracker->listener.context, move->from, move->to, move->time);
                if (move->from)
                        span_unref(tracker, move->from);
        }
        tracker->n_moves = 0;
}

void tracker_count(struct tracker *tracker, struct span *span, const struct sample *sample)
{
        tracker_publish(tracker);
        if (span->members)
                tracker->listener.counted(tracker->listener.context, span, sample);
}

void tracker_release(struct tracker *tracker, struct span *span)
{
        tracker_publish(tracker);
        span_unref(tracker, span);
}

void tracker_miss_cgroup(struct tracker *tracker)
{
        if (tracker->listener.missed_cgroup)
                tracker->listener.missed_cgroup(tracker->listener.context);
}

bool tracker_wanted(struct tracker *tracker, const struct span *span, bool slots[SLOTS_MAX])
{
        tracker_publish(tracker);
        memset(slots, 0, SLOTS_MAX * sizeof(*slots));
        if (!span->members && !span->thread->process->lineage_after_exec)
                return false;
        tracker->listener.wanted(tracker->listener.context, span, slots);
        return memchr(slots, true, SLOTS_MAX);
}

struct process *tracker_find_process(const struct tracker *tracker, int32_t pid)
{
        struct process *process;
        HASH_FIND_INT(tracker->processes, &pid, process);
        return process;
}

static struct thread *first_thread(const struct process *process)
{
        return process ? process->threads : NULL;
}

struct thread *tracker_next_thread(const struct tracker *tracker, const struct thread *thread)
{
        if (!thread)
                return first_thread(tracker->processes);
        return thread->next_in_process ?: first_thread(thread->process->hh.next);
}

struct thread *tracker_find_thread(const struct tracker *tracker, int32_t tid)
{
        struct thread *thread = tracker_next_thread(tracker, NULL);
        while (thread && (thread->tid != tid || thread->unattributed))
                thread = tracker_next_thread(tracker, thread);
        return thread;
}
