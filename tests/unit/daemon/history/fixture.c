#include "tests/unit/daemon/history/fixture.h"

#include <ftw.h>
#include <sqlite3.h>
#include <stdio.h>

struct fixture {
        struct simulation simulation;
        char directory[sizeof("/tmp/threadperf-history.XXXXXX")];
};

int fixture_setup(void **state)
{
        struct fixture *fixture = *state = malloc(sizeof(*fixture));
        if (!fixture)
                return -1;

        *fixture = (struct fixture){
                .simulation = { .directory = fixture->directory,
                                .boot = "first",
                                .config = HISTORY_DEFAULTS,
                                .monotonic = 1000 * SECOND,
                                .wall = T0 * SECOND },
                .directory = "/tmp/threadperf-history.XXXXXX",
        };
        return mkdtemp(fixture->directory) ? 0 : -1;
}

static int remove_one(const char *path, _unused_ const struct stat *status, _unused_ int kind,
                      _unused_ struct FTW *at)
{
        return remove(path);
}

int fixture_teardown(void **state)
{
        _cleanup_free_ struct fixture *fixture = *state;

        if (fixture->simulation.history)
                simulation_stop(&fixture->simulation);
        return nftw(fixture->directory, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

int try_walk(struct simulation *simulation, int64_t since, int64_t until, int64_t step, struct steps **ret,
             struct error *error)
{
        _cleanup_(strings_done) struct strings notes = { 0 };
        const struct steps_query query = { { T0 + since, T0 + until }, step, true };

        simulation_pass(simulation, 0);
        struct recall *recall = simulation_recall(simulation, "w");
        int r = steps_new(simulation->history, "w", &query, ret, &notes, error);
        recall_free(recall);
        return r;
}

struct steps *walk(struct simulation *simulation, int64_t since, int64_t until, int64_t step)
{
        struct steps *steps = NULL;
        struct error error;

        if (try_walk(simulation, since, until, step, &steps, &error) < 0)
                fail_msg("%s", error.message);
        return steps;
}

const struct step_row *pool_in(const struct step *step, const char *pool)
{
        for (size_t i = 0; i < step->n_pools; i++)
                if (streq(step->pools[i].pool, pool))
                        return &step->pools[i];
        return NULL;
}

uint64_t first_value(const struct step_row *row)
{
        return (uint64_t) tally_sum(row->tally, 0).value;
}

struct summary summarize(struct simulation *simulation, int64_t since, int64_t until, const char *pool)
{
        _cleanup_(steps_freep) struct steps *steps = walk(simulation, since, until, STEP_WHOLE);
        const struct step *step = simulation_next_step(simulation, steps);
        if (!step)
                abort();

        const struct step_row *row = pool ? pool_in(step, pool) : &step->total;

        if (!row || !row->tally)
                return (struct summary){ .status = step->status };
        return (struct summary){ first_value(row), row->extent.time, row->extent.threads,
                                 (uint64_t) row->extent.lifetime, step->status };
}

int64_t ask_database(const struct simulation *simulation, const char *sql)
{
        char path[PATH_MAX];
        sqlite3 *connection;
        sqlite3_stmt *statement;

        (void) snprintf(path, sizeof(path), "%s/" HISTORY_FILE, simulation->directory);
        assert_int_equal(sqlite3_open(path, &connection), SQLITE_OK);
        assert_int_equal(sqlite3_prepare_v2(connection, sql, -1, &statement, NULL), SQLITE_OK);
        assert_int_equal(sqlite3_step(statement), SQLITE_ROW);

        int64_t number = sqlite3_column_int64(statement, 0);
        sqlite3_finalize(statement);
        sqlite3_close(connection);
        return number;
}
