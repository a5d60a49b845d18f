#include "tests/support/unit.h"

#include "counter/catalog.h"
#include "counter/machine.h"
#include "sheet/render.h"

static struct buffer text;
static struct error error;

static int list(const char *pattern, const struct option_support *support)
{
        struct sheet *sheet;

        buffer_clear(&text);
        int r = catalog_build(pattern, support, &sheet, &error);
        if (r < 0)
                return r;
        r = sheet_render_csv(sheet, &(struct sheet_style){ .format = FORMAT_CSV }, SHEET_WHOLE, &text);
        sheet_free(sheet);
        return r;
}

static void it_lists_ids_units_and_what_can_be_counted(_unused_ void **state)
{
        assert_int_equal(list(NULL, &(struct option_support){}), 0);
        assert_contains(text.data, "event,id,unit,kind,countable,options,reason\r\n");
        assert_contains(text.data, "\ntask-clock,1,nanoseconds,software,");
        assert_contains(text.data, "\nbranch-load-misses,32,count,cache,");
        assert_contains(text.data, "\nrunqueue-wait,,nanoseconds,scheduler,");
        assert_contains(text.data, machine_has_pmu() && machine_counts_kernel()
                                           ? "\ncycles,7,count,hardware,yes,"
                                           : "\ncycles,7,count,hardware,no,");
        assert_null(strstr(text.data, "latency"));
}

static void a_glob_selects(_unused_ void **state)
{
        assert_int_equal(list("llc-*", &(struct option_support){}), 0);
        assert_contains(text.data, "\nLLC-loads,21,");
        assert_null(strstr(text.data, "task-clock,"));
        assert_int_equal(list("no-such-*", &(struct option_support){}), -EINVAL);
        assert_int_equal(list("tsak-clock", &(struct option_support){}), -EINVAL);
        assert_contains(error.remedy, "'task-clock'");
}

static void a_name_gets_its_options_and_their_values(_unused_ void **state)
{
        struct topology topology = {};

        assert_int_equal(cpus_parse("0-3,8", &topology.cpus), 0);
        assert_int_equal(list("off-cpu", &(struct option_support){ &topology, true }), 0);
        assert_contains(text.data, ",latency,");
        assert_int_equal(list("cs", &(struct option_support){ &topology, true }), 0);
        assert_contains(text.data, "\ncs,2,count,software,");
        assert_contains(text.data, ",u32,\"0-3, 8, each\",count,");
        assert_null(strstr(text.data, "latency"));
}

static void the_nodes_hold_cpus_of_the_machine(_unused_ void **state)
{
        struct topology topology;
        uint32_t in_nodes = 0;

        assert_int_equal(machine_topology(&topology, &error), 0);
        for (size_t i = 0; i < topology.n_nodes; i++)
                in_nodes += cpus_count(&topology.nodes[i].cpus);
        assert_in_range(in_nodes, 1, cpus_count(&topology.cpus));
        topology_done(&topology);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(it_lists_ids_units_and_what_can_be_counted),
                cmocka_unit_test(a_glob_selects),
                cmocka_unit_test(a_name_gets_its_options_and_their_values),
                cmocka_unit_test(the_nodes_hold_cpus_of_the_machine),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
