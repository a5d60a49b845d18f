/* A validator's file: which counters to try on which workloads, and what they must then read. */
#pragma once

#include "client/validate/workloads.h"
#include "metric/judge.h"

struct trial {
        char *name;
        const struct workload *workload;
        struct buffer events;
        struct buffer expression;
};

struct validator {
        char *name;          /* the file's, less its folder and ending */
        struct strings cpus; /* globs; none means any */
        uint64_t pass;       /* how many checks must */
        bool timeline;
        struct trial *trials;
        size_t n_trials;
};

enum {
        TIMELINE_CHECKS = 3
};

int validator_load(const char *path, struct validator *ret, struct error *error);
void validator_done(struct validator *validator);

/* "GenuineIntel-6-143" or "arm-0x41-0xd07", from the text of /proc/cpuinfo; else "unknown". */
void cpu_add_name(const char *cpuinfo, struct buffer *out);
bool validator_suits(const struct validator *validator, const char *cpu);

int trial_judge_new(const struct trial *trial, struct judge **ret, struct error *error);
