/* The maps, and room in the log. */
#pragma once

#include "daemon/engine/bpf/abi.h"
#include "daemon/engine/bpf/kernel.bpf.h"

const volatile __u32 half_size;
const volatile __u32 n_cpus;

struct control control;

struct {
        __uint(type, BPF_MAP_TYPE_ARRAY);
        __uint(map_flags, BPF_F_MMAPABLE);
        __uint(max_entries, 2);
        __uint(key_size, sizeof(__u32));
} tp_log SEC(".maps");

struct {
        __uint(type, BPF_MAP_TYPE_ARRAY);
        __uint(map_flags, BPF_F_MMAPABLE);
        __type(key, __u32);
        __type(value, struct cpu);
} tp_cpus SEC(".maps");

/* Room for part of the epoch, which saves a look at most stale records. */
#define HINT(epoch, offset) ((epoch) << 22 | (offset) / CACHE_LINE)
#define HINT_OFFSET(hint) ((hint) % (1 << 22) * CACHE_LINE)

/* Threads share buckets by id. Sharing can cost a record, never a count, so nothing is allocated or
 * freed as threads come and go, and there is no limit to their number. */
struct bucket {
        __u64 changes;
        __u64 verdict;
        __u32 hints[2]; /* HINT()s at records that may still be added to */
        /* The task that was last charged, and its own count then. Written only as they change. */
        __u32 last, faults;
} __attribute__((aligned(CACHE_LINE))); /* a pool's threads have neighbouring ids, and run on all CPUs */

/* The bucket itself gives the low bits of the id. `place` is a CPU's number plus one, or 0 if unknown. */
#define LAST(tid, place) ((place) << 16 | ((tid) / BUCKETS + 1))
#define LAST_PLACE(last) ((last) >> 16)

struct {
        __uint(type, BPF_MAP_TYPE_ARRAY);
        __uint(map_flags, BPF_F_MMAPABLE); /* only so that it starts on a page */
        __uint(max_entries, BUCKETS);
        __type(key, __u32);
        __type(value, struct bucket);
} tp_buckets SEC(".maps");

struct {
        __uint(type, BPF_MAP_TYPE_RINGBUF);
} tp_doorbell SEC(".maps");

static __always_inline struct cpu *cpu_at(__u32 number)
{
        return bpf_map_lookup_elem(&tp_cpus, &number);
}

static __always_inline struct cpu *this_cpu(void)
{
        return cpu_at(bpf_get_smp_processor_id());
}

static __always_inline struct bucket *bucket_of(__u32 tid)
{
        __u32 index = tid % BUCKETS;
        return bpf_map_lookup_elem(&tp_buckets, &index);
}

static __always_inline struct stamp stamp_of(const struct bucket *bucket)
{
        return (struct stamp){ LOAD(bucket->changes), LOAD(control.generation) };
}

static __always_inline __u32 faults_of(const struct task_struct *task)
{
        return (__u32) (task->min_flt + task->maj_flt);
}

static __always_inline bool remembers(const struct bucket *bucket, __u32 tid)
{
        return (__u16) bucket->last == LAST(tid, 0);
}

static __always_inline void remember(struct bucket *bucket, const struct task_struct *task, __u32 place)
{
        __u32 faults = faults_of(task), last = LAST(task->pid, place);
        if (bucket->faults != faults || bucket->last != last) {
                bucket->last = last;
                bucket->faults = faults;
        }
}

static __always_inline bool same_stamp(const struct stamp *a, const struct stamp *b)
{
        return a->changes == b->changes && a->generation == b->generation;
}

static __always_inline const struct layout *layout_of(__u32 epoch)
{
        return &control.layouts[epoch & 1];
}

static __always_inline void wake_daemon(void)
{
        __u8 nothing = 0;
        bpf_ringbuf_output(&tp_doorbell, &nothing, sizeof(nothing), 0);
}

static __always_inline void *log_at(__u32 epoch, __u64 offset)
{
        __u32 half = epoch & 1;
        char *bytes = bpf_map_lookup_elem(&tp_log, &half);

        OPAQUE(offset);
        return bytes && offset < half_size ? bytes + offset : NULL;
}

#define NO_ROOM 0xffffffffU

/* Returns the offset of a zeroed block. */
__noinline __u32 log_reserve(__u32 epoch, __u32 kind, __u32 size)
{
        __u64 offset = __sync_fetch_and_add(&control.halves[epoch & 1].used, size);
        struct block *block = log_at(epoch, offset);
        if (!block || offset + size > half_size) {
                __sync_fetch_and_add(&control.lost, 1);
                return NO_ROOM;
        }

        if (offset < half_size / 8 && offset + size >= half_size / 8)
                wake_daemon();
        *block = (struct block){ kind, size };
        return (__u32) offset;
}
