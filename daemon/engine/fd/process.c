/* A process from its discovery to its end, and the list of its threads. */
#include "daemon/engine/fd/state.h"

struct fd_process *process_find(const struct fd_engine *fd, int32_t pid)
{
        struct fd_process *process;
        HASH_FIND_INT(fd->processes, &pid, process);
        return process;
}

void process_unsettle(struct fd_process *process)
{
        /* The second poll repays what the first owed to threads that were running. */
        process->unsettled = 2;
}

static int add_if_new(struct fd_engine *fd, struct fd_process *process, int32_t tid)
{
        if (thread_find(process, tid))
                return 0;

        struct sighting sighting;
        sight(fd, process->pid, tid, &sighting);
        if (sighting.result < 0)
                return sighting.result == -ESRCH ? 0 : sighting.result;
        return sighting.stat.exiting ? 0 : thread_add(fd, process, tid, &sighting);
}

void process_list_threads(struct fd_engine *fd, struct fd_process *process)
{
        _cleanup_(ids_done) struct ids ids = { 0 };
        struct thread_stat leader;

        int r = procfs_list_threads(fd->proc, process->pid, &ids);
        if (r >= 0)
                r = procfs_stat(fd->proc, process->pid, process->pid, &leader);
        if (r >= 0 && leader.start_time != process->start_time)
                r = -ESRCH;
        if (r >= 0) {
                process->listed_threads = (uint32_t) ids.count;
                process->listed_at = fd->time;
        }
        for (size_t i = 0; r >= 0 && i < ids.count; i++)
                r = add_if_new(fd, process, ids.items[i]);

        /* A listing ends early if the thread that it has reached exits. */
        process->must_list = r < 0 || leader.n_threads != ids.count;
        if (r < 0 && r != -ESRCH)
                fd->engine.lost++;
        else if (!process->threads)
                process->gone = process->touched = true;
}

static bool may_count(const struct fd_engine *fd, int32_t pid)
{
        if (fd->counts_everyone)
                return true;

        struct error error;
        _cleanup_close_ int counter =
                counter_open("task-clock", &clock_encoding.variants[0].attr, pid, -1, -1, &error);
        return counter != -EACCES && counter != -EPERM;
}

void process_set_name(struct fd_process *process, const char *name)
{
        memcpy(process->name, process->kernel ? (char[NAME_SIZE]){ KERNEL_PROCESS } : name, NAME_SIZE);
}

static void report(struct fd_engine *fd, struct fd_process *process, const struct sighting *leader,
                   const struct fd_process *parent)
{
        struct identity identity = {
                .name = UNATTRIBUTED,
                .uid = leader->identity.uid,
                .cgroup = leader->identity.cgroup ?: "/",
        };
        struct arrival arrival = {
                .pid = process->pid,
                .process_start_time = process->start_time,
                .parent_pid = parent ? parent->pid : 0,
                .unattributed = true,
        };

        memcpy(identity.process, process->name, NAME_SIZE);
        process->stray = tracker_arrive(fd->tracker, &arrival, &identity, fd->time);
        if (!process->stray) {
                fd->engine.lost++;
                return;
        }
        process->command = parent ? parent->command : NULL;
        process_list_threads(fd, process);
        process->unsettled = 0;
        process_finish(fd, process);
}

int process_add(struct fd_engine *fd, int32_t pid)
{
        uint64_t cpu_time;
        struct sighting leader;

        if (process_cpu_time(pid, &cpu_time) < 0)
                return 0;
        sight(fd, pid, pid, &leader);
        if (leader.result < 0)
                return leader.result == -ESRCH ? 0 : leader.result;

        const struct fd_process *parent = process_find(fd, leader.stat.parent_pid);
        if (parent && process_is_armed(parent))
                return -EAGAIN;
        if (!parent || !parent->command)
                parent = command_find_relative(fd, pid) ?: parent;

        struct fd_process *process = malloc(sizeof(*process));
        if (!process)
                return -ENOMEM;
        *process = (struct fd_process){
                .pid = pid,
                .start_time = leader.stat.start_time,
                .cpu_time = cpu_time,
                .kernel = leader.stat.kernel,
        };
        process_set_name(process, leader.stat.name);
        HASH_ADD_INT(fd->processes, pid, process);
        if (!process->hh.tbl) {
                free(process);
                return -ENOMEM;
        }

        bool ended = leader.stat.exiting && leader.stat.n_threads <= 1;
        if (!ended && may_count(fd, pid))
                report(fd, process, &leader, parent);
        return 0;
}

void process_free(struct fd_engine *fd, struct fd_process *process)
{
        family_free(process);
        while (process->threads)
                thread_end(fd, process->threads);
        stray_end(fd, process->stray);
        for (struct command *command = fd->commands; command; command = command->next)
                if (command->root == process)
                        command->root = NULL;
        HASH_DEL(fd->processes, process);
        free(process);
}

void process_finish(struct fd_engine *fd, struct fd_process *process)
{
        process->touched = false;
        if (process->gone) {
                /* Its id may be another's by now. */
                fd->listings_due = MAX(fd->listings_due, 1);
                process_free(fd, process);
                return;
        }
        stray_follow(fd, process);
        family_attach(fd, process);
}
