/* The memory that the BPF programs and the daemon share.
 *
 * The programs write to one half of a log while the daemon reads the other; each swap is an epoch. A half
 * is a sequence of blocks: marks, which say how threads came, changed and went, and chunks of records,
 * which say what they did. A thread has one record in an epoch however often it runs, and none if it slept.
 *
 * A record holds no name. It holds the thread's stamp, which every mark about the thread raises, so the
 * daemon can tell under which identity the work was done. */
#pragma once

#include <linux/types.h>

enum {
        CACHE_LINE = 64,
        COUNTERS_MAX = 128,
        LATENCY_CELLS = 128,
        BUCKETS = 1 << 16,
        COMM_SIZE = 16,
        CGROUP_PATH_SIZE = 2048,
        BLOCK_SLACK = 8192, /* past the end of a half: lets the verifier see that any record fits */
};

#define ALIGN_TO_LINE(size) (((size) + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE)

struct stamp {
        __u64 changes;    /* of the threads in this thread's bucket */
        __u64 generation; /* changes to whole processes, and to the watches */
};

/* Says that no watch wants this thread while its stamp stands. */
#define VERDICT(tid, stamp) ((__u64) (tid) << 32 | (__u32) ((stamp).changes + (stamp).generation))

struct counted {
        __u64 value;
        __u64 missed; /* time on the CPU in which the counter did not run or could not be read */
};

/* In the order of enum latency_kind. */
enum {
        SPANS_ON_CPU,
        SPANS_RUNQUEUE,
        SPANS_OFF_CPU,
        SPAN_KINDS,
};

struct latencies {
        __u64 longest[SPAN_KINDS];
        __u64 cells_used;
        struct {
                __u16 key; /* 1 + bucket * SPAN_KINDS + kind; 0 if free */
                __u16 count;
        } cells[LATENCY_CELLS];
};

enum {
        RECORD_CUT = 1 << 0,       /* a single slice, in which the stamp changed */
        RECORD_UNWATCHED = 1 << 1, /* and it began unwatched: what precedes the change is not its own */
        RECORD_FULL = 1 << 2,
        RECORD_CONTINUES = 1 << 3,
        RECORD_UNSEEN =
                1 << 4, /* a cut slice whose start went unreported: its counters hold others' work too */
        RECORD_FROZEN = 1 << 5, /* a cut slice on a CPU whose counters are yet to be reopened */
        RECORD_NO_FAULTS_BEFORE = 1 << 6,
};

struct record {
        __u32 tid; /* 0 ends a chunk */
        __u16 cpu;
        __u16 flags;
        struct stamp stamp;
        struct stamp entered; /* as the first slice began */
        __u64 start;
        __u64 clock;
        __u64 waited;
        __u32 slices, switches, voluntary, migrations;
        __u32 faults_before, faults; /* the task's own count at the two ends of a cut slice */
        struct counted counters[];   /* then struct latencies, if asked for */
};

enum block_kind {
        BLOCK_CHUNK = 1,
        BLOCK_CUT,
        MARK_FOUND, /* from the task iterator */
        MARK_BORN,
        MARK_RENAMED,
        MARK_OWNER,
        MARK_OWNER_LATE, /* seen only as the slice ended */
        MARK_CGROUP,
        MARK_EXITED,
        MARK_UNSEEN, /* the thread left a CPU, and the kernel did not report the switch */
};

struct block {
        __u32 kind;
        __u32 size;
};

enum {
        MARK_KERNEL = 1 << 0,
        MARK_WHOLE_PROCESS = 1 << 1,
        MARK_EXEC = 1 << 2,
        MARK_HAS_PATH = 1 << 3, /* else the cgroup is the creator's, or that of the thread found before */
};

/* Ids named "own" are those of the daemon's pid namespace, and 0 outside it. The last two kinds end at
 * `own_pid`. */
struct mark {
        struct block block;
        __u32 tid;
        __u32 flags;
        __u64 time;
        __u64 start_time;
        struct stamp stamp;

        __s32 own_pid, own_tid;
        union {
                __u32 creator_tid;
                __u32 faults; /* the task's own count, where it changes */
        };
        __u32 uid;
        __u64 process_start_time;
        union {
                __u64 cpu_time;
                __u64 slice_start; /* of MARK_OWNER_LATE */
        };
        __u64 pid_namespace;
        __u32 pid_level;
        __u32 path_length;
        char name[COMM_SIZE], process[COMM_SIZE];
        char path[];
};

/* Follows a mark about a thread that is on a CPU: how far its slice had come. */
struct cut {
        struct block block;
        __u32 tid;
        __u32 entered_as; /* an exec gives a thread its leader's id */
        __u64 start;      /* of the slice */
        __u32 faults;
        __u32 n_counters; /* 0 from another CPU, where they cannot be read */
        struct counted counters[];
};

enum counter_kind {
        COUNTER_UNUSED,
        COUNTER_PLAIN,  /* never multiplexed, so it is read without its times, which cost more than it does */
        COUNTER_FAULTS, /* plain, and still while the CPU is idle */
        COUNTER_TIMED,
};

/* What is counted in one epoch. */
struct layout {
        __u32 record_size;
        __u32 chunk_size;
        __u32 n_counters;
        __u8 per_cpu, runs, waits;
        __u8 latencies; /* a bit for each kind */
        __u8 kinds[COUNTERS_MAX];
};

enum baseline_state {
        BASELINE_ABSENT, /* the event does not apply to this CPU */
        BASELINE_UNKNOWN,
        BASELINE_KNOWN,
};

struct baseline {
        __u64 state;
        __u64 value, enabled, running;
};

/* The slice in progress on one CPU. Only the switch and settle programs account, and only on their own
 * CPU, where neither can interrupt the other. The marking programs can be interrupted, so they just look. */
struct cpu {
        __u32 number;
        __u32 counting;
        __u32 epoch;
        __u32 tid, tgid;
        __u32 uid;
        __u64 task;
        struct stamp stamp;
        __u64 since;
        __u64 entered;
        __u64 voluntary_before, delay_before;
        __u64 was_off;
        __u32 chunk_at, chunk_end;
        __u32 migrated, first_slice, waits_known, unseen;
        __u32 idle_since_read;    /* nothing but the idle task has run since the baselines were taken */
        __u32 changed;            /* a mark concerns the thread here, so settle it even if it is unwatched */
        __u32 hotplugs, reopened; /* while they differ, this CPU's counters are frozen */
        struct baseline baselines[COUNTERS_MAX];
} __attribute__((aligned(CACHE_LINE)));

/* On every switch each CPU reads the first part, which is written once an epoch. */
struct control {
        __u32 epoch;
        __u32 mark_epoch;
        __u64 generation;
        struct layout layouts[2];

        struct {
                __u64 used;
                __u64 marking; /* marks being written */
        } __attribute__((aligned(CACHE_LINE))) halves[2];
        __u64 lost;

        __u64 own_namespace, own_level;
        __u64 has_run_delay;
        __u64 last_found_cgroup;
        struct {
                __u64 pid_namespace, level;
                __s32 id, own_id;
        } search;
};
