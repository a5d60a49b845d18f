#include "daemon/engine/bpf/timeline.h"

#include "base/array.h"
#include "base/cleanup.h"

struct timeline *timeline_find(const struct timelines *timelines, uint32_t tid)
{
        struct timeline *timeline;
        HASH_FIND(hh, timelines->by_tid, &tid, sizeof(tid), timeline);
        return timeline;
}

size_t timeline_locate(const struct timeline *timeline, const struct stamp *stamp)
{
        size_t low = 0, high = timeline->n_segments;

        while (high - low > 1) {
                size_t middle = (low + high) / 2;
                const struct stamp *began = &timeline->segments[middle].stamp;
                if (began->changes <= stamp->changes && began->generation <= stamp->generation)
                        low = middle;
                else
                        high = middle;
        }
        return low;
}

static struct segment *last_segment(const struct timeline *timeline)
{
        return &timeline->segments[timeline->n_segments - 1];
}

static void timeline_free(struct timelines *timelines, struct timeline *timeline)
{
        HASH_DEL(timelines->by_tid, timeline);
        free(timeline->segments);
        free(timeline);
}

/* The timeline, with room for another segment. */
static struct timeline *timeline_grow(struct timelines *timelines, uint32_t tid)
{
        struct timeline *timeline = timeline_find(timelines, tid);
        if (!timeline) {
                timeline = calloc(1, sizeof(*timeline));
                if (!timeline)
                        return NULL;
                timeline->tid = tid;
                HASH_ADD(hh, timelines->by_tid, tid, sizeof(tid), timeline);
                if (!timeline->hh.tbl) {
                        free(timeline);
                        return NULL;
                }
        }
        if (ARRAY_RESERVE(timeline->segments, timeline->capacity, timeline->n_segments + 1) == 0)
                return timeline;
        if (timeline->n_segments == 0)
                timeline_free(timelines, timeline);
        return NULL;
}

static void end_segment(struct timelines *timelines, struct timeline *timeline)
{
        last_segment(timeline)->ended_in = timelines->collection + 1;
        if (!timeline->ageing) {
                timeline->ageing = true;
                timeline->next_ageing = timelines->ageing;
                timelines->ageing = timeline;
        }
}

static void begin_segment(struct timeline *timeline, struct span *span, const struct mark *mark)
{
        struct segment segment = { .span = span, .stamp = mark->stamp, .began = mark->time };

        if (timeline->n_segments > 0) {
                const struct stamp *before = &last_segment(timeline)->stamp;
                segment.stamp.changes = MAX(segment.stamp.changes, before->changes);
                segment.stamp.generation = MAX(segment.stamp.generation, before->generation);
        }
        timeline->segments[timeline->n_segments++] = segment;
}

static void end_thread(struct timelines *timelines, struct timeline *timeline)
{
        end_segment(timelines, timeline);
        tracker_exit(timelines->tracker, TAKE_PTR(timeline->thread), timelines->now);
}

static void change(struct timelines *timelines, struct thread *thread, const struct identity *identity,
                   const struct mark *mark)
{
        struct timeline *timeline = thread->engine_data;
        struct span *span = NULL;

        if (timeline_grow(timelines, timeline->tid))
                span = tracker_change(timelines->tracker, thread, identity, mark->flags & MARK_EXEC,
                                      mark->cpu_time, timelines->now);
        if (!span) {
                timelines->incomplete = true;
                return;
        }
        end_segment(timelines, timeline);
        begin_segment(timeline, span, mark);
}

static void set_name(char name[NAME_SIZE], const char *from)
{
        memset(name, 0, NAME_SIZE);
        memcpy(name, from, strnlen(from, NAME_SIZE - 1));
}

static struct identity identity_of(const struct mark *mark, const char *cgroup)
{
        struct identity identity = { .uid = mark->uid, .cgroup = cgroup };

        set_name(identity.name, mark->name);
        set_name(identity.process, mark->flags & MARK_KERNEL ? KERNEL_PROCESS : mark->process);
        return identity;
}

static void arrive(struct timelines *timelines, const struct mark *mark, const struct identity *identity,
                   int32_t parent_pid)
{
        const struct arrival arrival = {
                .pid = mark->own_pid,
                .tid = mark->own_tid,
                .process_start_time = mark->process_start_time,
                .start_time = mark->start_time,
                .parent_pid = parent_pid,
                .born = mark->block.kind == MARK_BORN,
        };
        struct timeline *timeline = timeline_grow(timelines, mark->tid);
        struct span *span =
                timeline ? tracker_arrive(timelines->tracker, &arrival, identity, timelines->now) : NULL;
        if (!span) {
                if (timeline && timeline->n_segments == 0)
                        timeline_free(timelines, timeline);
                timelines->incomplete = true;
                return;
        }

        timeline->thread = span->thread;
        timeline->thread->engine_data = timeline;
        timeline->pid_level = mark->pid_level;
        timeline->pid_namespace = mark->pid_namespace;
        timeline->found = mark->block.kind == MARK_FOUND;
        begin_segment(timeline, span, mark);
}

