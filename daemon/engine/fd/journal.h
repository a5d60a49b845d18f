/* The births, exits and switches of a command and all its descendants, from its exec on.
 *
 * An ordinary user's context-switches counter reads 0, and /proc forgets a thread when it exits.
 * perf's side-band records need no privilege and leave no thread out. */
#pragma once

#include "daemon/engine/fd/procfs.h"

struct journal;

/* Where to add the switches and migrations of this thread. NULL drops them. */
typedef struct sched_stat *journal_sink(void *context, int32_t pid, int32_t tid);

int journal_new(int32_t pid, bool switches, int epoll_fd, struct journal **ret);
void journal_free(struct journal *journal);

/* Takes in all that happened until now. Returns how often records were lost. */
uint64_t journal_drain(struct journal *journal, journal_sink *sink, void *context);

/* Whether this living thread descends from the command. */
bool journal_has(const struct journal *journal, int32_t tid);
/* Whether the command has ever started another process. */
bool journal_has_forked(const struct journal *journal);
