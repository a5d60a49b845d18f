/* Counts a command and all its descendants from its exec on, however short they live: the kernel starts
 * the counters at the exec and hands them down. */
#include "daemon/engine/fd/state.h"

static bool needs_switches(const struct fd_engine *fd, const struct command *command,
                           const struct fd_thread *leader)
{
        bool slots[SLOTS_MAX];

        tracker_wanted(fd->tracker, leader->span, slots);
        return fd_slots_need_switches(&fd->slots, slots, leader->counters) ||
               fd_slots_need_switches(&fd->slots, command->slots, command->counters);
}

void command_arm(struct fd_engine *fd, struct fd_process *process)
{
        struct fd_thread *leader = thread_find(process, process->pid);
        bool slots[SLOTS_MAX];

        if (!leader || !process->stray->thread->process->lineage_after_exec || process_is_armed(process) ||
            !tracker_wanted(fd->tracker, leader->span, slots))
                return;

        _cleanup_free_ struct command *command = calloc(1, sizeof(*command));
        if (!command) {
                fd->engine.lost++;
                return;
        }

        struct fd_event *events[SLOTS_MAX];
        tracker_wanted(fd->tracker, process->stray, command->slots);
        struct counters_spec spec = {
                .tid = process->pid,
                .reach = REACH_DESCENDANTS,
                .from_exec = true,
                .budget = &fd->budget,
                .events = events,
                .n_events = fd_slots_for_perf(&fd->slots, command->slots, NULL, false, events),
        };
        if (counters_add(&command->counters, &spec) < 0) {
                counters_free(command->counters);
                fd->engine.lost++;
                return;
        }

        command->armed = true;
        command->root = process;
        command->outer = TAKE(process->command, command);
        command->next = TAKE(fd->commands, command);
        family_free(process);
        meter_detach(fd, leader);
        meter_attach(fd, leader);

        bool switches = needs_switches(fd, command, leader);
        if (journal_new(process->pid, switches, fd->engine.wake_fd, &command->journal) < 0)
                fd->engine.lost++;
        command->has_switches = switches && command->journal;
        fd_slots_open_accounts(&fd->slots, command->counters, command->has_switches, &command->ledger);
        meter_attach(fd, leader);
        command = NULL;
}

static void begin(struct fd_engine *fd, struct command *command, struct fd_thread *leader)
{
        struct fd_process *root = command->root;
        struct identity identity = leader->span->identity;

        memcpy(root->name, command->exec_name, NAME_SIZE);
        memcpy(identity.name, command->exec_name, NAME_SIZE);
        memcpy(identity.process, command->exec_name, NAME_SIZE);
        fd->time = MAX(fd->time, command->exec_time);
        span_change(fd, &leader->span, &identity, true, 0);
        leader->stat.never_execed = false;
        leader->stat.stack = 0;
        leader->due = true;

        command->stray = stray_new_nameless(fd, root);
        command->armed = false;
}

static void await_exec(struct fd_engine *fd, struct command *command)
{
        struct fd_process *root = command->root;
        struct fd_thread *leader = thread_find(root, root->pid);
        struct thread_stat stat;

        int r = procfs_stat(fd->proc, root->pid, root->pid, &stat);
        bool shown = r >= 0 && stat.start_time == root->start_time;
        bool gone = shown ? stat.dead : r >= 0 || r == -ESRCH;

        if (counters_refresh(command->counters) == 0) {
                command->armed = !gone;
                root->must_list = leader->due = gone;
                return;
        }

        thread_read_tap(leader);
        if (!command->exec_time) {
                /* The kernel starts the counters a moment before it names the thread. */
                if (leader->tap.page && !gone && !leader->exited) {
                        fd->poll_again = true;
                        return;
                }
                memcpy(command->exec_name, shown ? stat.name : (char[NAME_SIZE]){ UNATTRIBUTED }, NAME_SIZE);
                memcpy(leader->latest_name, command->exec_name, NAME_SIZE);
        }
        begin(fd, command, leader);
}

struct drain {
        const struct fd_engine *fd;
        struct command *command;
};

static struct sched_stat *find_sink(void *context, int32_t pid, int32_t tid)
{
        const struct drain *drain = context;
        struct fd_thread *thread = thread_find(process_find(drain->fd, pid), tid);

        if (!thread || !thread->counters || !thread->process->command)
                return &drain->command->unclaimed;
        /* An inner command's journal has the same records. */
        if (thread->process->command != drain->command)
                return NULL;
        thread->due = true;
        return &thread->journaled;
}

void command_drain(struct fd_engine *fd, struct command *command)
{
        if (command->journal)
                fd->engine.lost += journal_drain(command->journal, find_sink, &(struct drain){ fd, command });
}

void command_read(struct fd_engine *fd, struct command *command)
{
        if (command->armed)
                await_exec(fd, command);
        if (!command->stray)
                return;

        struct work work = { 0 };
        counters_refresh(command->counters);
        counters_take(command->counters, &work);
        ledger_credit(&command->ledger, &work);
        command_drain(fd, command);
}

void command_settle(struct fd_engine *fd, struct command *command)
{
        if (!command->stray)
                return;

        struct work work = { 0 };
        fd_slots_complete(&fd->slots, command->counters, &command->unclaimed, KNOWN_FROM_JOURNAL, &work);
        command->unclaimed = (struct sched_stat){ 0 };
        ledger_credit(&command->ledger, &work);
        if (!ledger_settle(&command->ledger, &work))
                return;

        for (struct command *outer = command->outer; outer; outer = outer->outer)
                ledger_debit(&outer->ledger, &work);
        if (command->root && command->journal && !journal_has_forked(command->journal)) {
                stray_count(fd, command->root, &work);
                command->root->touched = true;
        } else {
                count_work(fd, command->stray, &work);
        }
}

bool command_is_wanted(struct fd_engine *fd, const struct command *command)
{
        const struct span *span =
                command->armed ? thread_find(command->root, command->root->pid)->span : command->stray;
        bool slots[SLOTS_MAX];

        return span && tracker_wanted(fd->tracker, span, slots);
}

void command_free(struct fd_engine *fd, struct command *command)
{
        for (struct command **link = &fd->commands; *link;) {
                if ((*link)->outer == command)
                        (*link)->outer = command->outer;
                if (*link == command)
                        *link = command->next;
                else
                        link = &(*link)->next;
        }
        for (struct fd_process *process = fd->processes; process; process = process->hh.next) {
                if (process->command != command)
                        continue;
                process->command = command->outer;
                /* Its counters wait for an exec that nobody else has asked for. */
                if (command->armed)
                        meter_detach(fd, thread_find(process, process->pid));
                fd->stale = true;
        }

        if (command->stray)
                tracker_release(fd->tracker, command->stray);
        counters_free(command->counters);
        journal_free(command->journal);
        free(command);
}

/* An orphan's parent says nothing of where it came from. */
struct fd_process *command_find_relative(const struct fd_engine *fd, int32_t pid)
{
        for (const struct command *command = fd->commands; command; command = command->next) {
                if (!command->journal || !journal_has(command->journal, pid))
                        continue;
                for (struct fd_process *process = fd->processes; process; process = process->hh.next)
                        if (process->command == command)
                                return process;
        }
        return NULL;
}
