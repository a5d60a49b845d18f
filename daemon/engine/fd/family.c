/* Counts a whole process, threads that are never seen included, by inherited counters on each thread that
 * it has at the start. They pass to new threads but not to new processes, which have families of their own.
 */
#include "daemon/engine/fd/state.h"

/* A doubtful thread that is gone by then is not worth opening the counters again. */
#define DOUBT_MATTERS_AFTER (20 * NSEC_PER_MSEC)

enum {
        ATTEMPTS_MAX = 8
};

static void close_founders(struct family *family)
{
        for (size_t i = 0; i < family->n_founders; i++)
                counters_free(family->founders[i].counters);
        free(TAKE_PTR(family->founders));
        family->n_founders = 0;
}

static void forget_founders(struct fd_process *process)
{
        for (struct fd_thread *thread = process->threads; thread; thread = thread->hh.next)
                thread->founder = NULL;
}

static void family_release(struct family *family)
{
        if (!family)
                return;
        close_founders(family);
        ids_done(&family->doubtful);
        free(family);
}

DEFINE_CLEANUP(struct family *, family_release)

void family_free(struct fd_process *process)
{
        if (!process->family)
                return;
        forget_founders(process);
        family_release(TAKE_PTR(process->family));
}

static int open_founders(struct fd_engine *fd, struct fd_process *process)
{
        struct family *family = process->family;
        struct fd_event *events[SLOTS_MAX];
        struct counters_spec spec = {
                .reach = REACH_THREADS,
                .budget = &fd->budget,
                .events = events,
                .n_events = fd_slots_for_perf(&fd->slots, family->slots, NULL, process->frugal, events),
        };
        size_t n_threads = HASH_COUNT(process->threads);

        if (fd->budget.used + n_threads * MAX(spec.n_events, 1) > fd->budget.limit)
                return -EMFILE;
        family->founders = calloc(n_threads + 1, sizeof(*family->founders));
        if (!family->founders)
                return -ENOMEM;

        for (struct fd_thread *thread = process->threads; thread; thread = thread->hh.next) {
                struct founder *founder = &family->founders[family->n_founders++];

                spec.tid = thread->tid;
                int r = counters_add(&founder->counters, &spec);
                if (r < 0 && r != -ESRCH)
                        return r;
                if (!founder->counters)
                        family->n_founders--;
                else
                        thread->founder = founder;
        }
        return 0;
}

/* What a thread has done but not yet been given will be debited, so it is credited here. The inherited
 * counters then start from that same moment. */
static void align_with_threads(struct fd_process *process)
{
        for (struct fd_thread *thread = process->threads; thread; thread = thread->hh.next) {
                if (!thread->counters || counters_refresh(thread->counters) == 0)
                        continue;

                struct work work = { 0 };
                if (thread->founder) {
                        counters_refresh(thread->founder->counters);
                        counters_take(thread->founder->counters, &work);
                        thread->founder->has_run = true;
                        work = (struct work){ 0 };
                }
                counters_peek(thread->counters, &work);
                ledger_credit(&process->family->ledger, &work);
                thread->hot = thread->due = true;
        }
}

/* Pays out what a family that is being replaced has counted, less what the threads are yet to be given. */
static void wind_up(struct fd_engine *fd, struct fd_process *process, struct family *old)
{
        const struct family *family = process->family;
        struct work work = { 0 };

        if (!old || !old->founders)
                return;
        for (size_t i = 0; i < old->n_founders; i++)
                old->founders[i].has_run = true;
        family_read(fd, old);
        /* Until now both have counted. */
        for (size_t i = 0; i < family->n_founders; i++)
                if (counters_refresh(family->founders[i].counters) > 0) {
                        counters_take(family->founders[i].counters, &work);
                        family->founders[i].has_run = true;
                }

        for (struct fd_thread *thread = process->threads; thread; thread = thread->hh.next)
                if (thread->counters && counters_refresh(thread->counters) > 0) {
                        work = (struct work){ 0 };
                        counters_peek(thread->counters, &work);
                        ledger_assign(&old->ledger, &work);
                        thread->hot = thread->due = true;
                }
        if (ledger_settle(&old->ledger, &work))
                stray_count(fd, process, &work);
}

