/* Holds one thread's own counters, and turns what they and /proc say into samples. */
#include "daemon/engine/fd/state.h"

/* Three events, each with a counter of the thread's own and an inherited one. */
enum {
        DESCRIPTORS_PER_THREAD = 6
};

void count_work(struct fd_engine *fd, struct span *span, const struct work *work)
{
        tracker_count(fd->tracker, span, &(struct sample){ .readings = work->readings, .cpu = -1 });
}

void count_unseen(struct fd_engine *fd, struct span *span)
{
        struct work nothing = { 0 };

        fd_slots_complete(&fd->slots, NULL, NULL, 0, &nothing);
        count_work(fd, span, &nothing);
}

static bool add_slots(bool to[SLOTS_MAX], const bool more[SLOTS_MAX])
{
        for (size_t slot = 0; slot < SLOTS_MAX; slot++)
                to[slot] |= more[slot];
        return memchr(more, true, SLOTS_MAX);
}

/* A thread within a total is counted even if nobody wants it, or its work would pass for unattributed. */
static bool find_wanted(struct fd_engine *fd, const struct fd_thread *thread, bool wanted[SLOTS_MAX])
{
        bool any = tracker_wanted(fd->tracker, thread->span, wanted);

        if (thread->process->family)
                any |= add_slots(wanted, thread->process->family->slots);
        for (const struct command *command = thread->process->command; command; command = command->outer)
                any |= add_slots(wanted, command->slots);
        return any;
}

static bool is_journaled(const struct fd_thread *thread)
{
        return thread->process->command && thread->process->command->has_switches;
}

static void set_starved(struct fd_engine *fd, struct fd_thread *thread, bool starved)
{
        fd->engine.lost += starved && !thread->starved;
        thread->process->n_starved += (size_t) starved - (size_t) thread->starved;
        thread->starved = starved;
}

static void begin_sched(struct fd_engine *fd, struct fd_thread *thread, const bool wanted[SLOTS_MAX])
{
        uint32_t files = fd_slots_sched_files(&fd->slots, wanted, thread->counters);
        if (is_journaled(thread))
                files &= SCHED_FILE_SCHEDSTAT;

        uint32_t added = files & ~thread->sched_files;
        if (procfs_sched(fd->proc, thread->process->pid, thread->tid, added, &thread->sched) < 0)
                files &= ~added;
        if ((added & ~(uint32_t) SCHED_FILE_SCHEDSTAT) && thread->tap.page)
                thread->sched_runs = ring_runs(&thread->tap);
        thread->sched_files = files;
}

/* The thread may have been renamed, or even replaced, between the sighting and the opening of its tap.
 * Without a second look, its work could go to the wrong name if it exits before the next poll. */
static void confirm(struct fd_engine *fd, struct fd_thread *thread)
{
        struct thread_stat stat;
        bool same = procfs_stat(fd->proc, thread->process->pid, thread->tid, &stat) >= 0 &&
                    stat.start_time == thread->stat.start_time;

        if (same && streq(stat.name, thread->span->identity.name)) {
                thread->stat.runnable = stat.runnable;
                return;
        }
        thread->renamed = thread->due = fd->poll_again = true;
        if (same)
                memcpy(thread->latest_name, stat.name, NAME_SIZE);
}

static void open_tap(struct fd_engine *fd, struct fd_thread *thread, size_t limit)
{
        struct ring_spec spec = { .tid = thread->tid, .names = true, .pages = 1, .epoll_fd = fd->taps_fd };

        if (fd->n_taps >= limit || ring_open(&thread->tap, &spec) < 0)
                return;
        fd->n_taps++;
        thread->sched_runs = ring_runs(&thread->tap);
        thread->hot = true;
}

void meter_tap_late(struct fd_engine *fd, struct fd_thread *thread)
{
        if (!thread->hot || thread->tap.page || thread->stat.exiting)
                return;
        open_tap(fd, thread, fd->taps_limit);
        if (thread->tap.page)
                confirm(fd, thread);
}

static bool decide_frugal(const struct fd_engine *fd, struct fd_process *process)
{
        size_t uncounted = MAX(process->listed_threads, process->n_counted) - process->n_counted;

        if (process->n_counted == 0)
                process->frugal = false;
        process->frugal |= fd->budget.used + uncounted * DESCRIPTORS_PER_THREAD > fd->budget.limit / 2;
        return process->frugal;
}

void meter_attach(struct fd_engine *fd, struct fd_thread *thread)
{
        struct fd_process *process = thread->process;
        bool wanted[SLOTS_MAX];

        if (!find_wanted(fd, thread, wanted)) {
                meter_detach(fd, thread);
                return;
        }

        bool fresh = !thread->counters;
        if (!fresh)
                counters_prune(thread->counters, wanted);

        struct fd_event *events[SLOTS_MAX];
        struct counters_spec spec = {
                .tid = thread->tid,
                .from_exec = process_is_armed(process),
                .budget = &fd->budget,
                .events = events,
                .n_events = fd_slots_for_perf(&fd->slots, wanted, thread->counters,
                                              decide_frugal(fd, process), events),
        };
        int r = thread->denied ? -EACCES : counters_add(&thread->counters, &spec);

        thread->denied = r == -EACCES;
        fd->over_budget |= r < 0 && r != -ESRCH && r != -EACCES;
        set_starved(fd, thread, r < 0 && r != -ESRCH);
        thread->due |= r == -ESRCH;
        if (thread->starved) {
                struct work nothing = { 0 };
                fd_slots_complete(&fd->slots, thread->counters, NULL, 0, &nothing);
                count_work(fd, thread->span, &nothing);
        }
        if (!thread->counters)
                return;

        if (fresh) {
                process->n_counted++;
                thread->hot = true;
                /* Half of the taps are kept for threads that turn out to run. */
                open_tap(fd, thread, process_is_armed(process) ? SIZE_MAX : fd->taps_limit / 2);
                confirm(fd, thread);
        }
        begin_sched(fd, thread, wanted);
}

