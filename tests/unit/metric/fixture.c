#include "tests/unit/metric/fixture.h"

#include <math.h>

#include "base/cleanup.h"

static struct plan *current;
static struct tally *tallies[16];
static size_t n_tallies;
static struct buffer text;

const struct topology *fixture_topology(void)
{
        static struct topology_node nodes[] = {
                { 0, { { 0x03 } } },
                { 1, { { 0 } } },
                { 2, { { 0x24 } } },
        };
        static const struct topology topology = { { { 0x27 } }, ELEMENTSOF(nodes), nodes };
        return &topology;
}

static void split(const char *joined, struct strings *ret)
{
        _cleanup_free_ char *copy = joined ? strdup(joined) : NULL;

        for (char *rest = copy; rest;)
                assert_int_equal(strings_add(ret, strsep(&rest, "|")), 0);
}

int plan_try(struct recipe recipe, struct plan **ret, struct error *error)
{
        _cleanup_(strings_done) struct strings events = { 0 }, metrics = { 0 }, known = { 0 };

        split(recipe.events, &events);
        split(recipe.metrics, &metrics);
        split(recipe.known, &known);
        const struct plan_spec spec = {
                .events = &events,
                .metrics = &metrics,
                .known_metrics = recipe.known ? &known : NULL,
                .topology = recipe.plain_engine ? NULL : fixture_topology(),
                .hardware_defaults = recipe.hardware_defaults,
                .user_only = recipe.user_only,
                .no_latency = recipe.plain_engine,
        };
        return plan_new(&spec, ret, error);
}

static void release_plan(void)
{
        while (n_tallies > 0)
                tally_free(tallies[--n_tallies]);
        plan_free(TAKE_PTR(current));
}

int fixture_teardown(_unused_ void **state)
{
        release_plan();
        buffer_done(&text);
        return 0;
}

struct plan *plan_of(struct recipe recipe)
{
        struct error error;

        release_plan();
        if (plan_try(recipe, &current, &error) < 0)
                fail_msg("%s", error_text(&error));
        return current;
}

struct tally *tally_of(const struct plan *plan)
{
        assert_true(n_tallies < ELEMENTSOF(tallies));
        return tallies[n_tallies++] = tally_new(plan);
}

const char *error_text(const struct error *error)
{
        buffer_clear(&text);
        buffer_printf(&text, "%s; %s", error->message, error->remedy);
        return buffer_text(&text);
}

const char *refusal_of(struct recipe recipe)
{
        struct plan *plan = NULL;
        struct error error;

        assert_int_equal(plan_try(recipe, &plan, &error), -EINVAL);
        assert_null(plan);
        return error_text(&error);
}

const char *columns_of(const struct plan *plan)
{
        buffer_clear(&text);
        for (size_t i = 0; i + 1 < plan_column_count(plan); i++) {
                const struct column *column = &plan_column(plan, i)->column;
                buffer_printf(&text, "%s%s#%d", i > 0 ? " " : "", column->name, column->id);
        }
        return buffer_text(&text);
}

const char *sources_of(const struct plan *plan)
{
        buffer_clear(&text);
        for (size_t i = 0; i < plan_source_count(plan); i++) {
                const struct source *source = plan_source(plan, i);

                buffer_printf(&text, "%s%s", i > 0 ? " " : "", source->event);
                if (source->cpus) {
                        buffer_putc(&text, '[');
                        for (uint32_t cpu = 0; cpu < 10; cpu++)
                                if (cpus_has(source->cpus, cpu))
                                        buffer_printf(&text, "%u", cpu);
                        buffer_putc(&text, ']');
                }
                if (source->group > 0)
                        buffer_printf(&text, "{%u}", source->group);
                if (source->latency)
                        buffer_putc(&text, '~');
        }
        return buffer_text(&text);
}

void feed(struct tally *tally, const char *event, uint64_t value)
{
        size_t source = 0;

        while (!streq(plan_source(tally_plan(tally), source)->event, event))
                assert_true(++source < plan_source_count(tally_plan(tally)));
        assert_int_equal(tally_add(tally, source, &(struct reading){ value, 1000, 1000 }), 0);
}

double value_of(const struct tally *tally, const struct extent *extent, const char *query)
{
        struct error error;
        struct cell cell = { 0 };

        int r = query_tally(tally, extent, query, &cell, &error);
        if (r == -ENODATA)
                return NAN;
        if (r < 0)
                fail_msg("%s", error_text(&error));
        return cell.kind == CELL_COUNT ? (double) cell.count : cell.real;
}

uint64_t random_below(uint64_t limit)
{
        static unsigned short state[3] = { 2027, 1, 2 };
        uint64_t high = (uint32_t) jrand48(state);

        return (high << 32 | (uint32_t) jrand48(state)) % limit;
}