static void find_doubtful(const struct fd_engine *fd, struct fd_process *process)
{
        struct ids *doubtful = &process->family->doubtful;
        size_t kept = 0;

        if (procfs_list_threads(fd->proc, process->pid, doubtful) >= 0)
                for (size_t i = 0; i < doubtful->count; i++)
                        if (!thread_find(process, doubtful->items[i]))
                                doubtful->items[kept++] = doubtful->items[i];
        doubtful->count = kept;
        process->must_list |= kept > 0;
}

/* Opening and closing counters is slow, so the old family counts on meanwhile, if there is room for both. */
static void open_family(struct fd_engine *fd, struct fd_process *process, struct family *old)
{
        struct family *family = process->family;

        meter_attach_all(fd, process);
        process_list_threads(fd, process);
        int r = open_founders(fd, process);
        if (r == -EMFILE && old && old->founders) {
                wind_up(fd, process, old);
                close_founders(old);
                forget_founders(process);
                close_founders(family);
                meter_attach_all(fd, process);
                r = open_founders(fd, process);
        }
        if (r >= 0 && family->n_founders > 0)
                find_doubtful(fd, process);
        wind_up(fd, process, old);
        if (r < 0 || family->n_founders == 0) {
                /* If all its threads have just exited, nothing is lost, and any that follow get a new start.
                 */
                family->cut_off = r >= 0;
                forget_founders(process);
                close_founders(family);
                return;
        }

        fd_slots_open_accounts(&fd->slots, family->founders[0].counters, false, &family->ledger);
        align_with_threads(process);
        family->opened_at = clock_ns(CLOCK_MONOTONIC);
}

/* Counters on a thread that has inherited them would count it twice, and none on a thread that has not
 * would miss what it starts. Only a fresh start settles it. */
static bool doubt_remains(const struct fd_engine *fd, struct fd_process *process)
{
        struct family *family = process->family;

        if (family->doubtful.count == 0 || fd->time < family->opened_at + DOUBT_MATTERS_AFTER)
                return false;
        for (size_t i = 0; i < family->doubtful.count; i++)
                if (thread_find(process, family->doubtful.items[i]))
                        return true;
        ids_done(&family->doubtful);
        return false;
}

void family_attach(struct fd_engine *fd, struct fd_process *process)
{
        bool slots[SLOTS_MAX];
        struct family *old = process->family;
        uint32_t attempts = 0;

        /* A command's counters cover its processes already. */
        if (process->command || !tracker_wanted(fd->tracker, process->stray, slots)) {
                family_free(process);
                if (old)
                        meter_attach_all(fd, process);
                return;
        }
        if (old && memcmp(old->slots, slots, sizeof(slots)) == 0 && !old->cut_off) {
                if (old->founders ? !doubt_remains(fd, process) : !fd->thorough)
                        return;
                attempts = old->founders ? old->attempts + 1 : 0;
                if (attempts == ATTEMPTS_MAX) {
                        ids_done(&old->doubtful);
                        fd->engine.lost++;
                        return;
                }
        }

        _cleanup_(family_releasep) struct family *replaced = old;
        forget_founders(process);
        process->family = calloc(1, sizeof(*process->family));
        if (!process->family) {
                fd->engine.lost++;
                return;
        }
        process->family->attempts = attempts;
        memcpy(process->family->slots, slots, sizeof(slots));
        open_family(fd, process, replaced);
}

void family_read(struct fd_engine *fd, struct family *family)
{
        struct work work = { 0 };

        if (!family->founders) {
                fd->engine.lost += !family->cut_off;
                return;
        }
        for (size_t i = 0; i < family->n_founders; i++)
                if (family->founders[i].has_run && counters_refresh(family->founders[i].counters) > 0)
                        counters_take(family->founders[i].counters, &work);
        ledger_credit(&family->ledger, &work);
}

void family_settle(struct fd_engine *fd, struct fd_process *process)
{
        struct work work;
        if (process->family->founders && ledger_settle(&process->family->ledger, &work))
                stray_count(fd, process, &work);
}
