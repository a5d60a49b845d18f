/* The few kernel fields that we read. libbpf finds their offsets in the running kernel. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define CAP_SETUID 7
#define TASK_DEAD 0x80
#define PF_KTHREAD 0x00200000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
        unsigned int val;
} kuid_t;

struct cred {
        kuid_t euid;
};

struct kernfs_node {
        const char *name;
};

struct cgroup_root {
        int hierarchy_id;
};

struct cgroup {
        struct cgroup_root *root;
        int level;
        struct kernfs_node *kn;
        struct cgroup *ancestors[];
};

struct css_set {
        struct cgroup *dfl_cgrp;
};

struct pid_namespace;

struct upid {
        int nr;
        struct pid_namespace *ns;
};

struct pid {
        unsigned int level;
        struct upid numbers[];
};

struct signal_struct {
        int nr_threads;
};

struct rq {
        __u64 clock;
};

struct cfs_rq {
        struct rq *rq;
};

struct sched_entity {
        struct cfs_rq *cfs_rq;
        __u64 sum_exec_runtime;
};

struct sched_info {
        unsigned long long run_delay, last_arrival;
};

struct task_struct {
        unsigned int __state;
        unsigned int flags;
        unsigned int sched_migrated : 1;
        unsigned int in_execve : 1;
        int on_cpu;
        unsigned int pid, tgid;
        struct sched_entity se;
        struct sched_info sched_info;
        struct task_struct *group_leader;
        struct pid *thread_pid;
        unsigned long nvcsw, nivcsw;
        unsigned long min_flt, maj_flt;
        __u64 start_time;
        const struct cred *real_cred;
        char comm[16];
        struct signal_struct *signal;
        struct css_set *cgroups;
};

struct bpf_iter_meta {
        struct seq_file *seq;
};

struct bpf_iter__task {
        struct bpf_iter_meta *meta;
        struct task_struct *task;
};

#pragma clang attribute pop

/* Keeps a bounds check on the very register that is then used, which the verifier needs to see. */
#define OPAQUE(variable) asm volatile("" : "+r"(variable))
#define LOAD(place) (*(volatile typeof(place) *) &(place))

/* For bit fields, and for fields whose size differs between kernels. The analyzer cannot see that one of
 * the macro's sizes always applies. */
#define READ_BITS(task, field) \
        BPF_CORE_READ_BITFIELD(task, field) /* NOLINT(clang-analyzer-core.uninitialized.Assign) */

/* An atomic operation orders other accesses only if its result is used. */
#define full_barrier_add(place, amount) \
        asm volatile("" : : "r"(__sync_fetch_and_add(place, amount)) : "memory")
#define full_barrier_store(place, value) \
        asm volatile("" : : "r"(__sync_lock_test_and_set(place, value)) : "memory")

#if defined(__TARGET_ARCH_x86)
#define FIRST_ARGUMENT_REGISTER 14
#elif defined(__TARGET_ARCH_arm64)
#define FIRST_ARGUMENT_REGISTER 0
#endif
