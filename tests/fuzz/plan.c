/* An event list, then a query, then a metric to a line. A line "+NAME=FORMULA" is a metric from the config.
 */
#include "tests/fuzz/fuzz.h"

#include "metric/tally.h"
#include "tests/support/query.h"

static void evaluate(const struct plan *plan, const char *query)
{
        const struct extent extent = { .time = 1000, .threads = 2, .lifetime = 1500 };
        _cleanup_free_ struct cell *cells = calloc(plan_column_count(plan), sizeof(*cells));
        struct tally *tally = tally_new(plan);
        struct error error = { 0 };

        assert(cells && tally);
        for (size_t i = 0; i < plan_source_count(plan); i++) {
                /* Zero, huge and multiplexed readings. */
                const struct reading reading = { UINT64_MAX / 2 * (i % 3), 100, i % 2 ? 100 : 10 };
                int r = tally_add(tally, i, &reading);
                assert(r >= 0);
        }
        tally_close_step(tally);
        tally_fill(tally, &extent, cells);
        fuzz_accepted(query_tally(tally, &extent, query, cells, &error), &error);
        tally_free(tally);

        /* Every column can be asked for by its tag. */
        for (size_t i = 0; i < plan_column_count(plan); i++) {
                const struct column *column = &plan_column(plan, i)->column;
                struct measure found;
                int r = plan_query(plan, column->name, &found, &error);
                assert(r >= 0 && found.column.id == column->id);
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
        static struct topology_node nodes[] = { { 0, { { 0x3 } } }, { 2, { { 0x30 } } } };
        static const struct topology topology = { { { 0x33 } }, ELEMENTSOF(nodes), nodes };
        _cleanup_(strings_done) struct strings events = { 0 }, metrics = { 0 }, known = { 0 };
        _cleanup_free_ char *text = fuzz_text(data, size);
        char *rest = text;

        const char *list = strsep(&rest, "\n"), *query = strsep(&rest, "\n");
        int r = *list ? strings_add(&events, list) : 0;
        for (const char *line; r == 0 && (line = strsep(&rest, "\n"));)
                r = *line == '+' ? strings_add(&known, line + 1) : strings_add(&metrics, line);
        assert(r == 0);

        const struct plan_spec spec = { .events = &events,
                                        .metrics = &metrics,
                                        .known_metrics = &known,
                                        .topology = &topology,
                                        .hardware_defaults = size & 1,
                                        .user_only = size & 2 };
        struct error error = { 0 };
        struct plan *plan;
        if (fuzz_accepted(plan_new(&spec, &plan, &error), &error)) {
                evaluate(plan, query ?: "-1");
                plan_free(plan);
        }
        return 0;
}
