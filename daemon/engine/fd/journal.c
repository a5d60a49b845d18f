#include "daemon/engine/fd/journal.h"

#include <errno.h>
#include <uthash.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/cpus.h"
#include "daemon/engine/fd/ring.h"

/* An ordinary user may lock 512 KiB for each CPU, and usually 8 MiB more. */
enum {
        PAGES_WITHOUT_SWITCHES = 16,
        PAGES_PER_CPU = 128,
        PAGES_IN_ALL = 1024,
};

struct cpu_log {
        struct ring ring;
        int32_t cpu;
        bool holding; /* `next` is out of the ring but not yet applied */
        struct record next;
};

struct descendant {
        int32_t tid;
        int32_t cpu; /* where it last ran; -1 before that */
        UT_hash_handle hh;
};

struct journal {
        struct descendant *descendants;
        bool forked;
        uint64_t lost;
        size_t n_logs;
        struct cpu_log logs[];
};

static void close_logs(struct journal *journal)
{
        for (size_t i = 0; i < journal->n_logs; i++)
                ring_close(&journal->logs[i].ring);
        journal->n_logs = 0;
}

static int open_logs(struct journal *journal, const struct cpus *cpus, struct ring_spec *spec)
{
        for (spec->cpu = 0; spec->cpu < CPUS_MAX; spec->cpu++) {
                if (!cpus_has(cpus, (uint32_t) spec->cpu))
                        continue;

                struct cpu_log *log = &journal->logs[journal->n_logs++];
                log->cpu = spec->cpu;
                int r = ring_open(&log->ring, spec);
                if (r < 0) {
                        close_logs(journal);
                        return r;
                }
        }
        return 0;
}

int journal_new(int32_t pid, bool switches, int epoll_fd, struct journal **ret)
{
        struct cpus cpus;
        int r = cpus_read("/sys/devices/system/cpu/present", &cpus);
        if (r < 0)
                return r;

        size_t n_cpus = cpus_count(&cpus);
        _cleanup_free_ struct journal *journal =
                calloc(1, sizeof(*journal) + n_cpus * sizeof(struct cpu_log));
        if (!journal)
                return -ENOMEM;

        struct ring_spec spec = {
                .tid = pid,
                .switches = switches,
                .descendants = true,
                .pages = switches ? PAGES_IN_ALL : PAGES_WITHOUT_SWITCHES,
                .epoll_fd = epoll_fd,
        };
        while (spec.pages > PAGES_PER_CPU && spec.pages * n_cpus > PAGES_IN_ALL)
                spec.pages /= 2;
        /* The user's other programs draw on the same allowance of locked memory. */
        while ((r = open_logs(journal, &cpus, &spec)) == -EPERM && spec.pages > 1)
                spec.pages /= 2;
        if (r < 0)
                return r;

        *ret = TAKE_PTR(journal);
        return 0;
}

void journal_free(struct journal *journal)
{
        if (!journal)
                return;

        struct descendant *descendant = journal->descendants;
        HASH_CLEAR(hh, journal->descendants);
        while (descendant)
                free(TAKE(descendant, descendant->hh.next));
        close_logs(journal);
        free(journal);
}

static struct descendant *find(const struct journal *journal, int32_t tid)
{
        struct descendant *descendant;
        HASH_FIND_INT(journal->descendants, &tid, descendant);
        return descendant;
}

static struct descendant *find_or_add(struct journal *journal, int32_t tid)
{
        struct descendant *descendant = find(journal, tid);
        if (descendant)
                return descendant;

        descendant = malloc(sizeof(*descendant));
        if (descendant) {
                *descendant = (struct descendant){ .tid = tid, .cpu = -1 };
                HASH_ADD_INT(journal->descendants, tid, descendant);
                if (descendant->hh.tbl)
                        return descendant;
        }
        free(descendant);
        journal->lost++;
        return NULL;
}

static void apply_switch(struct journal *journal, const struct cpu_log *log, journal_sink *sink,
                         void *context)
{
        const struct record *record = &log->next;
        struct descendant *descendant = find_or_add(journal, record->tid);
        if (!descendant)
                return;

        bool migrated = descendant->cpu >= 0 && descendant->cpu != log->cpu;
        bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
        bool preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        descendant->cpu = log->cpu;

        struct sched_stat *stat = out || migrated ? sink(context, record->pid, record->tid) : NULL;
        if (!stat)
                return;
        stat->migrations += migrated;
        stat->voluntary += out && !preempted;
        stat->involuntary += out && preempted;
}

static void apply(struct journal *journal, const struct cpu_log *log, journal_sink *sink, void *context)
{
        const struct record *record = &log->next;
        struct descendant *descendant;

        switch (record->type) {
        case PERF_RECORD_SWITCH:
                apply_switch(journal, log, sink, context);
                break;
        case PERF_RECORD_FORK:
                journal->forked |= record->pid == record->tid;
                find_or_add(journal, record->tid);
                break;
        case PERF_RECORD_EXIT:
                descendant = find(journal, record->tid);
                if (descendant)
                        HASH_DEL(journal->descendants, descendant);
                free(descendant);
                break;
        case PERF_RECORD_LOST:
                journal->lost++;
                journal->forked = true;
                break;
        default:
                break;
        }
}

/* Loads the log's next record, and says whether it is old enough. */
static bool is_due(struct cpu_log *log, uint64_t until)
{
        if (!log->holding)
                log->holding = ring_next(&log->ring, &log->next);
        return log->holding && log->next.time <= until;
}

/* Migrations show only when the CPUs' records are merged by time. Records newer than the start of the
 * merge wait, because an older one of the same thread may have reached a ring that was passed over. */
uint64_t journal_drain(struct journal *journal, journal_sink *sink, void *context)
{
        uint64_t until = clock_ns(CLOCK_MONOTONIC);
        uint16_t due[CPUS_MAX];
        size_t n_due = 0;

        for (size_t i = 0; i < journal->n_logs; i++) {
                /* The kernel reports a loss only with the next record, and there may be none. */
                journal->lost += ring_is_full(&journal->logs[i].ring);
                if (is_due(&journal->logs[i], until))
                        due[n_due++] = (uint16_t) i;
        }
        while (n_due > 0) {
                size_t oldest = 0;
                for (size_t i = 1; i < n_due; i++)
                        if (journal->logs[due[i]].next.time < journal->logs[due[oldest]].next.time)
                                oldest = i;

                struct cpu_log *log = &journal->logs[due[oldest]];
                apply(journal, log, sink, context);
                log->holding = false;
                if (!is_due(log, until))
                        due[oldest] = due[--n_due];
        }
        return TAKE(journal->lost, 0);
}

bool journal_has(const struct journal *journal, int32_t tid)
{
        return find(journal, tid);
}

bool journal_has_forked(const struct journal *journal)
{
        return journal->forked;
}
