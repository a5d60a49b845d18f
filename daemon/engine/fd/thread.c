/* Follows one thread's identity, and decides whether its work has a certain name. */
#include "daemon/engine/fd/state.h"

/* Threads name themselves in their first moments. */
#define NAME_SETTLES_AFTER (10 * NSEC_PER_MSEC)

void sight(const struct fd_engine *fd, int32_t pid, int32_t tid, struct sighting *ret)
{
        /* stat comes last, to prove that the rest was read from a thread that was still whole. */
        ret->identity = (struct identity){ 0 };
        ret->result = procfs_owner(fd->proc, pid, tid, &ret->identity.uid);
        if (ret->result >= 0)
                ret->result = procfs_cgroup(fd->proc, pid, tid, ret->text, &ret->identity.cgroup);
        if (ret->result >= 0)
                ret->result = procfs_stat(fd->proc, pid, tid, &ret->stat);
        if (ret->result < 0)
                return;

        memcpy(ret->identity.name, ret->stat.name, NAME_SIZE);
        if (ret->stat.exiting)
                ret->identity.cgroup = NULL;
}

void span_change(struct fd_engine *fd, struct span **span, const struct identity *identity, bool exec,
                 uint64_t cpu_time)
{
        struct span *next = tracker_change(fd->tracker, (*span)->thread, identity, exec, cpu_time, fd->time);
        if (next)
                tracker_release(fd->tracker, TAKE(*span, next));
        else
                fd->engine.lost++;
}

struct fd_thread *thread_find(const struct fd_process *process, int32_t tid)
{
        struct fd_thread *thread = NULL;
        if (process)
                HASH_FIND_INT(process->threads, &tid, thread);
        return thread;
}

static bool has_creators_name(const struct fd_process *process, int32_t tid, const struct thread_stat *stat)
{
        if (tid == process->pid)
                return stat->never_execed && !stat->kernel;
        return streq(stat->name, process->name) || streq(stat->name, process->creator);
}

int thread_add(struct fd_engine *fd, struct fd_process *process, int32_t tid, struct sighting *sighting)
{
        _cleanup_free_ struct fd_thread *thread = malloc(sizeof(*thread));
        if (!thread)
                return -ENOMEM;

        *thread = (struct fd_thread){
                .tid = tid,
                .process = process,
                .stat = sighting->stat,
                .found_at = fd->time,
                .name_settled = fd->first,
        };
        memcpy(thread->latest_name, sighting->stat.name, NAME_SIZE);
        HASH_ADD_INT(process->threads, tid, thread);
        if (!thread->hh.tbl)
                return -ENOMEM;

        struct arrival arrival = {
                .pid = process->pid,
                .tid = tid,
                .process_start_time = process->start_time,
                .start_time = sighting->stat.start_time,
                .born = !fd->first && has_creators_name(process, tid, &sighting->stat),
        };
        memcpy(sighting->identity.process, process->name, NAME_SIZE);
        thread->span = tracker_arrive(fd->tracker, &arrival, &sighting->identity, fd->time);
        if (!thread->span) {
                HASH_DEL(process->threads, thread);
                return -ENOMEM;
        }
        if (!fd->first)
                count_unseen(fd, thread->span);
        process_unsettle(process);
        meter_attach(fd, TAKE_PTR(thread));
        return 0;
}

void thread_end(struct fd_engine *fd, struct fd_thread *thread)
{
        meter_detach(fd, thread);
        stray_end(fd, thread->stray);
        tracker_exit(fd->tracker, thread->span->thread, fd->time);
        tracker_release(fd->tracker, thread->span);
        HASH_DEL(thread->process->threads, thread);
        free(thread);
}

/* A rename is recorded by the tap of the thread that does it, which need not be the one renamed. */
static void note_name(struct fd_thread *tapped, const struct record *record)
{
        struct fd_process *process = tapped->process;
        bool exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;

        if (exec && process_is_armed(process) && !process->command->exec_time) {
                process->command->exec_time = record->time;
                memcpy(process->command->exec_name, record->name, NAME_SIZE);
                memcpy(tapped->latest_name, record->name, NAME_SIZE);
                tapped->renamed = false;
                return;
        }

        struct fd_thread *thread = thread_find(process, record->tid);
        if (!thread)
                return;
        thread->due = true;
        thread->execed |= exec;
        thread->renamed |= !streq(thread->latest_name, record->name);
        memcpy(thread->latest_name, record->name, NAME_SIZE);
}

void thread_read_tap(struct fd_thread *thread)
{
        struct record record;

        if (!thread->tap.page)
                return;
        thread->tap_overflowed |= ring_is_full(&thread->tap);
        while (ring_next(&thread->tap, &record))
                if (record.type == PERF_RECORD_COMM) {
                        note_name(thread, &record);
                } else if (record.type == PERF_RECORD_EXIT) {
                        thread->exited = thread->due = true;
                } else {
                        memcpy(thread->process->creator, thread->latest_name, NAME_SIZE);
                        process_unsettle(thread->process);
                }
}

