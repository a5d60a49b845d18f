/* A simulation in a fresh state directory, and ways to ask its history. */
#pragma once

#include "tests/support/unit.h"

#include "base/cleanup.h"
#include "daemon/history/record.h"
#include "tests/support/simulation.h"

#define SECOND NSEC_PER_SEC
/* Where each simulation begins: 2026-01-01T00:00:00. */
#define T0 INT64_C(1767225600)

#define history_test(function) cmocka_unit_test_setup_teardown(function, fixture_setup, fixture_teardown)

DEFINE_CLEANUP(struct steps *, steps_free)

/* The state is a simulation that has yet to start. */
int fixture_setup(void **state);
int fixture_teardown(void **state);

/* Of the watch "w", with times after T0. */
int try_walk(struct simulation *simulation, int64_t since, int64_t until, int64_t step, struct steps **ret,
             struct error *error);
struct steps *walk(struct simulation *simulation, int64_t since, int64_t until, int64_t step);

/* NULL if the step has none of that name. */
const struct step_row *pool_in(const struct step *step, const char *pool);
uint64_t first_value(const struct step_row *row);

struct summary {
        uint64_t value, time, threads, lifetime;
        uint32_t status;
};

/* One pool, or with NULL the total, over a range. */
struct summary summarize(struct simulation *simulation, int64_t since, int64_t until, const char *pool);
/* The one number that this SQL gives. */
int64_t ask_database(const struct simulation *simulation, const char *sql);
