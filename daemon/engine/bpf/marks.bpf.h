/* Marks: how threads come, change and go. */
#pragma once

#include "daemon/engine/bpf/counters.bpf.h"

enum {
        CGROUP_DEPTH_MAX = 32,
        CGROUP_NAME_SIZE = 256,
        MARK_WITH_PATH_SIZE = sizeof(struct mark) + CGROUP_PATH_SIZE + CGROUP_NAME_SIZE,
};

/* The daemon moves mark_epoch on, then waits until nobody is marking in the half that it will read. */
static __always_inline __u32 begin_marking(void)
{
        __sync_fetch_and_add(&control.halves[0].marking, 1);
        full_barrier_add(&control.halves[1].marking, 1);
        __u32 epoch = LOAD(control.mark_epoch);
        __sync_fetch_and_add(&control.halves[~epoch & 1].marking, -1ULL);
        return epoch;
}

static __always_inline void end_marking(__u32 epoch)
{
        full_barrier_add(&control.halves[epoch & 1].marking, -1ULL);
}

static __always_inline struct mark *mark_new(__u32 epoch, __u32 kind, __u32 size,
                                             const struct task_struct *task)
{
        struct mark *mark = log_at(epoch, log_reserve(epoch, kind, ALIGN_TO_LINE(size)));
        if (mark) {
                mark->tid = task->pid;
                mark->time = bpf_ktime_get_ns();
                mark->start_time = task->start_time;
        }
        return mark;
}

/* The task's id at one level of pid namespaces, and in `namespace` which namespace that is. */
static __always_inline __s32 id_at_level(const struct task_struct *task, __u64 level, __u64 *namespace)
{
        const struct pid *pid = BPF_CORE_READ(task, thread_pid);
        const struct upid *upid = (const void *) pid + bpf_core_field_offset(pid->numbers) +
                                  level * bpf_core_type_size(struct upid);

        *namespace = 0;
        if (!pid || BPF_CORE_READ(pid, level) < level)
                return 0;
        bpf_core_read(namespace, sizeof(*namespace), &upid->ns);
        return BPF_CORE_READ(upid, nr);
}

static __always_inline __s32 own_id(const struct task_struct *task)
{
        if (control.own_level == 0)
                return (__s32) task->pid;

        __u64 namespace;
        __s32 id = id_at_level(task, control.own_level, &namespace);
        return namespace == control.own_namespace ? id : 0;
}

static __always_inline void describe(struct mark *mark, const struct task_struct *task)
{
        const struct task_struct *leader = task->group_leader;

        mark->own_tid = own_id(task);
        mark->own_pid = own_id(leader);
        mark->uid = task->real_cred->euid.val;
        mark->process_start_time = leader->start_time;
        mark->cpu_time = task->se.sum_exec_runtime;
        mark->pid_level = task->thread_pid->level;
        id_at_level(task, mark->pid_level, &mark->pid_namespace);
        if (task->flags & PF_KTHREAD)
                mark->flags |= MARK_KERNEL;
        bpf_probe_read_kernel_str(mark->name, COMM_SIZE, task->comm);
        bpf_probe_read_kernel_str(mark->process, COMM_SIZE, leader->comm);
}

/* The path travels with the mark, as the cgroup may be gone by the time the daemon looks. */
static __noinline void describe_cgroup(struct mark *mark, const struct cgroup *cgroup)
{
        const struct cgroup *const *ancestors =
                (const void *) cgroup + bpf_core_field_offset(cgroup->ancestors);
        int depth = BPF_CORE_READ(cgroup, level);
        __u64 length = 0;

        mark->flags |= MARK_HAS_PATH;
        mark->path[0] = '/';
        mark->path[1] = '\0';
        for (int level = 1; level <= CGROUP_DEPTH_MAX && level <= depth; level++) {
                const struct cgroup *ancestor;
                bpf_probe_read_kernel(&ancestor, sizeof(void *), &ancestors[level]);

                OPAQUE(length);
                if (length >= CGROUP_PATH_SIZE)
                        break;
                mark->path[length] = '/';
                long copied = bpf_probe_read_kernel_str(&mark->path[length + 1], CGROUP_NAME_SIZE,
                                                        BPF_CORE_READ(ancestor, kn, name));
                /* Through memory, so that the verifier forgets the sum and its states converge. */
                mark->path_length = (__u32) length + (copied > 0 ? (__u32) copied : 0);
                length = LOAD(mark->path_length);
        }
}