void meter_attach_all(struct fd_engine *fd, struct fd_process *process)
{
        for (struct fd_thread *thread = process->threads; thread; thread = thread->hh.next)
                meter_attach(fd, thread);
}

void meter_detach(struct fd_engine *fd, struct fd_thread *thread)
{
        if (thread->counters)
                thread->process->n_counted--;
        if (thread->tap.page)
                fd->n_taps--;
        counters_free(TAKE_PTR(thread->counters));
        ring_close(&thread->tap);
        set_starved(fd, thread, false);
        thread->hot = thread->exited = thread->denied = false;
        thread->sched_files = 0;
        thread->journaled = (struct sched_stat){ 0 };
}

void meter_refresh(struct fd_thread *thread)
{
        if (thread->tap.page) {
                uint32_t runs = ring_runs(&thread->tap);
                if (!thread->hot && runs == thread->runs)
                        return;
                thread->runs = runs;
        }

        thread->hot = counters_refresh(thread->counters) > 0;
        thread->due |= thread->hot;
        thread->process->ran_untapped |= thread->hot && !thread->tap.page;
        if (thread->hot && thread->founder)
                thread->founder->has_run = true;
        thread_read_tap(thread);
}

/* /proc has forgotten the thread, but its tap shows how often it got a CPU. It gave one up as often,
 * not counting its exit, and once more if it had one to begin with. */
static uint32_t take_last_switches(const struct fd_thread *thread, struct sched_stat *ret)
{
        if (!thread->tap.page)
                return 0;

        uint32_t runs = (ring_runs(&thread->tap) - thread->sched_runs) & RING_RUNS_MASK;
        ret->voluntary = runs - (runs > 0 && !thread->stat.runnable);
        return KNOWN_SWITCHES | (ret->voluntary == 0 ? KNOWN_SWITCH_KINDS : 0U) |
               (runs == 0 ? KNOWN_MIGRATIONS | KNOWN_WAIT : 0U);
}

/* Returns which fields are known. */
static uint32_t take_sched(struct fd_engine *fd, struct fd_thread *thread, bool in_proc,
                           struct sched_stat *ret)
{
        struct sched_stat before = thread->sched, now = before;
        uint32_t known = known_from_files(thread->sched_files);
        int r = in_proc ? procfs_sched(fd->proc, thread->process->pid, thread->tid, thread->sched_files, &now)
                        : -ESRCH;

        /* After any other error, the next read makes up for this one. */
        if (r == -ESRCH) {
                known &= take_last_switches(thread, ret);
                thread->sched_files = 0;
        } else if (r >= 0) {
                *ret = (struct sched_stat){
                        .voluntary = now.voluntary - before.voluntary,
                        .involuntary = now.involuntary - before.involuntary,
                        .migrations = now.migrations - before.migrations,
                        .waited = now.waited - before.waited,
                };
                thread->sched = now;
                thread->sched_runs = thread->tap.page ? ring_runs(&thread->tap) : 0;
        }

        if (!is_journaled(thread))
                return known;
        thread->journaled.waited = ret->waited;
        *ret = TAKE(thread->journaled, (struct sched_stat){ 0 });
        return known | KNOWN_FROM_JOURNAL;
}

void meter_deliver(struct fd_engine *fd, struct fd_thread *thread, const struct identity *other,
                   enum fate fate)
{
        bool in_proc = fate == FATE_LIVES || fate == FATE_EXITED;
        struct fd_process *process = thread->process;
        const struct sched_stat *journaled = &thread->journaled;

        if (!thread->counters || (counters_untaken_time(thread->counters) == 0 &&
                                  journaled->voluntary + journaled->involuntary + journaled->migrations == 0))
                return;

        struct work work = { 0 };
        struct sched_stat sched = { 0 };
        counters_withhold_slivers(thread->counters, other || fate != FATE_LIVES, &work);
        counters_take(thread->counters, &work);
        fd_slots_complete(&fd->slots, thread->counters, &sched, take_sched(fd, thread, in_proc, &sched),
                          &work);
        if (thread->founder)
                thread->founder->has_run = true;

        if (other) {
                count_unseen(fd, thread->span);
                stray_count_for_thread(fd, thread, other, &work);
                process_unsettle(process);
                if (process->command || process->family)
                        ledger_keep(process->command ? &process->command->ledger : &process->family->ledger,
                                    &work);
                return;
        }

        count_work(fd, thread->span, &work);
        if (process->family)
                ledger_assign(&process->family->ledger, &work);
        for (struct command *command = process->command; command; command = command->outer)
                ledger_assign(&command->ledger, &work);
}
