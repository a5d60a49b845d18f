/* Charging each stretch on a CPU to the thread that ran it. */
#pragma once

#include "daemon/engine/bpf/marks.bpf.h"
#include "metric/bucket.h"

/* What run-queue waits and off-CPU spans need to be remembered between a thread's runs. */
struct absence {
        __u64 switches; /* to tell if the thread has run since, unseen */
        __u64 left;
        __u64 delay;
};

struct {
        __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
        __uint(map_flags, BPF_F_NO_PREALLOC);
        __type(key, int);
        __type(value, struct absence);
} tp_absences SEC(".maps");

static __always_inline __u64 run_delay(const struct task_struct *task)
{
        return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

static __always_inline bool is_open_record(const struct cpu *cpu, __u32 hint, __u32 tid,
                                           const struct stamp *stamp)
{
        if (hint != HINT(cpu->epoch, HINT_OFFSET(hint)))
                return false;

        const struct record *record = log_at(cpu->epoch, HINT_OFFSET(hint));
        return record && record->tid == tid && same_stamp(&record->stamp, stamp) && record->flags == 0 &&
               (!layout_of(cpu->epoch)->per_cpu || record->cpu == cpu->number);
}

/* Returns its offset, or NO_ROOM. Unless it is `single`, later slices will find it. */
__noinline __u32 record_new(__u32 tid, __u64 changes, __u64 generation, __u32 cut, __u32 single)
{
        struct cpu *cpu = this_cpu();
        struct bucket *bucket = bucket_of(tid);
        if (!cpu || !bucket)
                return NO_ROOM;

        const struct layout *layout = layout_of(cpu->epoch);
        if (cpu->chunk_at + layout->record_size > cpu->chunk_end) {
                __u32 chunk = log_reserve(cpu->epoch, BLOCK_CHUNK, layout->chunk_size);
                if (chunk == NO_ROOM)
                        return NO_ROOM;
                cpu->chunk_at = chunk + CACHE_LINE;
                cpu->chunk_end = chunk + layout->chunk_size;
        }
        __u32 offset = cpu->chunk_at;
        struct record *record = log_at(cpu->epoch, offset);
        if (!record)
                return NO_ROOM;
        cpu->chunk_at += layout->record_size;

        record->tid = tid;
        record->cpu = (__u16) cpu->number;
        record->flags = cut ? RECORD_CUT : 0;
        record->stamp = (struct stamp){ changes, generation };
        record->entered = cpu->stamp;
        record->start = cpu->since;
        if (cut) {
                record->flags |= (cpu->unseen ? RECORD_UNSEEN : 0) | (is_frozen(cpu) ? RECORD_FROZEN : 0) |
                                 (remembers(bucket, tid) ? 0 : RECORD_NO_FAULTS_BEFORE);
                record->faults_before = bucket->faults;
        }
        if (!single) {
                bucket->hints[1] = bucket->hints[0];
                bucket->hints[0] = HINT(cpu->epoch, offset);
        }
        return offset;
}

/* The offset of the record to add to, or NO_ROOM. Only the CPU that runs a thread touches its record. */
static __always_inline __u32 record_for(const struct cpu *cpu, const struct bucket *bucket, __u32 tid)
{
        const struct stamp stamp = stamp_of(bucket);
        bool cut = cpu->unseen || is_frozen(cpu) || !same_stamp(&stamp, &cpu->stamp);
        /* A timeline must not crowd out everyone's counts: when the log runs short, its runs merge. */
        bool single = cut || (layout_of(cpu->epoch)->runs &&
                              LOAD(control.halves[cpu->epoch & 1].used) < half_size / 2);

        for (size_t way = 0; !single && way < 2; way++) {
                __u32 hint = LOAD(bucket->hints[way]);
                if (is_open_record(cpu, hint, tid, &stamp))
                        return HINT_OFFSET(hint);
        }
        return record_new(tid, stamp.changes, stamp.generation, cut, single);
}

__noinline int add_latency(__u32 epoch, __u32 offset, __u64 kind, __u64 length)
{
        const struct layout *layout = layout_of(epoch);
        struct record *record = log_at(epoch, offset);
        struct latencies *latencies =
                log_at(epoch, offset + sizeof(*record) + layout->n_counters * sizeof(struct counted));
        OPAQUE(kind);
        if (!record || !latencies || kind >= SPAN_KINDS || !(layout->latencies >> kind & 1))
                return 0;

        if (length > latencies->longest[kind])
                latencies->longest[kind] = length;

        /* The record closes well before its cells or a count run out, so there is always a place. */
        __u16 key = (__u16) (1 + histogram_bucket(length) * SPAN_KINDS + kind);
        for (__u32 probe = 0; probe < LATENCY_CELLS; probe++) {
                __u64 index = (key + probe * 5) % LATENCY_CELLS;
                OPAQUE(index);
                typeof(latencies->cells[0]) *cell = &latencies->cells[index & (LATENCY_CELLS - 1)];
                if (cell->key == 0) {
                        cell->key = key;
                        latencies->cells_used++;
                } else if (cell->key != key)
                        continue;
                if (++cell->count == 0xffff || latencies->cells_used > LATENCY_CELLS * 3 / 4)
                        record->flags |= RECORD_FULL;
                break;
        }
        return 0;
}

/* Once this shows the new epoch, the daemon may read the old one's records: hence the barrier. */
static __always_inline void join_epoch(struct cpu *cpu)
{
        __u32 epoch = LOAD(control.epoch);
        if (cpu->epoch != epoch) {
                cpu->chunk_at = cpu->chunk_end = 0;
                full_barrier_store(&cpu->epoch, epoch);
                read_counters(cpu, layout_of(epoch)->n_counters, epoch, NOWHERE, 0, READ_UNKNOWN_BASELINES);
        }
}

/* The daemon leaves alone a CPU that is not counting. So say it first, and only then look at the epoch. */
static __always_inline void start_counting(struct cpu *cpu)
{
        full_barrier_store(&cpu->counting, true);
        join_epoch(cpu);
}

static __always_inline void charge_waits(struct cpu *cpu, struct record *record, __u32 offset,
                                         struct task_struct *task, __u64 now, bool switching)
{
        __u64 delay = run_delay(task);

        if (cpu->waits_known && cpu->first_slice) {
                record->waited += delay - cpu->delay_before;
                add_latency(cpu->epoch, offset, SPANS_RUNQUEUE, delay - cpu->delay_before);
                if (cpu->was_off)
                        add_latency(cpu->epoch, offset, SPANS_OFF_CPU, cpu->was_off);
        }
        if (!switching)
                return;

        if (cpu->waits_known)
                add_latency(cpu->epoch, offset, SPANS_ON_CPU, now - cpu->entered);
        if (task->__state & TASK_DEAD)
                return;
        struct absence *absence =
                bpf_task_storage_get(&tp_absences, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
        if (absence)
                *absence = (struct absence){ task->nvcsw + task->nivcsw, now, delay };
}

/* Charges the time and counts since cpu->since. Returns the time, or 0 if there was nothing to charge. */
static __always_inline __u64 charge(struct cpu *cpu, struct task_struct *task, bool switching)
{
        bool watched = cpu->counting;
        struct bucket *bucket = bucket_of(task->pid);
        if (task->pid == 0 || cpu->task != (__u64) task || !bucket)
                return 0;
        if (task->real_cred->euid.val != cpu->uid)
                mark_owner_late(cpu, task);
        if (!watched) {
                const struct stamp stamp = stamp_of(bucket);
                if (same_stamp(&stamp, &cpu->stamp)) {
                        remember(bucket, task, cpu->number + 1);
                        return 0;
                }
                start_counting(cpu);
        }

        __u32 epoch = cpu->epoch;
        const struct layout *layout = layout_of(epoch);
        __u32 offset = record_for(cpu, bucket, task->pid);
        struct record *record = log_at(epoch, offset);
        __u64 now = bpf_ktime_get_ns(), clock = now - cpu->since;

        read_counters(cpu, layout->n_counters, epoch, record ? offset + sizeof(*record) : NOWHERE, clock,
                      READ_AND_ADVANCE);
        cpu->since = now;
        remember(bucket, task, cpu->number + 1);
        if (!record)
                return now;

        record->clock += clock;
        record->slices++;
        record->migrations += cpu->migrated;
        /* As in perf, a thread's last switch is not counted. */
        if (switching && !(task->__state & TASK_DEAD)) {
                record->switches++;
                record->voluntary += task->nvcsw != cpu->voluntary_before;
        }
        if (layout->waits)
                charge_waits(cpu, record, offset, task, now, switching);
        if (record->flags & RECORD_CUT) {
                record->faults = faults_of(task);
                record->flags |= watched ? 0 : RECORD_UNWATCHED;
        }
        if (!switching)
                record->flags |= RECORD_CONTINUES;
        return now;
}

static __always_inline void recall_absence(struct cpu *cpu, struct task_struct *task, __u64 switches_since)
{
        const struct absence *absence = bpf_task_storage_get(&tp_absences, task, NULL, 0);
        bool current = absence && absence->switches + switches_since == task->nvcsw + task->nivcsw;

        /* The kernel adds the last part of the wait just after the switch, so the charge reads it. */
        cpu->delay_before = current ? absence->delay : run_delay(task);
        cpu->was_off = current && cpu->since > absence->left ? cpu->since - absence->left : 0;
        cpu->entered = cpu->since;
}

/* Some kernels leave switches unreported, such as those away from a sandbox's own supervisor. What the
 * earlier thread did is not counted. This one's slice is made up for from the scheduler's own notes. */
static __always_inline void enter_late(struct cpu *cpu, struct task_struct *task, bool switching)
{
        if (cpu->task == (__u64) task || cpu->task == 0)
                return;
        if (cpu->tid != 0)
                mark_unseen(cpu->tid);
        if (task->pid == 0)
                return;
        if (!bpf_core_field_exists(task->se.cfs_rq) ||
            !bpf_core_field_exists(task->sched_info.last_arrival)) {
                __sync_fetch_and_add(&control.lost, 1);
                return;
        }

        __u64 arrived = bpf_ktime_get_ns() -
                        (BPF_CORE_READ(task, se.cfs_rq, rq, clock) - task->sched_info.last_arrival);
        if (arrived > cpu->since)
                cpu->since = arrived;
        cpu->task = (__u64) task;
        cpu->uid = -1U;
        cpu->voluntary_before = task->nvcsw - (task->__state != 0);
        cpu->unseen = cpu->first_slice = true;
        const struct bucket *bucket = bucket_of(task->pid);
        __u32 place = bucket && remembers(bucket, task->pid) ? LAST_PLACE(bucket->last) : 0;
        cpu->migrated = place != 0 && place != cpu->number + 1;
        if (!cpu->counting)
                start_counting(cpu);
        cpu->waits_known = layout_of(cpu->epoch)->waits;
        if (cpu->waits_known)
                recall_absence(cpu, task, switching);
}

/* Begins a slice. `now` is what charge() returned: unless it is 0, the baselines are fresh. */
static __always_inline void enter(struct cpu *cpu, struct task_struct *task, __u64 now, bool switching)
{
        __u32 tid = task->pid;
        const struct bucket *bucket = tid ? bucket_of(tid) : NULL;
        bool wanted = false, after_idle = cpu->idle_since_read;

        cpu->idle_since_read = tid == 0 && now != 0;
        cpu->task = (__u64) task;
        cpu->tid = tid;
        cpu->tgid = task->tgid;
        cpu->changed = cpu->unseen = false;
        cpu->first_slice = switching;
        if (bucket) {
                cpu->stamp = stamp_of(bucket);
                cpu->voluntary_before = task->nvcsw;
                cpu->uid = task->real_cred->euid.val;
                wanted = LOAD(bucket->verdict) != VERDICT(tid, cpu->stamp);
        }
        if (!wanted) {
                cpu->migrated = cpu->waits_known = false;
                if (cpu->counting)
                        full_barrier_store(&cpu->counting, false);
                return;
        }

        if (cpu->counting)
                join_epoch(cpu);
        else
                start_counting(cpu);
        const struct layout *layout = layout_of(cpu->epoch);
        if (!now) {
                cpu->since = bpf_ktime_get_ns();
                read_counters(cpu, layout->n_counters, cpu->epoch, NOWHERE, 0,
                              after_idle ? READ_AFTER_IDLE : READ_AND_ADVANCE);
        }

        /* The bit that perf itself counts as a migration, a moment later. */
        cpu->migrated = switching && READ_BITS(task, sched_migrated);
        if (switching) {
                cpu->waits_known = layout->waits;
                if (layout->waits)
                        recall_absence(cpu, task, 0);
        }
}