static bool has_execed(const struct fd_thread *thread, const struct thread_stat *stat)
{
        if (thread->tid != thread->process->pid)
                return false;
        return (thread->stat.never_execed && !stat->never_execed) ||
               (thread->stat.stack && stat->stack && thread->stat.stack != stat->stack);
}

static enum fate judge(const struct fd_thread *thread, const struct sighting *sighting)
{
        const struct thread_stat *stat = &sighting->stat;

        if (sighting->result < 0 || stat->start_time != thread->stat.start_time)
                return FATE_VANISHED;
        /* Counters run on for a part of the exit. */
        if (stat->dead || (stat->exiting && (thread->exited || !thread->counters)))
                return FATE_EXITED;
        if (stat->exiting)
                return FATE_LIVES;
        /* Start times are too coarse to tell every reuse of an id. A leader seems to outlive its exit
         * after a set-user-ID exec, or when another thread execs and takes its place. */
        if (thread->exited)
                return thread->tid == thread->process->pid ? FATE_CUT_OFF : FATE_VANISHED;
        return !thread->tap.page && has_execed(thread, stat) ? FATE_CUT_OFF : FATE_LIVES;
}

static struct identity identify(const struct fd_thread *thread, const struct sighting *sighting,
                                enum fate fate)
{
        bool seen = fate != FATE_VANISHED;
        struct identity identity =
                seen && sighting->identity.cgroup ? sighting->identity : thread->span->identity;

        memcpy(identity.name, seen ? sighting->stat.name : thread->latest_name, NAME_SIZE);
        memcpy(identity.process, thread->process->name, NAME_SIZE);
        return identity;
}

static void read_to_the_end(struct fd_engine *fd, struct fd_thread *thread)
{
        if (!thread->counters)
                return;
        counters_refresh(thread->counters);
        thread_read_tap(thread);
        if (thread->process->command)
                command_drain(fd, thread->process->command);
}

static void bury(struct fd_engine *fd, struct fd_thread *thread, const struct sighting *sighting,
                 enum fate fate)
{
        read_to_the_end(fd, thread);

        struct identity identity = identify(thread, sighting, fate);
        bool changed = !identity_equal(&identity, &thread->span->identity);
        bool witnessed = fate == FATE_EXITED || (thread->tap.page && !thread->tap_overflowed);
        bool certain = !changed && !thread->renamed && (witnessed || thread->name_settled);

        meter_deliver(fd, thread, certain ? NULL : &identity, fate);
        /* It is not one of its creator's pool, but a row under its last name would show 0 for its work. */
        if (thread->span->thread->has_creators_name && !streq(identity.name, thread->span->identity.name)) {
                identity = thread->span->identity;
                memcpy(identity.name, (char[NAME_SIZE]){ UNATTRIBUTED }, NAME_SIZE);
                span_change(fd, &thread->span, &identity, false, thread->stat.cpu_time);
        }
        thread->process->must_list = true;
        thread_end(fd, thread);
}

void thread_look(struct fd_engine *fd, struct fd_thread *thread, const struct sighting *sighting)
{
        if (sighting->result < 0 && sighting->result != -ESRCH) {
                fd->engine.lost++;
                return;
        }

        enum fate fate = judge(thread, sighting);
        if (fate == FATE_EXITED || fate == FATE_VANISHED) {
                bury(fd, thread, sighting, fate);
                return;
        }

        struct identity identity = identify(thread, sighting, fate);
        bool changed = !identity_equal(&identity, &thread->span->identity);
        bool exec = thread->execed || (!thread->tap.page && has_execed(thread, &sighting->stat));
        uint64_t cpu_time_before = thread->stat.cpu_time, stack = thread->stat.stack;

        /* The change may have come after the last read, so what followed that is uncertain too. */
        if (thread->counters && (changed || thread->renamed || fate == FATE_CUT_OFF))
                counters_refresh(thread->counters);
        bool may_have_run = !thread->counters || counters_untaken_time(thread->counters) > 0;
        thread->stat = sighting->stat;
        thread->stat.stack = sighting->stat.stack ?: stack;
        meter_deliver(fd, thread, changed || thread->renamed ? &identity : NULL, fate);

        thread->name_settled |= changed || fd->time - thread->found_at > NAME_SETTLES_AFTER;
        thread->renamed = thread->execed = thread->tap_overflowed = false;
        thread->due = sighting->stat.exiting;
        memcpy(thread->latest_name, identity.name, NAME_SIZE);
        if (fate == FATE_CUT_OFF) {
                meter_detach(fd, thread);
                process_unsettle(thread->process);
                if (thread->process->family)
                        thread->process->family->cut_off = true;
        }
        thread->denied &= !changed && !exec;
        if (changed || exec)
                span_change(fd, &thread->span, &identity, exec, cpu_time_before);
        if (changed && may_have_run)
                count_unseen(fd, thread->span);
        if (changed || exec || fate == FATE_CUT_OFF)
                meter_attach(fd, thread);
        meter_tap_late(fd, thread);
}
