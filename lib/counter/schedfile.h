/* A thread's scheduler counts, as its files in /proc give them to anyone. */
#pragma once

#include "metric/plan.h"

enum {
        SCHED_FILE_SIZE = 16384
};

struct sched_stat {
        uint64_t voluntary, involuntary, migrations, waited;
};

/* For switches of any kind, migrations and runqueue-wait. */
uint64_t sched_stat_value(const struct sched_stat *stat, enum builtin builtin);

/* Kernels differ in which of these they have. */
enum sched_file {
        SCHED_FILE_SCHED = 1,     /* switches and migrations */
        SCHED_FILE_STATUS = 2,    /* switches */
        SCHED_FILE_SCHEDSTAT = 4, /* time on the run queue */
};

const char *sched_file_name(enum sched_file file);
/* Fills the fields that the file gives. -ENODATA if the kernel leaves one out. */
int sched_file_parse(enum sched_file file, const char *text, struct sched_stat *stat);
/* Before Linux 5.14, schedstat may be there but switched off. Ask of a thread that has run. */
bool sched_file_is_off(const char *schedstat);

/* False if /proc shows another pid namespace than ours. */
bool proc_is_ours(void);
