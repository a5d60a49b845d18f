/* Reading this CPU's perf counters. */
#pragma once

#include "daemon/engine/bpf/log.bpf.h"

struct {
        __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
        __uint(key_size, sizeof(__u32));
        __uint(value_size, sizeof(__u32));
} tp_counters SEC(".maps");

#define MAX_ERRNO 4095

enum reading_purpose {
        READ_AND_ADVANCE,
        READ_ONLY,
        READ_UNKNOWN_BASELINES,
};

/* The functions here are global, so that the verifier walks each once, not once for every caller and turn
 * of a loop. That is why they take offsets in place of pointers. */

/* Adds the change since the baseline to the struct counted at `offset`, unless that is NOWHERE. */
__noinline int read_counter(__u64 index, __u32 epoch, __u32 offset, __u64 clock, __u32 purpose)
{
        __u32 number = bpf_get_smp_processor_id();
        struct cpu *cpu = cpu_at(number);
        OPAQUE(index);
        if (!cpu || index >= COUNTERS_MAX)
                return 0;

        __u8 kind = layout_of(cpu->epoch)->kinds[index];
        struct baseline *before = &cpu->baselines[index];
        __u64 state = before->state;
        if (kind == COUNTER_UNUSED || state == BASELINE_ABSENT ||
            (purpose == READ_UNKNOWN_BASELINES && state == BASELINE_KNOWN))
                return 0;

        struct bpf_perf_event_value now = { 0 };
        __u64 key = index * n_cpus + number;
        bool read;
        if (kind == COUNTER_PLAIN) {
                now.counter = bpf_perf_event_read(&tp_counters, key);
                read = now.counter < (__u64) -MAX_ERRNO;
        } else
                read = bpf_perf_event_read_value(&tp_counters, key, &now, sizeof(now)) == 0;
        read = read && LOAD(cpu->hotplugs) == cpu->reopened;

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
        return 0;
}

__noinline int read_counters(__u32 count, __u32 epoch, __u32 offset, __u64 clock, __u32 purpose)
{
        for (__u32 i = 0; i < COUNTERS_MAX && i < count; i++)
                read_counter(i, epoch, offset + i * (__u32) sizeof(struct counted), clock, purpose);
        return 0;
}

/* Where readings go that are taken only to move the baselines: past the end of any log. */
#define NOWHERE 0x80000000U
