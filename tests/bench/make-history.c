/* make-history DIRECTORY HOURS BUSY IDLE: the history of a watch "w" with that many pools, up to a whole
 * minute before now, and prints when it ends. Before the last two days it has one second of each minute,
 * which rolls up into as many minutes in far less time. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "daemon/history/record.h"
#include "tests/support/simulation.h"

static uint64_t number(const char *text)
{
        struct error error;
        uint64_t value = 0;

        if (parse_unsigned(text, 100000, &value, &error) < 0)
                errx(EXIT_USAGE, "%s", error.message);
        return value;
}

/* A server's pool: part of a CPU, a few hundred switches. */
static void work(struct simulation *simulation, struct span *span, unsigned *seed)
{
        uint64_t ran = (uint64_t) rand_r(seed) % (500 * NSEC_PER_MSEC);
        const struct reading readings[] = {
                { ran, ran, ran },
                { (uint64_t) rand_r(seed) % 100, ran, ran },
                { (uint64_t) rand_r(seed) % 1000, ran, ran },
                { (uint64_t) rand_r(seed) % 10, ran, ran },
        };
        simulation_count(simulation, span, &(struct sample){ .readings = readings, .cpu = -1 });
}

int main(int argc, char **argv)
{
        if (argc != 5)
                errx(EXIT_USAGE, "usage: make-history DIRECTORY HOURS BUSY IDLE");

        uint64_t busy = number(argv[3]), pools = busy + number(argv[4]);
        uint64_t end = clock_ns(CLOCK_REALTIME) / NSEC_PER_SEC / MINUTE * MINUTE;
        struct simulation simulation = {
                .directory = argv[1],
                .boot = "",
                .config = HISTORY_DEFAULTS,
                .monotonic = NSEC_PER_SEC,
                .wall = (end - number(argv[2]) * HOUR) * NSEC_PER_SEC,
        };
        _cleanup_free_ struct span **spans = calloc(pools + 1, sizeof(struct span *));
        unsigned seed = 1;
        if (!spans)
                err(EXIT_FAILURE, NULL);

        simulation_start(&simulation);
        for (size_t i = 0; i < pools; i++) {
                char name[NAME_SIZE];
                (void) snprintf(name, sizeof(name), "pool%ux-1", (uint16_t) i);
                spans[i] = simulation_spawn(&simulation, "server", name);
        }
        simulation_watch(&simulation, "w", "task-clock,page-faults,context-switches,cpu-migrations");
        for (uint64_t now; (now = simulation.wall / NSEC_PER_SEC) < end;) {
                for (size_t i = 0; i < busy; i++)
                        work(&simulation, spans[i], &seed);
                if (end - now > UINT64_C(48) * HOUR)
                        simulation.wall += (MINUTE - 1) * NSEC_PER_SEC;
                simulation.disk_stalls = now % (HOUR / 4) != 0;
                simulation_pass(&simulation, NSEC_PER_SEC);
        }
        roster_dismiss(&simulation.roster, simulation.watch);
        history_watch_changed(simulation.history, simulation.watch);
        simulation_stop(&simulation);
        printf("%" PRIu64 "\n", end);
        return EXIT_SUCCESS;
}
