/* What the parts of the fd engine share. docs/fd-engine.md says how they work together. */
#pragma once

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/engine/fd/journal.h"
#include "daemon/engine/fd/ring.h"
#include "daemon/engine/fd/slots.h"

struct fd_engine {
        struct engine engine;
        struct tracker *tracker;
        int proc;
        int taps_fd; /* an epoll set within wake_fd, so that all taps can be muted at once */
        bool counts_everyone;

        struct fd_slots slots;
        struct budget budget;
        size_t n_taps, taps_limit;
        struct fd_process *processes;
        struct command *commands; /* newest first */

        /* The present poll. */
        uint64_t time; /* the latest given to the tracker */
        bool first;    /* threads are found, not born */
        bool thorough; /* looks at every thread */
        bool births;   /* some thread on the machine may be new */
        bool over_budget;
        bool poll_again;    /* soon: something was caught half done */
        size_t n_busy;      /* processes that ran */
        size_t audit_share; /* how many threads of each to look at on no suspicion */

        uint64_t census, listed_at;
        uint32_t listings_due;
        size_t audit_cursor;
        bool stale; /* what is wanted has changed since attach_everything() */
        bool just_started;

        /* What polling costs, and how much may be spent on polling early. */
        uint64_t last_cost, polled_at;
        int64_t allowance;
        bool taps_muted;
};

struct fd_process {
        int32_t pid;
        uint64_t start_time;
        uint64_t cpu_time;
        char name[NAME_SIZE];
        struct span *stray; /* its unattributed span; NULL if we may not count the process */

        struct fd_thread *threads;
        size_t n_counted, n_starved;
        struct family *family;
        struct command *command; /* the innermost that it belongs to */

        bool touched; /* this poll has more to do for it */
        bool gone;
        bool kernel;
        bool frugal; /* see fd_slots_for_perf() */
        bool must_list;
        bool ran_untapped;     /* since the last poll, so births and renames may have gone unrecorded */
        bool births_unchecked; /* it ran untapped in the last poll, perhaps after the census */
        uint32_t listed_threads;
        uint64_t listed_at;
        uint32_t unsettled;      /* polls for which unassigned work may still turn up */
        char creator[NAME_SIZE]; /* the name that its newest thread was born with */
        size_t audit_cursor;
        UT_hash_handle hh;
};

struct fd_thread {
        /* Every poll reads these. */
        UT_hash_handle hh;
        struct counters *counters;
        struct ring tap; /* its births, renames and exit; optional */
        uint32_t runs;   /* the tap's, at the last read */
        bool hot;        /* it may be on a CPU */
        bool due;        /* for a look in /proc */
        bool denied;     /* it has passed out of our reach since it was found */
        bool starved;    /* it is wanted, but has too few counters */

        int32_t tid;
        struct fd_process *process;
        struct span *span;
        struct span *stray;      /* for watches of its id; NULL until it has unattributed work */
        struct thread_stat stat; /* as last seen */
        uint64_t found_at;
        bool name_settled; /* it is not just passing through its creator's name */
        struct founder *founder;

        /* What taps have said since the last look. */
        bool renamed, execed, exited, tap_overflowed;
        char latest_name[NAME_SIZE];

        uint32_t sched_files;
        struct sched_stat sched; /* from those files, at the last take */
        uint32_t sched_runs;     /* the tap's, at that time */
        struct sched_stat journaled;
};

/* A thread as /proc shows it. */
struct sighting {
        int result; /* 0, -ESRCH, or an error that leaves us no wiser */
        struct thread_stat stat;
        struct identity identity; /* without the process; cgroup is NULL if the thread is exiting */
        char text[CGROUP_FILE_SIZE];
};

enum fate {
        FATE_LIVES,
        FATE_EXITED,   /* and /proc still shows its last name */
        FATE_VANISHED, /* its id is free, or another thread's */
        FATE_CUT_OFF,  /* it lives, but the kernel took its counters away */
};

/* thread.c: who a thread is */
void sight(const struct fd_engine *fd, int32_t pid, int32_t tid, struct sighting *ret);
struct fd_thread *thread_find(const struct fd_process *process, int32_t tid);
int thread_add(struct fd_engine *fd, struct fd_process *process, int32_t tid, struct sighting *sighting);
void thread_end(struct fd_engine *fd, struct fd_thread *thread);
/* Hands over the work that was last read, and follows a change or an exit. */
void thread_look(struct fd_engine *fd, struct fd_thread *thread, const struct sighting *sighting);
void thread_read_tap(struct fd_thread *thread);
/* Replaces `*span` by one of that identity. */
void span_change(struct fd_engine *fd, struct span **span, const struct identity *identity, bool exec,
                 uint64_t cpu_time);

