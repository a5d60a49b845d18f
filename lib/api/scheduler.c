#include "api/scheduler.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/cleanup.h"

enum file {
        FILE_STATUS,
        FILE_SCHED,
        FILE_SCHEDSTAT,
        FILES,
};

static const char *const file_names[FILES] = { "status", "sched", "schedstat" };

struct scheduler {
        int32_t tid;
        int fds[FILES];   /* kept open, so that they never follow the id to another thread */
        char text[16384]; /* not on the stack, where it could fault in the middle of a measurement */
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

static bool proc_is_ours(void)
{
        char pid[16] = "";
        return readlink("/proc/self", pid, sizeof(pid) - 1) > 0 && strtol(pid, NULL, 10) == getpid();
}

static int open_file(struct scheduler *scheduler, enum file file, struct error *error)
{
        char path[64];

        if (scheduler->tid == 0)
                snprintf(path, sizeof(path), "/proc/thread-self/%s", file_names[file]);
        else if (proc_is_ours())
                snprintf(path, sizeof(path), "/proc/%d/%s", scheduler->tid, file_names[file]);
        else
                return error_set(error, -ENODATA, "/proc is not mounted for this pid namespace");

        scheduler->fds[file] = open(path, O_RDONLY | O_CLOEXEC);
        if (scheduler->fds[file] >= 0)
                return 0;
        int r = error_system(error, -errno, "cannot open %s", path);
        return r == -EMFILE ? r : -ENODATA;
}

static int read_file(struct scheduler *scheduler, enum file file, struct error *error)
{
        int r = scheduler->fds[file] < 0 ? open_file(scheduler, file, error) : 0;
        if (r < 0)
                return r;

        ssize_t length = pread(scheduler->fds[file], scheduler->text, sizeof(scheduler->text) - 1, 0);
        if (length < 0) {
                error_system(error, -errno, "cannot read the thread's %s in /proc", file_names[file]);
                return -ENODATA;
        }
        scheduler->text[length] = '\0';
        return 0;
}

/* Finds "\nKEY : NUMBER". The thread's name comes first and may hold a newline, but is shorter than a key. */
static int find_field(const struct scheduler *scheduler, const char *key, uint64_t *ret, struct error *error)
{
        const char *line = strstr(scheduler->text, key);
        const char *colon = line ? strchr(line, ':') : NULL;
        if (!colon)
                return error_set(error, -ENODATA, "this kernel's /proc lacks %s", key + 1);

        *ret = strtoull(colon + 1, NULL, 10);
        return 0;
}

static int read_switches(struct scheduler *scheduler, uint64_t *voluntary, uint64_t *involuntary,
                         struct error *error)
{
        struct rusage usage;

        if (scheduler->tid == 0 && getrusage(RUSAGE_THREAD, &usage) == 0) {
                *voluntary = (uint64_t) usage.ru_nvcsw;
                *involuntary = (uint64_t) usage.ru_nivcsw;
                return 0;
        }

        int r = read_file(scheduler, FILE_STATUS, error);
        if (r >= 0)
                r = find_field(scheduler, "\nvoluntary_ctxt_switches", voluntary, error);
        return r < 0 ? r : find_field(scheduler, "\nnonvoluntary_ctxt_switches", involuntary, error);
}

/* The file holds the time on a CPU, the time waiting for one, and the number of turns. */
static int read_wait(struct scheduler *scheduler, uint64_t *ret, struct error *error)
{
        int r = read_file(scheduler, FILE_SCHEDSTAT, error);
        if (r < 0)
                return r;

        const char *space = strchr(scheduler->text, ' ');
        if (!space || (scheduler->tid == 0 && streq(scheduler->text, "0 0 0\n"))) {
                error_set(error, -ENODATA, "this kernel keeps no scheduler statistics");
                return error_remedy(error, -ENODATA, "set kernel.sched_schedstats=1");
        }
        *ret = strtoull(space, NULL, 10);
        return 0;
}

int scheduler_read(struct scheduler *scheduler, enum builtin builtin, uint64_t *ret, struct error *error)
{
        uint64_t voluntary = 0, involuntary = 0;
        int r;

        switch (builtin) {
        case BUILTIN_RUNQUEUE_WAIT:
                return read_wait(scheduler, ret, error);
        case BUILTIN_CPU_MIGRATIONS:
                r = read_file(scheduler, FILE_SCHED, error);
                return r < 0 ? r : find_field(scheduler, "\nse.nr_migrations", ret, error);
        default:
                r = read_switches(scheduler, &voluntary, &involuntary, error);
                if (r < 0)
                        return r;
                *ret = (builtin == BUILTIN_INVOLUNTARY_SWITCHES ? 0 : voluntary) +
                       (builtin == BUILTIN_VOLUNTARY_SWITCHES ? 0 : involuntary);
                return 0;
        }
}
