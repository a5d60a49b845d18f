/* One pass over the machine. */
#include "daemon/engine/fd/state.h"

/* Containers may fake the census. */
#define LISTING_INTERVAL NSEC_PER_SEC

/* What one poll looks at on no suspicion. */
enum {
        AUDITED_IDLE_PROCESSES = 32,
        AUDITED_THREADS = 512,
        AUDIT_SHARE_MIN = 2,
        AUDIT_SHARE_MAX = 64,
};

static void take_census(struct fd_engine *fd)
{
        uint64_t census = procfs_census(fd->proc);

        /* Twice, since an id is handed out before its thread shows in /proc. */
        if (TAKE(fd->census, census) != census)
                fd->listings_due = 2;
        else if (fd->thorough || fd->time - fd->listed_at > LISTING_INTERVAL)
                fd->listings_due = MAX(fd->listings_due, 1);
        fd->births = fd->listings_due > 0;
}

static void poll_processes(struct fd_engine *fd)
{
        size_t index = 0;

        fd->audit_share = MIN(MAX(AUDITED_THREADS / (fd->n_busy + 1), AUDIT_SHARE_MIN), AUDIT_SHARE_MAX);
        fd->n_busy = 0;
        for (struct fd_process *process = fd->processes; process; process = process->hh.next) {
                bool movable = process->stray && !process->kernel;

                process_poll(fd, process, movable && index - fd->audit_cursor < AUDITED_IDLE_PROCESSES);
                index += movable;
        }
        fd->audit_cursor += AUDITED_IDLE_PROCESSES;
        if (fd->audit_cursor >= index)
                fd->audit_cursor = 0;
        fd->engine.lost += TAKE(fd->over_budget, false);
}

static void find_processes(struct fd_engine *fd)
{
        _cleanup_(ids_done) struct ids ids = { 0 };

        int worst = procfs_list_processes(fd->proc, &ids);
        for (size_t i = 0; i < ids.count; i++) {
                int r = process_find(fd, ids.items[i]) ? 0 : process_add(fd, ids.items[i]);
                if (r < 0 && (worst >= 0 || r != -EAGAIN))
                        worst = r;
        }

        fd->listed_at = fd->time;
        if (worst >= 0)
                fd->listings_due--;
        else if (worst != -EAGAIN)
                fd->engine.lost++;
}

static void drop_unwanted_commands(struct fd_engine *fd)
{
        for (struct command *command = fd->commands, *next; command; command = next) {
                next = command->next;
                if (!command_is_wanted(fd, command))
                        command_free(fd, command);
        }
}

void poll_everything(struct fd_engine *fd)
{
        struct fd_process *process, *next;

        /* First, because an exec is reported with its own time, and totals are read before their parts. */
        for (struct command *command = fd->commands; command; command = command->next)
                command_read(fd, command);
        fd->time = clock_ns(CLOCK_MONOTONIC);
        take_census(fd);
        poll_processes(fd);

        for (struct command *command = fd->commands; command; command = command->next)
                command_settle(fd, command);
        HASH_ITER(hh, fd->processes, process, next)
                if (process->touched)
                        process_finish(fd, process);
        if (fd->listings_due > 0)
                find_processes(fd);

        drop_unwanted_commands(fd);
        if (fd->stale)
                attach_everything(fd);
        tracker_publish(fd->tracker);
}

void attach_everything(struct fd_engine *fd)
{
        drop_unwanted_commands(fd);
        fd->stale = false;

        /* If descriptors run short, commands come first and the totals of processes last. */
        for (struct fd_process *process = fd->processes; process; process = process->hh.next)
                command_arm(fd, process);
        for (struct fd_process *process = fd->processes; process; process = process->hh.next)
                meter_attach_all(fd, process);
        for (struct fd_process *process = fd->processes; process; process = process->hh.next)
                if (process->stray)
                        family_attach(fd, process);
        tracker_publish(fd->tracker);
}
