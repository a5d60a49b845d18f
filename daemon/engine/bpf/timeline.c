#include "daemon/engine/bpf/timeline.h"

#include <assert.h>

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

static void timeline_free(struct timelines *timelines, struct timeline *timeline)
{
        assert(timelines->by_tid);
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
        timeline_last(timeline)->ended_in = timelines->collection + 1;
        if (!timeline->ageing) {
                timeline->ageing = true;
                timeline->next_ageing = timelines->ageing;
                timelines->ageing = timeline;
        }
}

static void begin_segment(struct timeline *timeline, struct span *span, const struct mark *mark)
{
        struct segment segment = { .span = span, .stamp = mark->stamp, .began = mark->time };

        if (mark->tid == timeline->tid && mark->block.kind != MARK_FOUND &&
            mark->block.kind != MARK_OWNER_LATE) {
                segment.faults_known = true;
                segment.faults = mark->block.kind == MARK_BORN ? 0 : mark->faults;
        }
        if (timeline->n_segments > 0) {
                const struct stamp *before = &timeline_last(timeline)->stamp;
                segment.stamp.changes = MAX(segment.stamp.changes, before->changes);
                segment.stamp.generation = MAX(segment.stamp.generation, before->generation);
        }
        timeline->segments[timeline->n_segments++] = segment;
}

void timelines_end_thread(struct timelines *timelines, struct timeline *timeline)
{
        end_segment(timelines, timeline);
        tracker_exit(timelines->tracker, TAKE_PTR(timeline->thread), timelines->now);
}

void timelines_change(struct timelines *timelines, struct thread *thread, const struct identity *identity,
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

void timelines_arrive(struct timelines *timelines, const struct mark *mark, const struct identity *identity,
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
        timeline->seen = false;
        begin_segment(timeline, span, mark);
}

struct thread *timelines_living(const struct timelines *timelines, uint32_t tid)
{
        const struct timeline *timeline = timeline_find(timelines, tid);
        return timeline ? timeline->thread : NULL;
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
        timelines->bystanders = timelines->lookups = 0;
}

void timelines_clear(struct timelines *timelines)
{
        for (struct timeline *timeline = timelines->by_tid; timeline; timeline = timeline->hh.next)
                if (timeline->thread)
                        timelines_end_thread(timelines, timeline);
        timelines_age(timelines);
        timelines_age(timelines);
}