/* meter.c: what a thread did */
/* Opens and closes counters to match what is wanted. */
void meter_attach(struct fd_engine *fd, struct fd_thread *thread);
void meter_attach_all(struct fd_engine *fd, struct fd_process *process);
/* Gives a thread that has run a tap, if it has none and there is one to spare. */
void meter_tap_late(struct fd_engine *fd, struct fd_thread *thread);
void meter_detach(struct fd_engine *fd, struct fd_thread *thread);
/* Reads the counters if the thread may have run; if it did, it is due. */
void meter_refresh(struct fd_thread *thread);
/* Gives what was read to the thread's span. If `other` is not NULL, the thread may have had that identity
 * for some of the work, which then is unattributed. */
void meter_deliver(struct fd_engine *fd, struct fd_thread *thread, const struct identity *other,
                   enum fate fate);
void count_work(struct fd_engine *fd, struct span *span, const struct work *work);
/* The span may have worked, uncounted: it must not read 0. */
void count_unseen(struct fd_engine *fd, struct span *span);

/* process.c */
struct fd_process *process_find(const struct fd_engine *fd, int32_t pid);
/* -EAGAIN if it is too early to say which lineage the process belongs to. */
int process_add(struct fd_engine *fd, int32_t pid);
void process_set_name(struct fd_process *process, const char *name);
/* After the ledgers have paid out: follows the leader's identity, or frees a process that is gone. */
void process_finish(struct fd_engine *fd, struct fd_process *process);
void process_free(struct fd_engine *fd, struct fd_process *process);
void process_list_threads(struct fd_engine *fd, struct fd_process *process);
/* Notes that there may be work that no thread was given. */
void process_unsettle(struct fd_process *process);

/* visit.c */
/* With `audit`, also checks on a process that has not run. */
void process_poll(struct fd_engine *fd, struct fd_process *process, bool audit);

/* stray.c */
/* Counts unassigned work that was done since the last stray_follow(). */
void stray_count(struct fd_engine *fd, struct fd_process *process, const struct work *work);
/* A watch of whole processes gets that work from a ledger, and one of this thread's id from here. */
void stray_count_for_thread(struct fd_engine *fd, struct fd_thread *thread, const struct identity *other,
                            const struct work *work);
void stray_end(struct fd_engine *fd, struct span *stray);
void stray_follow(struct fd_engine *fd, struct fd_process *process);
/* A second span, with no process name. The caller releases it. */
struct span *stray_new_nameless(struct fd_engine *fd, struct fd_process *process);

/* family.c: the total of a whole process */
struct family {
        bool slots[SLOTS_MAX];
        struct ledger ledger;
        struct founder *founders; /* NULL if they could not be had */
        size_t n_founders;
        /* Threads born while the counters were being opened may or may not have inherited them. */
        struct ids doubtful;
        uint64_t opened_at;
        uint32_t attempts;
        bool cut_off; /* some of its counters may have ended */
};

/* A thread that lived when the family was opened. Its counters go on after its exit. */
struct founder {
        struct counters *counters;
        bool has_run; /* if not, it has started no thread either */
};

/* Opens, reopens or closes the family to match what is wanted. */
void family_attach(struct fd_engine *fd, struct fd_process *process);
void family_free(struct fd_process *process);
void family_read(struct fd_engine *fd, struct family *family);
void family_settle(struct fd_engine *fd, struct fd_process *process);

/* command.c: the total of a command and its descendants */
struct command {
        struct command *next;
        struct command *outer;   /* the command that ran this one */
        struct fd_process *root; /* NULL once it is gone */
        struct span *stray;      /* for work that any descendant may have done; NULL before the exec */
        bool armed;              /* waits for the exec */
        uint64_t exec_time;      /* 0 until the root's tap has shown it */
        char exec_name[NAME_SIZE];

        bool slots[SLOTS_MAX];
        struct counters *counters;
        struct journal *journal; /* may be NULL */
        bool has_switches;
        struct sched_stat unclaimed;
        struct ledger ledger;
};

/* Arms a process that is about to exec into a lineage. Does nothing for any other. */
void command_arm(struct fd_engine *fd, struct fd_process *process);
void command_read(struct fd_engine *fd, struct command *command);
void command_drain(struct fd_engine *fd, struct command *command);
void command_settle(struct fd_engine *fd, struct command *command);
bool command_is_wanted(struct fd_engine *fd, const struct command *command);
void command_free(struct fd_engine *fd, struct command *command);
/* A living process of the command that `pid` descends from, or NULL. */
struct fd_process *command_find_relative(const struct fd_engine *fd, int32_t pid);

static inline bool process_is_armed(const struct fd_process *process)
{
        return process->command && process->command->armed;
}

/* poll.c */
void poll_everything(struct fd_engine *fd);
/* Brings all counters in line with what is wanted. */
void attach_everything(struct fd_engine *fd);
