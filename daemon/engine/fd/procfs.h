/* What /proc says of threads. Functions return -ESRCH for a thread that is gone; any other error
 * proves nothing about it. */
#pragma once

#include "counter/schedfile.h"
#include "daemon/engine/identity.h"

enum {
        CGROUP_FILE_SIZE = 8192
};

struct thread_stat {
        char name[NAME_SIZE];
        bool runnable;
        bool exiting, dead; /* a thread is exiting for a while before it is dead */
        bool kernel;
        bool never_execed;
        int32_t parent_pid;
        uint32_t n_threads;  /* of its process, a dead leader included */
        uint64_t start_time; /* in ticks */
        uint64_t cpu_time;   /* in nanoseconds, to the tick */
        uint64_t stack;      /* an exec moves it; 0 if hidden */
};

struct ids {
        int32_t *items;
        size_t count, capacity;
};

void ids_done(struct ids *ids);

/* Opens /proc. -EXDEV if it shows another pid namespace than ours. */
int procfs_open(void);

/* Both replace the list's content. Threads come oldest first. */
int procfs_list_processes(int proc, struct ids *ids);
int procfs_list_threads(int proc, int32_t pid, struct ids *ids);
/* A number that changes when any thread on the machine is born or ends. */
uint64_t procfs_census(int proc);

/* Reads a file of the thread's folder as text. */
int procfs_read(int proc, int32_t pid, int32_t tid, const char *file, char *text, size_t size);
int procfs_stat(int proc, int32_t pid, int32_t tid, struct thread_stat *ret);
int procfs_parse_stat(const char *text, struct thread_stat *ret);
int procfs_owner(int proc, int32_t pid, int32_t tid, uint32_t *ret);
/* The path points into `text`, or is static. */
int procfs_cgroup(int proc, int32_t pid, int32_t tid, char text[CGROUP_FILE_SIZE], const char **ret);
/* Fills the fields that those files give. -ENODATA if the kernel leaves one out. */
int procfs_sched(int proc, int32_t pid, int32_t tid, uint32_t files, struct sched_stat *stat);

/* The CPU time of a whole process, as of its threads' last tick or switch. Far cheaper than any file. */
int process_cpu_time(int32_t pid, uint64_t *ret);
