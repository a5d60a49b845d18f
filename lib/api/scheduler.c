#include "api/scheduler.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "counter/schedfile.h"

/* By enum sched_file, halved. */
enum {
        FILES = SCHED_FILE_SCHEDSTAT / 2 + 1
};

struct scheduler {
        int32_t tid;
        int fds[FILES];             /* kept open, so that they never follow the id to another thread */
        char text[SCHED_FILE_SIZE]; /* not on the stack, where it could fault in the middle of a measurement
                                     */
};

struct scheduler *scheduler_new(int32_t tid)
{
        struct scheduler *scheduler = malloc(sizeof(*scheduler));
        if (scheduler)
                *scheduler = (struct scheduler){ .tid = tid, .fds = { -1, -1, -1 } };
        return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
        for (size_t i = 0; scheduler && i < FILES; i++)
                closep(&scheduler->fds[i]);
        free(scheduler);
}

static int open_file(int32_t tid, const char *name, int *ret, struct error *error)
{
        char path[64];

        if (tid == 0)
                snprintf(path, sizeof(path), "/proc/thread-self/%s", name);
        else if (proc_is_ours())
                snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
        else
                return error_set(error, -ENODATA, "/proc is not mounted for this pid namespace");

        *ret = open(path, O_RDONLY | O_CLOEXEC);
        if (*ret >= 0)
                return 0;
        int r = error_system(error, -errno, "cannot open %s", path);
        return r == -EMFILE ? r : -ENODATA;
}

static int read_file(struct scheduler *scheduler, enum sched_file file, struct sched_stat *stat,
                     struct error *error)
{
        const char *name = sched_file_name(file);
        int *fd = &scheduler->fds[file / 2];

        int r = *fd < 0 ? open_file(scheduler->tid, name, fd, error) : 0;
        if (r < 0)
                return r;

        ssize_t length = pread(*fd, scheduler->text, sizeof(scheduler->text) - 1, 0);
        if (length < 0) {
                error_system(error, -errno, "cannot read the thread's %s in /proc", name);
                return -ENODATA;
        }
        scheduler->text[length] = '\0';

        if (file == SCHED_FILE_SCHEDSTAT && scheduler->tid == 0 && sched_file_is_off(scheduler->text)) {
                error_set(error, -ENODATA, "this kernel keeps no scheduler statistics");
                return error_remedy(error, -ENODATA, "set kernel.sched_schedstats=1");
        }
        if (sched_file_parse(file, scheduler->text, stat) < 0)
                return error_set(error, -ENODATA, "this kernel leaves it out of a thread's %s in /proc",
                                 name);
        return 0;
}

static int read_switches(struct scheduler *scheduler, struct sched_stat *stat, struct error *error)
{
        struct rusage usage;

        if (scheduler->tid != 0 || getrusage(RUSAGE_THREAD, &usage) < 0)
                return read_file(scheduler, SCHED_FILE_STATUS, stat, error);

        stat->voluntary = (uint64_t) usage.ru_nvcsw;
        stat->involuntary = (uint64_t) usage.ru_nivcsw;
        return 0;
}

int scheduler_read(struct scheduler *scheduler, enum builtin builtin, uint64_t *ret, struct error *error)
{
        struct sched_stat stat = { 0 };

        int r = builtin == BUILTIN_RUNQUEUE_WAIT    ? read_file(scheduler, SCHED_FILE_SCHEDSTAT, &stat, error)
                : builtin == BUILTIN_CPU_MIGRATIONS ? read_file(scheduler, SCHED_FILE_SCHED, &stat, error)
                                                    : read_switches(scheduler, &stat, error);
        if (r >= 0)
                *ret = sched_stat_value(&stat, builtin);
        return r;
}
