/* A thread that runs one workload when it is told to, and lives on until it is freed. */
#pragma once

#include "base/cleanup.h"
#include "client/validate/workloads.h"

/* What is known of a round without any perf counter. */
enum round_fact {
        ROUND_EXPECTED,
        ROUND_ELAPSED,
        ROUND_OWN_TIME,
        ROUND_OWN_WAIT,
        ROUND_OWN_SWITCHES,
        ROUND_FACTS,
};

/* As a validator's expressions name them. ROUND_FACTS for any other name. */
enum round_fact round_fact_find(const char *name);

struct worker;

/* Returns once the workload is prepared. With an amount of 0, it neither prepares nor works. */
int worker_new(const struct workload *workload, uint64_t amount, struct stage *stage, struct worker **ret,
               struct error *error);
void worker_free(struct worker *worker);
DEFINE_CLEANUP(struct worker *, worker_free)

pid_t worker_tid(const struct worker *worker);
/* Returns when the work is done. */
int worker_run(struct worker *worker, double facts[ROUND_FACTS], struct error *error);