static struct thread *living(const struct timelines *timelines, uint32_t tid)
{
        const struct timeline *timeline = timeline_find(timelines, tid);
        return timeline ? timeline->thread : NULL;
}

static void end_others(struct timelines *timelines, const struct process *process,
                       const struct thread *survivor)
{
        for (struct thread *thread = process->threads, *next; thread; thread = next) {
                next = thread->next_in_process;
                if (thread != survivor)
                        end_thread(timelines, thread->engine_data);
        }
}

/* An id can be given out again just before the last switch of the thread that had it. */
static void make_way(struct timelines *timelines, const struct mark *mark)
{
        const struct thread *thread = living(timelines, mark->tid);
        if (thread)
                end_thread(timelines, thread->engine_data);

        const struct process *process = tracker_find_process(timelines->tracker, mark->own_pid);
        if (process && process->start_time != mark->process_start_time)
                end_others(timelines, process, NULL);
}

static void apply_birth(struct timelines *timelines, const struct mark *mark)
{
        const struct thread *known = living(timelines, mark->tid);
        if (mark->own_tid == 0 || (known && known->start_time >= mark->start_time))
                return; /* not ours to see, or the task iterator was here first */
        make_way(timelines, mark);

        const struct thread *creator = living(timelines, mark->creator_tid);
        const char *cgroup = creator ? creator->span->identity.cgroup : "/";
        if (mark->flags & MARK_HAS_PATH)
                cgroup = mark->path;
        else if (!creator)
                timelines->incomplete = true;

        const struct identity identity = identity_of(mark, cgroup);
        arrive(timelines, mark, &identity, creator ? creator->process->pid : 0);
}

/* The thread that execs takes over its leader's id and start time, and all the others are gone. */
static void apply_exec(struct timelines *timelines, const struct mark *mark)
{
        const struct process *process = tracker_find_process(timelines->tracker, mark->own_pid);
        if (!process)
                return;

        struct thread *leader = living(timelines, mark->tid);
        struct identity identity = identity_of(mark, (leader ?: process->threads)->span->identity.cgroup);
        set_name(identity.process, mark->name);
        if (leader)
                change(timelines, leader, &identity, mark);
        else
                arrive(timelines, mark, &identity, 0);
        end_others(timelines, process, living(timelines, mark->tid));
}

static void apply_change_to(struct timelines *timelines, struct thread *thread, const struct mark *mark)
{
        struct identity identity = thread->span->identity;

        if (mark->block.kind == MARK_OWNER || mark->block.kind == MARK_OWNER_LATE)
                identity.uid = mark->uid;
        else if (mark->block.kind == MARK_CGROUP)
                identity.cgroup = mark->path;
        else {
                if (thread->tid == mark->own_tid) {
                        set_name(identity.name, mark->name);
                        identity.uid = mark->uid;
                }
                if ((mark->flags & (MARK_WHOLE_PROCESS | MARK_KERNEL)) == MARK_WHOLE_PROCESS)
                        set_name(identity.process, mark->name);
        }
        change(timelines, thread, &identity, mark);
}

static void apply_change(struct timelines *timelines, const struct mark *mark)
{
        if (mark->stamp.generation == 0) {
                struct thread *thread = living(timelines, mark->tid);
                if (thread)
                        apply_change_to(timelines, thread, mark);
                return;
        }

        const struct process *process = tracker_find_process(timelines->tracker, mark->own_pid);
        for (struct thread *thread = process ? process->threads : NULL; thread;
             thread = thread->next_in_process)
                apply_change_to(timelines, thread, mark);
}

static struct cut *cut_copy(struct timelines *timelines, const struct cut *cut)
{
        size_t size = sizeof(*cut) + cut->n_counters * sizeof(cut->counters[0]);
        struct cut *copy = malloc(size);

        timelines->incomplete |= !copy;
        return copy ? memcpy(copy, cut, size) : NULL;
}

