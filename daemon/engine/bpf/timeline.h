/* Which span each thread id and stamp stands for. Timelines are built from marks, and tell the tracker. */
#pragma once

#include "daemon/engine/bpf/abi.h"
#include "daemon/engine/tracker.h"

/* A span, and the stamp and time at which it began. */
struct segment {
        struct span *span;
        struct stamp stamp;
        uint64_t began;
        uint64_t ended_in;    /* the collection; 0 while it lasts */
        struct cut *cut;      /* of the slice in which it began, if any */
        struct span *execing; /* what went before it, where that had another id */
};

/* One kernel thread id. Its segments may be those of several threads, one after another. */
struct timeline {
        uint32_t tid;
        bool ageing, found;
        uint32_t pid_level;
        uint64_t pid_namespace;
        struct thread *thread; /* NULL once it has exited */
        struct segment *segments;
        size_t n_segments, capacity;
        struct timeline *next_ageing;
        UT_hash_handle hh;
};

struct timelines {
        struct tracker *tracker;
        struct timeline *by_tid;
        struct timeline *ageing;
        uint64_t collection;
        uint64_t now;
        bool incomplete; /* a mark made no sense or found no memory: look at all threads again */
};

struct timeline *timeline_find(const struct timelines *timelines, uint32_t tid);
/* The segment in force under a stamp. */
size_t timeline_locate(const struct timeline *timeline, const struct stamp *stamp);

void timelines_apply_mark(struct timelines *timelines, const struct mark *mark);
void timelines_apply_cut(struct timelines *timelines, const struct cut *cut);
/* Makes the living threads those of the task iterator's output. */
void timelines_apply_found(struct timelines *timelines, const char *blocks, size_t size, uint64_t time);
/* Ends a collection. A segment's last records come in the collection after its end: then it goes. */
void timelines_age(struct timelines *timelines);
void timelines_clear(struct timelines *timelines);
