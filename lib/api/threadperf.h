/* libthreadperf: perf counters for a stretch of a program's own code. See threadperf(3).
 * SPDX-License-Identifier: MIT
 *
 * A function that fails returns a negative errno and changes no output; threadperf_error() then gives the
 * reason. -EINVAL is wrong usage, -ENODATA a value that was not counted. */
#ifndef THREADPERF_H
#define THREADPERF_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct threadperf;

/* The ids of plain events. Any other column takes the next from THREADPERF_FIRST_FREE_ID, in order. */
enum threadperf_id {
        THREADPERF_TIME = -1,
        THREADPERF_CPU_CLOCK,
        THREADPERF_TASK_CLOCK,
        THREADPERF_CONTEXT_SWITCHES,
        THREADPERF_CPU_MIGRATIONS,
        THREADPERF_PAGE_FAULTS,
        THREADPERF_MINOR_FAULTS,
        THREADPERF_MAJOR_FAULTS,
        THREADPERF_CYCLES,
        THREADPERF_INSTRUCTIONS,
        THREADPERF_CACHE_REFERENCES,
        THREADPERF_CACHE_MISSES,
        THREADPERF_BRANCHES,
        THREADPERF_BRANCH_MISSES,
        THREADPERF_BUS_CYCLES,
        THREADPERF_L1_DCACHE_LOADS,
        THREADPERF_L1_DCACHE_LOAD_MISSES,
        THREADPERF_L1_DCACHE_STORES,
        THREADPERF_L1_DCACHE_STORE_MISSES,
        THREADPERF_L1_DCACHE_PREFETCHES,
        THREADPERF_L1_ICACHE_LOADS,
        THREADPERF_L1_ICACHE_LOAD_MISSES,
        THREADPERF_LLC_LOADS,
        THREADPERF_LLC_LOAD_MISSES,
        THREADPERF_LLC_STORES,
        THREADPERF_LLC_STORE_MISSES,
        THREADPERF_DTLB_LOADS,
        THREADPERF_DTLB_LOAD_MISSES,
        THREADPERF_DTLB_STORES,
        THREADPERF_DTLB_STORE_MISSES,
        THREADPERF_ITLB_LOADS,
        THREADPERF_ITLB_LOAD_MISSES,
        THREADPERF_BRANCH_LOADS,
        THREADPERF_BRANCH_LOAD_MISSES,
        THREADPERF_FIRST_FREE_ID = 100
};

#define THREADPERF_CALLING_THREAD 0
#define THREADPERF_ALL_THREADS (-1)

/* `events` is a list such as "task-clock,misses=cache-misses"; NULL gives the default list. An event that
 * cannot be counted here does not fail this call: asking for its result does. */
int threadperf_new(const char *events, struct threadperf **ret);
/* The same, where start and end count the thread `tid`. */
int threadperf_new_thread(const char *events, pid_t tid, struct threadperf **ret);
/* The same with computed columns: a NULL-terminated array of "TAG=FORMULA" or shipped names, as "ipc". */
int threadperf_new_metrics(const char *events, const char *const *metrics, pid_t tid,
                           struct threadperf **ret);
/* Accepts NULL. No other thread may be using the object. */
void threadperf_free(struct threadperf *tp);

/* Why the calling thread's last call failed, and the remedy. Valid until its next call. */
const char *threadperf_error(void);

/* One window at a time: this part of an object is for one thread at a time. */

int threadperf_start(struct threadperf *tp);
int threadperf_end(struct threadperf *tp);

int threadperf_result_by_id(struct threadperf *tp, int id, uint64_t *value);
int threadperf_result_by_name(struct threadperf *tp, const char *tag, uint64_t *value);
/* Any column, also a rate or a formula, for which the two above give -EDOM. */
int threadperf_double_by_id(struct threadperf *tp, int id, double *value);
int threadperf_double_by_name(struct threadperf *tp, const char *tag, double *value);

/* As snprintf: each returns the length of the whole text, and writes what fits and a NUL. */
int threadperf_head_printf(struct threadperf *tp, char *buffer, size_t size);
int threadperf_head_csv(struct threadperf *tp, char *buffer, size_t size);
int threadperf_result_printf(struct threadperf *tp, char *buffer, size_t size);
int threadperf_result_csv(struct threadperf *tp, char *buffer, size_t size);

/* Regions: any number of threads may use these at once. Each counts the thread that calls it. */

int threadperf_region_begin(struct threadperf *tp, const char *region);
/* `region` must be the innermost one that this thread has begun. */
int threadperf_region_end(struct threadperf *tp, const char *region);

/* Totals over the finished calls in one thread, or THREADPERF_ALL_THREADS. Beside the events there are
 * the tags calls, time, time.p50, time.p90, time.p99 and time.max. */
int threadperf_region_result_by_id(struct threadperf *tp, const char *region, pid_t tid, int id,
                                   uint64_t *value);
int threadperf_region_result_by_name(struct threadperf *tp, const char *region, pid_t tid, const char *tag,
                                     uint64_t *value);
int threadperf_region_double_by_id(struct threadperf *tp, const char *region, pid_t tid, int id,
                                   double *value);
int threadperf_region_double_by_name(struct threadperf *tp, const char *region, pid_t tid, const char *tag,
                                     double *value);

/* The head, and a row for each region and thread; as snprintf. */
int threadperf_regions_printf(struct threadperf *tp, char *buffer, size_t size);
int threadperf_regions_csv(struct threadperf *tp, char *buffer, size_t size);

#ifdef __cplusplus
}
#endif

#endif