/* It holds from the last mark in its slice, or else from the slice's start. */
static void apply_late_owner(struct timelines *timelines, const struct mark *mark)
{
        const struct timeline *timeline = timeline_find(timelines, mark->tid);
        if (!timeline || !timeline->thread || timeline->thread->span->identity.uid == mark->uid)
                return;

        size_t count = timeline->n_segments;
        apply_change_to(timelines, timeline->thread, mark);
        if (timeline->n_segments == count)
                return;

        struct segment *segment = last_segment(timeline);
        const struct segment *before = segment - 1;
        if (before->cut && before->cut->start == mark->slice_start) {
                segment->began = before->began;
                segment->cut = cut_copy(timelines, before->cut);
        }
}

void timelines_apply_mark(struct timelines *timelines, const struct mark *mark)
{
        timelines->now = MAX(timelines->now, mark->time);

        if (mark->block.kind == MARK_EXITED) {
                const struct thread *thread = living(timelines, mark->tid);
                if (thread && thread->start_time == mark->start_time)
                        end_thread(timelines, thread->engine_data);
        } else if (mark->block.kind == MARK_BORN)
                apply_birth(timelines, mark);
        else if (mark->block.kind == MARK_OWNER_LATE)
                apply_late_owner(timelines, mark);
        else if (mark->flags & MARK_EXEC)
                apply_exec(timelines, mark);
        else
                apply_change(timelines, mark);
}

void timelines_apply_cut(struct timelines *timelines, const struct cut *cut)
{
        const struct timeline *timeline = timeline_find(timelines, cut->tid);
        if (!timeline)
                return;

        struct segment *segment = last_segment(timeline);
        if (segment->cut || segment->began < cut->start)
                return;

        segment->cut = cut_copy(timelines, cut);

        const struct timeline *former =
                cut->entered_as != cut->tid ? timeline_find(timelines, cut->entered_as) : NULL;
        if (former && last_segment(former)->ended_in == timelines->collection + 1)
                segment->execing = last_segment(former)->span;
}

static bool same_identity(const struct identity *a, const struct identity *b)
{
        return streq(a->name, b->name) && streq(a->process, b->process) && a->uid == b->uid &&
               streq(a->cgroup, b->cgroup);
}

void timelines_apply_found(struct timelines *timelines, const char *blocks, size_t size, uint64_t time)
{
        const char *cgroup = "/";
        struct timeline *timeline;

        timelines->now = MAX(timelines->now, time);
        timelines->incomplete = false;
        for (size_t at = 0; at < size;) {
                const struct mark *mark = (const struct mark *) (blocks + at);
                at += mark->block.size;
                if (mark->flags & MARK_HAS_PATH)
                        cgroup = mark->path;
                if (mark->own_tid == 0)
                        continue;

                const struct identity identity = identity_of(mark, cgroup);
                timeline = timeline_find(timelines, mark->tid);
                if (timeline && timeline->thread && timeline->thread->start_time == mark->start_time) {
                        timeline->found = true;
                        if (!same_identity(&identity, &timeline->thread->span->identity))
                                change(timelines, timeline->thread, &identity, mark);
                } else {
                        make_way(timelines, mark);
                        arrive(timelines, mark, &identity, 0);
                }
        }

        for (timeline = timelines->by_tid; timeline; timeline = timeline->hh.next)
                if (!TAKE(timeline->found, false) && timeline->thread)
                        end_thread(timelines, timeline);
}

static void drop_ended_segments(struct timelines *timelines, struct timeline *timeline)
{
        size_t dropped = 0;

        for (; dropped < timeline->n_segments; dropped++) {
                struct segment *segment = &timeline->segments[dropped];
                if (segment->ended_in == 0 || segment->ended_in > timelines->collection)
                        break;
                tracker_release(timelines->tracker, segment->span);
                free(segment->cut);
        }
        if (dropped == 0)
                return;

        timeline->n_segments -= dropped;
        memmove(timeline->segments, timeline->segments + dropped,
                timeline->n_segments * sizeof(struct segment));
        if (timeline->n_segments > 0) {
                free(TAKE_PTR(timeline->segments[0].cut));
                timeline->segments[0].execing = NULL;
        }
}

void timelines_age(struct timelines *timelines)
{
        for (struct timeline **link = &timelines->ageing; *link;) {
                struct timeline *timeline = *link;
                drop_ended_segments(timelines, timeline);
                if (timeline->n_segments > 0 && timeline->segments[0].ended_in != 0) {
                        link = &timeline->next_ageing;
                        continue;
                }
                *link = timeline->next_ageing;
                timeline->ageing = false;
                if (timeline->n_segments == 0)
                        timeline_free(timelines, timeline);
        }
        timelines->collection++;
}

void timelines_clear(struct timelines *timelines)
{
        timelines_apply_found(timelines, NULL, 0, timelines->now);
        timelines_age(timelines);
        timelines_age(timelines);
}