/* Notes how far the slice on a CPU has come, if it is that of thread `tid` or of process `tgid`. */
__noinline int cut_slice(__u32 epoch, __u32 number, __u32 tid, __u32 tgid)
{
        struct cpu *cpu = cpu_at(number);
        if (!cpu)
                return 0;

        __u64 start = LOAD(cpu->since);
        const struct task_struct *task = (const void *) LOAD(cpu->task);
        if (cpu->tid == 0 || (cpu->tid != tid && cpu->tgid != tgid))
                return 0;

        bool here = number == bpf_get_smp_processor_id();
        __u32 n_counters = here ? layout_of(cpu->epoch)->n_counters : 0;
        __u32 offset = log_reserve(epoch, BLOCK_CUT,
                                   ALIGN_TO_LINE(sizeof(struct cut) + n_counters * sizeof(struct counted)));
        struct cut *cut = log_at(epoch, offset);
        cpu->changed = true;
        if (!cut)
                return 0;

        __u64 so_far = bpf_ktime_get_ns() - start;
        cut->tid = BPF_CORE_READ(task, pid);
        cut->entered_as = cpu->tid;
        cut->faults = (__u32) (BPF_CORE_READ(task, min_flt) + BPF_CORE_READ(task, maj_flt));
        cut->n_counters = n_counters;
        if (n_counters > 0)
                read_counters(cpu, n_counters, epoch, offset + sizeof(struct cut), so_far, READ_ONLY);
        /* If the slice ended meanwhile, it was charged whole, and rightly. */
        cut->start = LOAD(cpu->since) == start ? start : 0;

        /* Another CPU's counters can only be shared out by time, so have the slice ended soon. */
        if (!here && so_far > 1000000)
                wake_daemon();
        return 0;
}

struct scan {
        __u32 epoch, tid, tgid;
};

static long scan_cpu(__u32 number, const struct scan *scan)
{
        cut_slice(scan->epoch, number, scan->tid, scan->tgid);
        return 0;
}

/* Raises the stamp, after the mark has its time, and cuts the slices that are under way. Even if the mark
 * found no room, the records must part here. */
static __always_inline void take_effect(__u32 epoch, struct mark *mark, const struct task_struct *task,
                                        bool whole_process)
{
        struct bucket *bucket = bucket_of(task->pid);
        if (!bucket)
                return;

        bool others = whole_process && task->signal->nr_threads > 1;
        struct stamp stamp = { 0 };
        if (others)
                stamp.generation = __sync_fetch_and_add(&control.generation, 1) + 1;
        else
                stamp.changes = __sync_fetch_and_add(&bucket->changes, 1) + 1;
        if (mark) {
                mark->stamp = stamp;
                if (mark->block.kind == MARK_BORN)
                        remember(bucket, task, 0);
                else
                        mark->faults = faults_of(task);
                mark->flags |= whole_process ? MARK_WHOLE_PROCESS : 0;
        }

        struct scan scan = { epoch, task->pid, others ? task->tgid : 0 };
        if (!others && task == bpf_get_current_task_btf())
                cut_slice(epoch, bpf_get_smp_processor_id(), 0, task->tgid);
        else if (others || READ_BITS(task, on_cpu))
                bpf_loop(n_cpus, scan_cpu, &scan, 0);
}

static __always_inline void mark_exit(const struct task_struct *task)
{
        __u32 epoch = begin_marking();
        mark_new(epoch, MARK_EXITED, offsetof(struct mark, own_pid), task);
        end_marking(epoch);
}

static __always_inline void mark_unseen(__u32 tid)
{
        __u32 epoch = begin_marking();
        struct mark *mark = log_at(epoch, log_reserve(epoch, MARK_UNSEEN, CACHE_LINE));
        if (mark)
                mark->tid = tid;
        end_marking(epoch);
}

static __always_inline void mark_owner(const struct task_struct *task, __u32 uid)
{
        __u32 epoch = begin_marking();
        struct mark *mark = mark_new(epoch, MARK_OWNER, sizeof(*mark), task);
        if (mark)
                mark->uid = uid;
        take_effect(epoch, mark, task, false);
        end_marking(epoch);
}

/* Only a thread itself changes its owner, so comparing the two ends of each slice misses none. */
static __always_inline void mark_owner_late(const struct cpu *cpu, const struct task_struct *task)
{
        struct bucket *bucket = bucket_of(task->pid);
        if (!bucket)
                return;

        __u32 epoch = begin_marking();
        struct mark *mark = mark_new(epoch, MARK_OWNER_LATE, sizeof(*mark), task);
        __u64 changes = __sync_fetch_and_add(&bucket->changes, 1) + 1;
        if (mark) {
                mark->time = cpu->counting ? cpu->since : mark->time;
                mark->slice_start = cpu->since;
                mark->stamp.changes = changes;
                mark->uid = task->real_cred->euid.val;
        }
        end_marking(epoch);
}
