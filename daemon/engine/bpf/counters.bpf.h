/* Reading this CPU's perf counters. */
#pragma once

#include "daemon/engine/bpf/log.bpf.h"

struct {
        __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
        __uint(key_size, sizeof(__u32));
        __uint(value_size, sizeof(__u32));
} tp_counters SEC(".maps");

/* Unless set, the verifier never reaches bpf_perf_event_read_value(), which some kernels lack. */
const volatile bool reads_times;

#define MAX_ERRNO 4095

static __always_inline bool is_frozen(const struct cpu *cpu)
{
        return LOAD(cpu->hotplugs) != cpu->reopened;
}

enum reading_purpose {
        READ_AND_ADVANCE,
        READ_ONLY,
        READ_UNKNOWN_BASELINES,
        READ_AFTER_IDLE,
};

/* Adds the change since the baseline to the struct counted at `offset`, unless that is NOWHERE. */
static __always_inline void read_counter(struct cpu *cpu, __u64 index, __u32 epoch, __u32 offset, __u64 clock,
                                         __u32 purpose)
{
        __u8 kind = layout_of(cpu->epoch)->kinds[index];
        struct baseline *before = &cpu->baselines[index];
        __u64 state = before->state;
        bool if_unknown =
                purpose == READ_UNKNOWN_BASELINES || (purpose == READ_AFTER_IDLE && kind == COUNTER_FAULTS);
        if (kind == COUNTER_UNUSED || state == BASELINE_ABSENT || (if_unknown && state == BASELINE_KNOWN))
                return;

        struct bpf_perf_event_value now = { 0 };
        __u64 key = index * n_cpus + cpu->number;
        bool read;
        if (kind != COUNTER_TIMED || !reads_times) {
                now.counter = bpf_perf_event_read(&tp_counters, key);
                read = now.counter < (__u64) -MAX_ERRNO;
        } else
                read = bpf_perf_event_read_value(&tp_counters, key, &now, sizeof(now)) == 0;
        read = read && !is_frozen(cpu);

        struct counted *counted = log_at(epoch, offset);
        /* A counter that went back has been opened anew. */
        if (counted && (!read || state != BASELINE_KNOWN || now.counter < before->value ||
                        now.enabled < before->enabled))
                counted->missed += clock;
        else if (counted) {
                counted->value += now.counter - before->value;
                if (kind == COUNTER_TIMED) {
                        __u64 enabled = now.enabled - before->enabled,
                              running = now.running - before->running;
                        if (running < enabled || running == 0)
                                counted->missed +=
                                        running == 0 || enabled - running > clock ? clock : enabled - running;
                }
        }

        if (purpose != READ_ONLY)
                *before = (struct baseline){ read ? BASELINE_KNOWN : BASELINE_UNKNOWN, now.counter,
                                             now.enabled, now.running };
}

/* Global, so that the verifier walks it once, not for every caller and turn of a loop. That is why such
 * functions take offsets in place of pointers. */
__noinline int read_counter_at(__u64 index, __u32 epoch, __u32 offset, __u64 clock, __u32 purpose)
{
        struct cpu *cpu = this_cpu();

        OPAQUE(index);
        if (cpu && index < COUNTERS_MAX)
                read_counter(cpu, index, epoch, offset + (__u32) (index * sizeof(struct counted)), clock,
                             purpose);
        return 0;
}

__noinline int read_later_counters(__u32 count, __u32 epoch, __u32 offset, __u64 clock, __u32 purpose)
{
        for (__u32 i = 1; i < COUNTERS_MAX && i < count; i++)
                read_counter_at(i, epoch, offset, clock, purpose);
        return 0;
}

/* The default events have one counter, which takes no call: with return thunks each costs as much as a read.
 */
static __always_inline void read_counters(struct cpu *cpu, __u32 count, __u32 epoch, __u32 offset,
                                          __u64 clock, __u32 purpose)
{
        read_counter(cpu, 0, epoch, offset, clock, purpose);
        if (count > 1)
                read_later_counters(count, epoch, offset, clock, purpose);
}

/* Where readings go that are taken only to move the baselines: past the end of any log. */
#define NOWHERE 0x80000000U
