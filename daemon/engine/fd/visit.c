/* Polls one process, and reads no more of /proc than there is reason to. */
#include "daemon/engine/fd/state.h"

/* Equal numbers of births and exits among uncounted threads show only in a listing, which is slow
 * for many threads. */
#define LONG_LISTING_INTERVAL NSEC_PER_SEC
/* For how long a new thread is watched closely for its own name. */
#define YOUTH NSEC_PER_SEC

enum {
        LONG_LISTING = 256
};

/* Whether it has run, or is gone. */
static bool clock_moved(struct fd_process *process)
{
        uint64_t cpu_time = UINT64_MAX;
        process_cpu_time(process->pid, &cpu_time);
        return TAKE(process->cpu_time, cpu_time) != cpu_time || cpu_time == UINT64_MAX;
}

/* Returns whether any thread is due. */
static bool refresh_threads(struct fd_process *process)
{
        bool any = false;

        for (struct fd_thread *thread = process->threads; thread; thread = thread->hh.next) {
                if (thread->counters)
                        meter_refresh(thread);
                any |= thread->due;
        }
        return any;
}

/* Takes the process's name from its leader. Returns whether every thread needs a look. */
static bool follow_leader(struct fd_process *process, const struct sighting *sighting)
{
        struct fd_thread *leader = thread_find(process, process->pid);
        const struct identity *before = &process->stray->identity, *now = &sighting->identity;

        if (sighting->result < 0 || sighting->stat.start_time != process->start_time) {
                if (leader) {
                        thread_read_tap(leader);
                        process_set_name(process, leader->latest_name);
                }
                process->must_list = true;
                return true;
        }

        process_set_name(process, sighting->stat.name);
        process->must_list |= sighting->stat.n_threads != process->listed_threads;
        return !streq(process->name, before->process) ||
               (now->cgroup && (now->uid != before->uid || !streq(now->cgroup, before->cgroup))) ||
               (process->must_list && sighting->stat.n_threads < process->listed_threads &&
                process->n_counted < HASH_COUNT(process->threads));
}

/* Without counters nothing says which threads ran, and without taps nothing says who was renamed.
 * So the young ones are looked at, and the rest in turn. */
static void audit_threads(const struct fd_engine *fd, struct fd_process *process)
{
        size_t count = HASH_COUNT(process->threads), index = 0;
        if (count == 0)
                return;

        size_t first = process->audit_cursor % count;
        for (struct fd_thread *thread = process->threads; thread; thread = thread->hh.next, index++)
                thread->due |=
                        (index + count - first) % count < fd->audit_share ||
                        (thread->span->thread->has_creators_name && fd->time - thread->found_at < YOUTH);
        process->audit_cursor = first + fd->audit_share;
}

/* Names are read after counters, so that work is never given to a name that had already been left. */
static void look_at_threads(struct fd_engine *fd, struct fd_process *process, bool all)
{
        struct sighting leader, other;
        struct fd_thread *thread, *next;

        sight(fd, process->pid, process->pid, &leader);
        if (leader.result < 0 && leader.result != -ESRCH) {
                fd->engine.lost++;
                process->must_list = true;
                return;
        }

        all |= follow_leader(process, &leader);
        HASH_ITER(hh, process->threads, thread, next) {
                if (thread->tid == process->pid) {
                        thread_look(fd, thread, &leader);
                } else if (all || thread->due) {
                        sight(fd, process->pid, thread->tid, &other);
                        thread_look(fd, thread, &other);
                }
        }
}

static void feed_starved(struct fd_engine *fd, struct fd_process *process)
{
        for (struct fd_thread *thread = process->threads; thread; thread = thread->hh.next)
                if (thread->starved)
                        meter_attach(fd, thread);
}

/* The one thing that can happen to a process that does not run. */
static bool was_moved(const struct fd_engine *fd, const struct fd_process *process)
{
        char text[CGROUP_FILE_SIZE];
        const char *cgroup;

        return procfs_cgroup(fd->proc, process->pid, process->pid, text, &cgroup) >= 0 &&
               !streq(cgroup, process->stray->identity.cgroup);
}

/* A process that we may not count is met afresh if it may have become ours. */
static void poll_foreign(struct fd_engine *fd, struct fd_process *process)
{
        uint32_t owner;

        if (clock_moved(process))
                process->gone = process->touched =
                        fd->counts_everyone ||
                        procfs_owner(fd->proc, process->pid, process->pid, &owner) < 0 ||
                        owner == geteuid() || fd->thorough;
}

/* Kernel threads run all the time, but are named only once. */
static bool may_change(const struct fd_engine *fd, const struct fd_process *process)
{
        return !process->kernel || fd->time - process->threads->found_at < YOUTH;
}

static bool needs_poll(struct fd_engine *fd, struct fd_process *process, bool audit)
{
        bool ran = process->n_counted > 0 && refresh_threads(process);

        if (process->n_counted < HASH_COUNT(process->threads) && clock_moved(process))
                process->ran_untapped |= may_change(fd, process) || process->cpu_time == UINT64_MAX;
        if (TAKE(process->births_unchecked, process->ran_untapped && !fd->births) && fd->births &&
            process->family)
                process_unsettle(process);
        if (process->ran_untapped) {
                ran = true;
                audit_threads(fd, process);
                if (fd->births || process->n_starved > 0)
                        process_unsettle(process);
        }
        return ran || fd->thorough || process->must_list || process->n_starved > 0 ||
               (process->family && (process->unsettled > 0 || process->family->doubtful.count > 0)) ||
               (audit && was_moved(fd, process));
}

void process_poll(struct fd_engine *fd, struct fd_process *process, bool audit)
{
        if (!process->stray) {
                poll_foreign(fd, process);
                return;
        }
        if (process_is_armed(process) || !needs_poll(fd, process, audit))
                return;

        process->touched = true;
        fd->n_busy++;
        look_at_threads(fd, process, fd->thorough);
        if (process->n_starved > 0)
                feed_starved(fd, process);

        bool unrecorded_births = TAKE(process->ran_untapped, false) && fd->births;
        if (process->must_list ||
            (unrecorded_births && (process->listed_threads < LONG_LISTING ||
                                   fd->time - process->listed_at > LONG_LISTING_INTERVAL)))
                process_list_threads(fd, process);

        /* Reading an inherited counter walks every thread that has it, so it is done only on suspicion. */
        if (process->family && (process->unsettled > 0 || process->gone)) {
                process->unsettled -= process->unsettled > 0;
                family_read(fd, process->family);
                if (refresh_threads(process))
                        look_at_threads(fd, process, false);
                family_settle(fd, process);
        }
}
