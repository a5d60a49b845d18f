/* Which span each thread id and stamp stands for. Timelines are built from marks, and tell the tracker. */
#pragma once

#include "daemon/engine/bpf/abi.h"
#include "daemon/engine/tracker.h"

/* A span, and the stamp and time at which it began. */
struct segment {
        struct span *span;
        struct stamp stamp;
        uint64_t began;
        uint64_t ended_in; /* the collection; 0 while it lasts */
        uint32_t faults;   /* the task's own count as it began */
        bool faults_known;
        struct cut *cut;      /* of the slice in which it began, if any */
        struct span *execing; /* what went before it, where that had another id */
};

/* One kernel thread id. Its segments may be those of several threads, one after another. */
struct timeline {
        uint32_t tid;
        bool ageing, found;
        bool seen; /* leaving a CPU */
        uint32_t pid_level;
        uint64_t pid_namespace;
        struct thread *thread; /* NULL once it has exited */
        struct segment *segments;
        size_t n_segments, capacity;
        struct timeline *next_ageing;
        UT_hash_handle hh;
};

enum loss {
        LOSS_FULL_LOG,
        LOSS_RENAMES,
        LOSS_STRANGERS,
        LOSS_SWITCH,
        LOSS_CGROUP,
        LOSS_KINDS,
};

struct timelines {
        struct tracker *tracker;
        struct timeline *by_tid;
        struct timeline *ageing;
        uint64_t collection;
        uint64_t now;
        size_t bystanders; /* threads changed along with their process, in this collection */
        bool incomplete;   /* a mark made no sense or found no memory: look at all threads again */
        size_t lookups;    /* of cgroups in the task iterator's output, in this collection */
        uint64_t losses[LOSS_KINDS];
};

/* A loss that any watch may have suffered. */
static inline void timelines_lose(struct timelines *timelines, enum loss loss)
{
        timelines->losses[loss]++;
        timelines->incomplete = true;
}

struct timeline *timeline_find(const struct timelines *timelines, uint32_t tid);
/* The segment in force under a stamp. */
size_t timeline_locate(const struct timeline *timeline, const struct stamp *stamp);

struct thread *timelines_living(const struct timelines *timelines, uint32_t tid);

static inline struct segment *timeline_last(const struct timeline *timeline)
{
        return &timeline->segments[timeline->n_segments - 1];
}

/* These take place at timelines->now. Out of memory, the first two set timelines->incomplete. */
void timelines_arrive(struct timelines *timelines, const struct mark *mark, const struct identity *identity,
                      int32_t parent_pid);
void timelines_change(struct timelines *timelines, struct thread *thread, const struct identity *identity,
                      const struct mark *mark);
void timelines_end_thread(struct timelines *timelines, struct timeline *timeline);

/* Ends a collection. A segment's last records come in the collection after its end: then it goes. */
void timelines_age(struct timelines *timelines);
void timelines_clear(struct timelines *timelines);
