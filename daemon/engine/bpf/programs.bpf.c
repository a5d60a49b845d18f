// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The BPF engine's programs. abi.h says how they hand their results to the daemon. */
#include "daemon/engine/bpf/slices.bpf.h"

/* BPF_PROG() declares a context that few programs use. */
#pragma clang diagnostic ignored "-Wunused-parameter"
#define UNUSED __attribute__((unused))

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("tp_btf/sched_switch")
int BPF_PROG(tp_switch, UNUSED bool preempt, struct task_struct *previous, struct task_struct *next)
{
        struct cpu *cpu = this_cpu();
        if (!cpu)
                return 0;

        enter_late(cpu, previous, true);
        __u64 now = charge(cpu, previous, true);
        if (previous->__state & TASK_DEAD)
                mark_exit(previous);
        enter(cpu, next, now, true);
        return 0;
}

/* Run by the daemon on a CPU: charges the thread there, and moves the CPU on to the present epoch. */
SEC("raw_tp")
int tp_settle(__u64 *arguments)
{
        struct task_struct *task = bpf_get_current_task_btf();
        struct cpu *cpu = this_cpu();
        if (!cpu)
                return 0;

        enter_late(cpu, task, false);
        __u64 now = charge(cpu, task, false);
        __u32 reopened = (__u32) arguments[0];
        if (!now || reopened != cpu->reopened) {
                /* Even on an idle CPU, so that every baseline is known and of one moment. */
                cpu->reopened = reopened;
                start_counting(cpu);
                now = cpu->since = bpf_ktime_get_ns();
                read_counters(cpu, layout_of(cpu->epoch)->n_counters, cpu->epoch, NOWHERE, 0,
                              READ_AND_ADVANCE);
        }
        enter(cpu, task, now, false);
        return 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(tp_birth, struct task_struct *task)
{
        const struct task_struct *creator = bpf_get_current_task_btf();
        const struct cgroup *cgroup = task->cgroups->dfl_cgrp;
        bool with_path = cgroup != creator->cgroups->dfl_cgrp || (own_id(task) && !own_id(creator));
        __u32 epoch = begin_marking();

        struct mark *mark = mark_new(epoch, MARK_BORN, with_path ? MARK_WITH_PATH_SIZE : sizeof(*mark), task);
        if (mark) {
                mark->creator_tid = creator->pid;
                describe(mark, task);
                if (with_path)
                        describe_cgroup(mark, cgroup);
        }
        take_effect(epoch, mark, task, false);
        end_marking(epoch);
        return 0;
}

/* Also an exec, even to the same name. The task still has its old name. */
SEC("tp_btf/task_rename")
int BPF_PROG(tp_rename, struct task_struct *task, const char *name)
{
        __u32 epoch = begin_marking();

        struct mark *mark = mark_new(epoch, MARK_RENAMED, sizeof(*mark), task);
        if (mark) {
                describe(mark, task);
                bpf_probe_read_kernel_str(mark->name, COMM_SIZE, name);
                if (task == bpf_get_current_task_btf() && READ_BITS(task, in_execve))
                        mark->flags |= MARK_EXEC;
        }
        /* An exec that gave this thread its leader's id gave it another bucket too, whose count may be the
         * very one that the slice began with. */
        const struct cpu *cpu = this_cpu();
        if (cpu && task == bpf_get_current_task_btf() && cpu->tid != task->pid)
                __sync_fetch_and_add(&control.generation, 1);
        take_effect(epoch, mark, task, task->pid == task->tgid);
        end_marking(epoch);
        return 0;
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(tp_cgroup, struct cgroup *cgroup, UNUSED const char *path, struct task_struct *task,
             bool whole_process)
{
        if (cgroup->root->hierarchy_id != 0)
                return 0; /* a v1 hierarchy */

        __u32 epoch = begin_marking();
        struct mark *mark = mark_new(epoch, MARK_CGROUP, MARK_WITH_PATH_SIZE, task);
        if (mark) {
                mark->own_pid = own_id(task->group_leader);
                describe_cgroup(mark, cgroup);
        }
        take_effect(epoch, mark, task, whole_process);
        end_marking(epoch);
        return 0;
}

/* No tracepoint tells of a new owner, and the switch program sees one only when the slice ends. While a
 * watch selects by owner, the daemon loads the first of these three that the kernel takes, to learn when. */
SEC("?fentry/commit_creds")
int BPF_PROG(tp_owner, const struct cred *cred)
{
        const struct task_struct *task = bpf_get_current_task_btf();
        if (cred->euid.val != task->real_cred->euid.val)
                mark_owner(task, cred->euid.val);
        return 0;
}

#ifdef FIRST_ARGUMENT_REGISTER
SEC("?kprobe/commit_creds")
int tp_owner_kprobe(const __u64 *registers)
{
        const struct task_struct *task = bpf_get_current_task_btf();
        const struct cred *cred = (const void *) registers[FIRST_ARGUMENT_REGISTER];
        __u32 uid = BPF_CORE_READ(cred, euid.val);
        if (uid != task->real_cred->euid.val)
                mark_owner(task, uid);
        return 0;
}
#endif

/* This one only cuts the slice; the new owner is filled in when it ends. */
SEC("?tp_btf/cap_capable")
int BPF_PROG(tp_owner_check, UNUSED void *cred, UNUSED void *target, UNUSED void *capable, int capability)
{
        const struct task_struct *task = bpf_get_current_task_btf();
        if (capability == CAP_SETUID)
                mark_owner(task, task->real_cred->euid.val);
        return 0;
}

/* A CPU's counters freeze, with no error, once it has been offline. */
SEC("tp_btf/cpuhp_enter")
int BPF_PROG(tp_hotplug, unsigned int number)
{
        struct cpu *cpu = cpu_at(number);
        if (cpu) {
                __sync_fetch_and_add(&cpu->hotplugs, 1);
                wake_daemon();
        }
        return 0;
}

/* Run by the daemon with a thread's id and VERDICT(). */
SEC("raw_tp")
int tp_ignore(__u64 *arguments)
{
        struct bucket *bucket = bucket_of((__u32) (arguments[0] >> 32));
        if (bucket)
                bucket->verdict = arguments[0];
        return 0;
}

/* Run by the daemon, to learn its own pid namespace and what this kernel offers. */
SEC("raw_tp")
int tp_locate(UNUSED void *arguments)
{
        const struct task_struct *task = bpf_get_current_task_btf();

        control.has_run_delay = bpf_core_field_exists(task->sched_info.run_delay);
        control.own_level = task->thread_pid->level;
        id_at_level(task, control.own_level, &control.own_namespace);
        return 0;
}

static union {
        struct mark mark;
        char bytes[MARK_WITH_PATH_SIZE];
} found;

SEC("iter/task")
int tp_find_all(struct bpf_iter__task *context)
{
        struct task_struct *task = context->task;
        if (!task || (task->__state & TASK_DEAD))
                return 0;
        struct bucket *bucket = bucket_of(task->pid);
        if (!bucket)
                return 0;
        if (!remembers(bucket, task->pid))
                remember(bucket, task, 0);

        const struct cgroup *cgroup = task->cgroups->dfl_cgrp;
        found.mark = (struct mark){
                .block = { MARK_FOUND, sizeof(struct mark) },
                .tid = task->pid,
                .start_time = task->start_time,
                .stamp = stamp_of(bucket),
        };
        describe(&found.mark, task);
        if (control.last_found_cgroup != (__u64) cgroup) {
                describe_cgroup(&found.mark, cgroup);
                found.mark.block.size += (found.mark.path_length + 2 + 7) & ~7U;
        }

        __u64 size = found.mark.block.size;
        OPAQUE(size);
        /* If it does not fit, the kernel shows us this task again. */
        if (bpf_seq_write(context->meta->seq, &found,
                          (__u32) (size < sizeof(found) ? size : sizeof(found))) == 0)
                control.last_found_cgroup = (__u64) cgroup;
        return 0;
}

SEC("iter/task")
int tp_find_id(struct bpf_iter__task *context)
{
        const struct task_struct *task = context->task;
        __u64 namespace;

        if (task && id_at_level(task, control.search.level, &namespace) == control.search.id &&
            namespace == control.search.pid_namespace)
                control.search.own_id = own_id(task);
        return 0;
}
