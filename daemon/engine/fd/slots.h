/* The open slots, and where the fd engine gets each one's counts. */
#pragma once

#include "daemon/engine/fd/ledger.h"
#include "daemon/engine/fd/procfs.h"

struct fd_slots {
        struct fd_event *events[SLOTS_MAX]; /* NULL where closed or refused */
        uint32_t last_together;
        uint32_t sched_files; /* those that this kernel has */
};

void fd_slots_init(struct fd_slots *slots, int proc);
/* Tries the slots on the calling thread, and refuses those that nothing can count. */
int fd_slots_open(struct fd_slots *slots, struct slot *const *opened, size_t count, struct error *error);
void fd_slots_close(struct fd_slots *slots, uint32_t index);

/* The wanted events that perf should count and `open` lacks. To be `frugal` is to take from /proc what it
 * has, which saves descriptors but loses the last counts of a thread that exits. */
size_t fd_slots_for_perf(const struct fd_slots *slots, const bool wanted[SLOTS_MAX],
                         const struct counters *open, bool frugal, struct fd_event *ret[SLOTS_MAX]);
/* The files that give the wanted slots which `open` lacks. */
uint32_t fd_slots_sched_files(const struct fd_slots *slots, const bool wanted[SLOTS_MAX],
                              const struct counters *open);

/* Whether any of those is made of switches or migrations. */
bool fd_slots_need_switches(const struct fd_slots *slots, const bool wanted[SLOTS_MAX],
                            const struct counters *open);

/* Which fields of a struct sched_stat are known. */
enum {
        KNOWN_SWITCHES = 1, /* the sum of both kinds */
        KNOWN_SWITCH_KINDS = 2,
        KNOWN_MIGRATIONS = 4,
        KNOWN_WAIT = 8,
        KNOWN_FROM_JOURNAL = KNOWN_SWITCHES | KNOWN_SWITCH_KINDS | KNOWN_MIGRATIONS,
};

uint32_t known_from_files(uint32_t files);
/* Fills in the slots that `open` lacks: from the work's time, from `sched`, or else as not counted. */
void fd_slots_complete(const struct fd_slots *slots, const struct counters *open,
                       const struct sched_stat *sched, uint32_t known, struct work *work);
/* Starts a ledger over inherited counters, and over a journal of switches if there is one. */
void fd_slots_open_accounts(const struct fd_slots *slots, const struct counters *inherited, bool journal,
                            struct ledger *ledger);
