#include "daemon/engine/fd/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"

/* Bits of the flags in stat, from the kernel's sched.h. */
enum {
        PF_EXITING = 0x4,
        PF_WQ_WORKER = 0x20,
        PF_FORKNOEXEC = 0x40,
        PF_KTHREAD = 0x200000,
};

/* Fields of stat, numbered as in proc(5). */
enum {
        STAT_PPID = 4,
        STAT_FLAGS = 9,
        STAT_UTIME = 14,
        STAT_STIME = 15,
        STAT_THREADS = 20,
        STAT_START_TIME = 22,
        STAT_STACK = 28,
};

enum {
        PATH_SIZE = 64
};

static int gone_or(int code)
{
        return code == -ENOENT ? -ESRCH : code;
}

void ids_done(struct ids *ids)
{
        free(ids->items);
        *ids = (struct ids){ 0 };
}

int procfs_open(void)
{
        _cleanup_close_ int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (proc < 0)
                return -errno;
        return proc_is_ours() ? TAKE_FD(proc) : -EXDEV;
}

static int list_ids(int proc, const char *path, struct ids *ids)
{
        _cleanup_close_ int directory = openat(proc, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (directory < 0)
                return gone_or(-errno);

        _Alignas(struct dirent64) char entries[32768];
        ssize_t size;

        ids->count = 0;
        while ((size = getdents64(directory, entries, sizeof(entries))) > 0)
                for (ssize_t at = 0; at < size;) {
                        const struct dirent64 *entry = (const struct dirent64 *) (entries + at);
                        int32_t id = (int32_t) strtol(entry->d_name, NULL, 10);

                        at += entry->d_reclen;
                        if (id <= 0)
                                continue;
                        if (ARRAY_RESERVE(ids->items, ids->capacity, ids->count + 1) < 0)
                                return -ENOMEM;
                        ids->items[ids->count++] = id;
                }
        return size < 0 ? gone_or(-errno) : 0;
}

int procfs_list_processes(int proc, struct ids *ids)
{
        return list_ids(proc, ".", ids);
}

int procfs_list_threads(int proc, int32_t pid, struct ids *ids)
{
        char path[PATH_SIZE];
        snprintf(path, sizeof(path), "%d/task", pid);
        return list_ids(proc, path, ids);
}

/* loadavg ends in "RUNNING/THREADS LAST_ID". */
uint64_t procfs_census(int proc)
{
        char text[128];
        char *at = file_read_small(proc, "loadavg", text, sizeof(text)) > 0 ? strchr(text, '/') : NULL;
        if (!at)
                return clock_ns(CLOCK_MONOTONIC);

        uint64_t threads = strtoull(at + 1, &at, 10);
        return threads << 32 | strtoull(at, NULL, 10);
}

int procfs_read(int proc, int32_t pid, int32_t tid, const char *file, char *text, size_t size)
{
        char path[PATH_SIZE];
        snprintf(path, sizeof(path), "%d/task/%d/%s", pid, tid, file);
        return gone_or(file_read_small(proc, path, text, size));
}

/* /proc adds a worker's latest job to its name, as in "kworker/0:1-events". */
static void drop_workqueue(char name[NAME_SIZE])
{
        if (!startswith(name, "kworker/") || startswith(name, "kworker/R-"))
                return;
        size_t length = strcspn(name, "-+");
        memset(name + length, 0, NAME_SIZE - length);
}

int procfs_parse_stat(const char *text, struct thread_stat *ret)
{
        /* The name may hold anything, brackets too; nothing after it does. */
        const char *name = strchr(text, '('), *end = strrchr(text, ')');
        if (!name || !end || end < name || strlen(end) < 4)
                return -EIO;

        uint64_t fields[STAT_STACK + 1];
        const char *at = end + 3;
        for (size_t i = STAT_PPID; i <= STAT_STACK; i++) {
                char *next;
                fields[i] = strtoull(at, &next, 10);
                if (next == at)
                        return -EIO;
                at = next;
        }

        uint64_t tick = NSEC_PER_SEC / (uint64_t) sysconf(_SC_CLK_TCK);
        *ret = (struct thread_stat){
                .runnable = end[2] == 'R',
                .exiting = fields[STAT_FLAGS] & PF_EXITING,
                .dead = end[2] == 'Z' || end[2] == 'X',
                .kernel = fields[STAT_FLAGS] & PF_KTHREAD,
                .never_execed = fields[STAT_FLAGS] & PF_FORKNOEXEC,
                .parent_pid = (int32_t) fields[STAT_PPID],
                .n_threads = (uint32_t) fields[STAT_THREADS],
                .start_time = fields[STAT_START_TIME],
                .cpu_time = (fields[STAT_UTIME] + fields[STAT_STIME]) * tick,
                .stack = fields[STAT_STACK],
        };
        memcpy(ret->name, name + 1, MIN((size_t) (end - name - 1), NAME_SIZE - 1));
        if (fields[STAT_FLAGS] & PF_WQ_WORKER)
                drop_workqueue(ret->name);
        return 0;
}

int procfs_stat(int proc, int32_t pid, int32_t tid, struct thread_stat *ret)
{
        char text[1024];
        int r = procfs_read(proc, pid, tid, "stat", text, sizeof(text));
        return r < 0 ? r : procfs_parse_stat(text, ret);
}

/* The folder belongs to the effective user even where the files in it have passed to root. */
int procfs_owner(int proc, int32_t pid, int32_t tid, uint32_t *ret)
{
        char path[PATH_SIZE];
        struct stat status;

        snprintf(path, sizeof(path), "%d/task/%d", pid, tid);
        if (fstatat(proc, path, &status, 0) < 0)
                return gone_or(-errno);
        *ret = status.st_uid;
        return 0;
}

int procfs_cgroup(int proc, int32_t pid, int32_t tid, char text[CGROUP_FILE_SIZE], const char **ret)
{
        text[0] = '\n';
        int r = procfs_read(proc, pid, tid, "cgroup", text + 1, CGROUP_FILE_SIZE - 1);
        if (r < 0 && r != -ESRCH)
                return r;

        /* A kernel without cgroups has no such file. */
        char *line = r < 0 ? NULL : strstr(text, "\n0::");
        if (line)
                *strchrnul(line + 1, '\n') = '\0';
        *ret = line ? line + strlen("\n0::") : "/";
        return 0;
}

int procfs_sched(int proc, int32_t pid, int32_t tid, uint32_t files, struct sched_stat *stat)
{
        char text[SCHED_FILE_SIZE];

        for (uint32_t file = 1; file <= files; file <<= 1) {
                if (!(files & file))
                        continue;
                int r = procfs_read(proc, pid, tid, sched_file_name(file), text, sizeof(text));
                if (r < 0 || (r = sched_file_parse(file, text, stat)) < 0)
                        return r;
        }
        return 0;
}

int process_cpu_time(int32_t pid, uint64_t *ret)
{
        /* The kernel's name for that clock. clock_getcpuclockid() would spend a second system call. */
        clockid_t clock = (clockid_t) (~(uint32_t) pid << 3 | 2);
        struct timespec time;

        if (clock_gettime(clock, &time) < 0)
                return -ESRCH;
        *ret = (uint64_t) time.tv_sec * NSEC_PER_SEC + (uint64_t) time.tv_nsec;
        return 0;
}
