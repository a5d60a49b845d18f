/* Event lists, ids and options. */
#include <linux/perf_event.h>

#include "base/cleanup.h"
#include "metric/known.h"
#include "tests/unit/metric/fixture.h"

#define assert_columns(list, expected) assert_string_equal(columns_of(PLAN(.events = (list))), expected)
#define assert_sources(list, expected) assert_string_equal(sources_of(PLAN(.events = (list))), expected)

static void defaults(_unused_ void **state)
{
        const struct plan *plan = PLAN(0);
        assert_string_equal(columns_of(plan),
                            "task-clock#1 page-faults#4 context-switches#2 cpu-migrations#3");
        assert_string_equal(plan_column(plan, 4)->column.name, "time");
        assert_int_equal(plan_column(plan, 4)->column.id, -1);
        assert_int_equal(plan_column(plan, 4)->column.kind, COLUMN_TIME);

        assert_contains(columns_of(PLAN(.hardware_defaults = true)), "#3 cycles#7 instructions#8");
        assert_string_equal(columns_of(PLAN(.hardware_defaults = true, .user_only = true)),
                            "task-clock#1 page-faults:u#100 context-switches#2 cpu-migrations#3 "
                            "cycles:u#101 instructions:u#102");
        assert_string_equal(
                columns_of(PLAN(.events = "faults", .hardware_defaults = true, .user_only = true)),
                "faults#4");
}

static void fixed_ids(_unused_ void **state)
{
        const struct plan *plan =
                PLAN(.events =
                             "cpu-clock,task-clock,context-switches,cpu-migrations,page-faults,minor-faults,"
                             "major-faults,cycles,instructions,cache-references,cache-misses,branches,"
                             "branch-misses,bus-cycles,L1-dcache-loads,L1-dcache-load-misses,L1-dcache-"
                             "stores,"
                             "L1-dcache-store-misses,L1-dcache-prefetches,L1-icache-loads,L1-icache-load-"
                             "misses,"
                             "LLC-loads,LLC-load-misses,LLC-stores,LLC-store-misses,dTLB-loads,dTLB-load-"
                             "misses,"
                             "dTLB-stores,dTLB-store-misses,iTLB-loads,iTLB-load-misses,branch-loads,"
                             "branch-load-misses");
        assert_int_equal(plan_column_count(plan), 34);
        for (size_t id = 0; id <= 32; id++)
                assert_int_equal(plan_column(plan, id)->column.id, id);

        assert_columns("cs,m=cache-misses,cpu-cycles,l1d-read-miss",
                       "cs#2 m#10 cpu-cycles#7 l1d-read-miss#15");
        assert_columns("cycles:u,cycles@rate,cycles,again=cycles,r01c2,off-cpu",
                       "cycles:u#100 cycles@rate#101 cycles#7 again#102 r01c2#103 off-cpu#104");
}

static void known_events_have_the_kernels_numbers(_unused_ void **state)
{
        uint64_t config;

        assert_int_equal(known_event_find("faults", 6)->type, PERF_TYPE_SOFTWARE);
        assert_int_equal(known_event_find("faults", 6)->config, 2);
        assert_int_equal(known_event_find("branch-misses", 13)->type, PERF_TYPE_HARDWARE);
        assert_int_equal(known_event_find("dTLB-store-misses", 17)->config, 0x10103);
        assert_int_equal(known_cache_config("node-prefetch-misses", 20, &config), 0);
        assert_int_equal(config, 0x10206);
        assert_null(known_event_find("LLC-", 4));
        assert_null(known_event_find("LLC-load-load", 13));
        assert_null(known_event_find("", 0));
}

static void lists_as_people_type_them(_unused_ void **state)
{
        assert_columns(" cs ,\tf = faults @rate ,\r\n", "cs#2 f#100");
        assert_columns("cs|faults,|cycles", "cs#2 faults#4 cycles#7");
        assert_columns("cpu/event=0x3c, umask=0/u,msr/tsc/@rate,t=cpu/event=1/",
                       "cpu/event=0x3c,umask=0/u#100 msr/tsc/@rate#101 t#102");
        assert_sources("sched:sched_wakeup,INST_RETIRED:ANY_P:c=1,x=skl::UOPS:u,mem:0x10/8:w",
                       "sched:sched_wakeup INST_RETIRED:ANY_P:c=1 skl::UOPS:u mem:0x10/8:w");
}

static void groups(_unused_ void **state)
{
        assert_columns("{cycles, i=instructions,},cs", "cycles#7 i#8 cs#2");
        assert_sources("{cycles,instructions},cs,{branches,r1}",
                       "cycles{1} instructions{1} context-switches branches{2} r1{2}");
        assert_columns("{cycles:k,cpu/event=1,umask=2/,sched:x,r1:u@average}:u@rate",
                       "cycles:ku@rate#100 cpu/event=1,umask=2/u@rate#101 sched:x:u@rate#102 "
                       "r1:u@average@rate#103");
        assert_sources("{cycles,instructions},{c=cycles,branches}",
                       "cycles{1} instructions{1} cycles{2} branches{2}");
}

static void columns_share_sources(_unused_ void **state)
{
        const struct plan *plan =
                PLAN(.events = "cs,context-switches@rate,cs:u,task-clock@latency,task-clock");

        assert_string_equal(sources_of(plan), "context-switches context-switches:u task-clock~");
        assert_int_equal(plan_source(plan, 0)->builtin, BUILTIN_CONTEXT_SWITCHES);
        assert_int_equal(plan_source(plan, 1)->builtin, BUILTIN_NONE);
        assert_int_equal(plan_source(plan, 2)->builtin, BUILTIN_TASK_CLOCK);
}

static void disaggregation(_unused_ void **state)
{
        assert_sources("cs@cpu=1,cs@cpu=1-5,cs@node=2,cs@cpu=1@rate",
                       "context-switches[1] context-switches[12345] context-switches[25]");
        assert_columns("cs@cpu=each@rate",
                       "cs@cpu=0@rate#100 cs@cpu=1@rate#101 cs@cpu=2@rate#102 cs@cpu=5@rate#103");
        assert_columns("n=cs@node=each", "n.node0#100 n.node2#101");
        assert_sources("n=faults@node=each", "page-faults[01] page-faults[25]");
}

static void latency_and_utilization(_unused_ void **state)
{
        assert_columns("w=runqueue-wait@latency", "w.p50#100 w.p90#101 w.p99#102 w.max#103");
        assert_contains(columns_of(PLAN(.events = "off-cpu@latency")), "off-cpu@latency.p50#100 ");

        assert_columns("instructions@utilization", "instructions@utilization#100");
        assert_sources("instructions@utilization", "instructions{1} cycles{1}");
        assert_sources("faults@utilization@cpu=1,task-clock@utilization",
                       "page-faults[1] cycles[1] task-clock");
        assert_string_equal(sources_of(PLAN(.events = "branches:u@utilization", .user_only = true)),
                            "branches:u{1} cycles:u{1}");
}

static void units(_unused_ void **state)
{
        static const struct column expected[] = {
                { .kind = COLUMN_TOTAL, .unit = UNIT_COUNT },
                { .kind = COLUMN_TOTAL, .unit = UNIT_NANOSECONDS },
                { .kind = COLUMN_TOTAL, .unit = UNIT_NANOSECONDS },
                { .kind = COLUMN_GAUGE, .unit = UNIT_PER_SECOND },
                { .kind = COLUMN_GAUGE, .unit = UNIT_NANOSECONDS_PER_SECOND },
                { .kind = COLUMN_GAUGE, .unit = UNIT_PERCENT },
                { .kind = COLUMN_GAUGE, .unit = UNIT_COUNT, .per_thread = true },
                { .kind = COLUMN_GAUGE, .unit = UNIT_NANOSECONDS },
        };
        const struct plan *plan = PLAN(.events = "r1,task-clock:u,task-clock@cpu=0,cs@rate,off-cpu@rate,"
                                                 "off-cpu@utilization,cs@average,off-cpu@latency");
        struct sheet *sheet = sheet_new();

        assert_int_equal(plan_add_columns(plan, sheet), 0);
        assert_int_equal(sheet_column_count(sheet), plan_column_count(plan));
        for (size_t i = 0; i < ELEMENTSOF(expected); i++) {
                assert_int_equal(sheet_column(sheet, i)->kind, expected[i].kind);
                assert_int_equal(sheet_column(sheet, i)->unit, expected[i].unit);
                assert_int_equal(sheet_column(sheet, i)->per_thread, expected[i].per_thread);
        }
        sheet_free(sheet);
}

static void assert_offers(const char *event, const struct option_support *support, const char *expected)
{
        _cleanup_(buffer_done) struct buffer text = { 0 };

        for (const struct option_form *form = NULL; (form = option_next(event, support, form));) {
                buffer_printf(&text, "%s:%s(", form->keyword, option_type_name(form->type));
                option_describe_values(form, support, &text);
                buffer_putc(&text, ')');
        }
        assert_string_equal(buffer_text(&text), expected);
}

static void offers(_unused_ void **state)
{
#define NORMALIZING "rate:none()average:none()utilization:none()"
        const struct option_support all = { fixture_topology(), true };

        assert_offers("cycles", &all, NORMALIZING "cpu:u32(0-2, 5, each)node:u32(0, 2, each)");
        assert_offers("off-cpu", &all, NORMALIZING "latency:none()");
        assert_offers("task-clock", &(struct option_support){ 0 }, NORMALIZING);
}

static void refusals(_unused_ void **state)
{
        static const char *const cases[][3] = {
                { " , ", "the event list is empty", "leave the list out" },
                { "cs faults", "expected a comma, at position 4", "commas" },
                { "cs,cpu/event=1,faults", "'/' is not closed, at position 7", "PMU/TERMS/" },
                { "{cs,faults", "'{' is not closed, at position 1", "{EVENT,EVENT}" },
                { "cs}", "closes no group, at position 3", "{EVENT,EVENT}" },
                { "{}", "group is empty", "{EVENT,EVENT}" },
                { "{cs,{faults}}", "holds no other group, at position 5", "tag its events" },
                { "g={cs}", "takes no tag", "tag its events" },
                { "{cs}:x", "expected a modifier, at position 6", "ukh" },
                { "a=", "expected an event, at position 3", "perfctl events" },
                { "=cs", "'' is not a valid tag", "start with a letter" },
                { "cs,a b=faults", "not a valid tag, at position 5", "start with a letter" },
                { "1a=cs", "not a valid tag, at position 1", "start with a letter" },
                { "cs,cs", "two columns have the tag 'cs', at position 4", "TAG=" },
                { "a=cs|a=faults", "two columns have the tag 'a'", "TAG=" },
                { "w.max=cs,w=off-cpu@latency", "the tag 'w.max'", "TAG=" },
                { "pool=cs", "'pool' is one of a sheet's own columns", "another tag" },
                { "cs,time", "'time' is one of a sheet's own columns", "leave it out" },
                { "off-cpu:u", "takes no modifier", "leave out :u" },
                { "cs@rat", "unknown option '@rat', at position 3",
                  "@rate, @average, @utilization, @cpu, @node" },
                { "cs@", "unknown option '@'", "@rate" },
                { "cs@rate@utilization", "@rate and @utilization exclude each other, at position 8",
                  "may also take @average, @cpu, @node" },
                { "{cs@utilization}@rate", "exclude each other, at position 17", "@average" },
                { "cs@rate@rate", "@rate is given twice, at position 8", "@average" },
                { "cs@node=0@node=2", "@node is given twice", "@rate" },
                { "cs@cpu=0@node=0", "@cpu and @node exclude each other", "@rate" },
                { "off-cpu@latency@rate", "@latency and @rate exclude", "no other option" },
                { "cs@rate=1", "@rate takes no value, at position 8", "alone" },
                { "cs@cpu", "needs a u32 number", "0-2, 5, each" },
                { "cs@cpu=-1", "not '-1', at position 8", "0-2, 5, each" },
                { "cs@cpu=4294967296", "needs a u32 number", "0-2, 5, each" },
                { "cs@cpu=3", "@cpu=3 is out of range, at position 8", "0-2, 5, each" },
                { "cs@cpu=0-4000000000", "out of range, at position 10", "0-2, 5, each" },
                { "cs@cpu=2-1", "runs backwards", "0-2, 5, each" },
                { "cs@cpu=0,2", "not a number, at position 10", "one number or range" },
                { "cs@node=1", "@node=1 is out of range", "0, 2, each" },
                { "off-cpu@cpu=0", "off-cpu cannot take @cpu", "@utilization, @latency" },
                { "cs@latency", "have spans, at position 3", "@node" },
                { "task-clock:u@latency", "have spans", "@node" },
        };

        for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
                const char *refusal = REFUSAL(.events = cases[i][0]);
                assert_contains(refusal, cases[i][1]);
                assert_contains(strstr(refusal, "; "), cases[i][2]);
        }
        assert_contains(REFUSAL(.events = "cs@cpu=0", .plain_engine = true), "BPF engine");
        assert_contains(REFUSAL(.events = "off-cpu@latency", .plain_engine = true), "BPF engine");
}

static void limits(_unused_ void **state)
{
        _cleanup_(buffer_done) struct buffer list = { 0 };

        for (int i = 0; i < PLAN_ITEMS_MAX; i++)
                buffer_printf(&list, "r%x@cpu=each,", i);
        assert_int_equal(plan_column_count(PLAN(.events = list.data)), PLAN_ITEMS_MAX * 4 + 1);
        buffer_puts(&list, "cs");
        assert_contains(REFUSAL(.events = list.data), "more events than the limit of 64");

        buffer_clear(&list);
        buffer_printf(&list, "r%060000d", 1);
        assert_contains(REFUSAL(.events = list.data), "limit of 255 bytes");
        buffer_puts(&list, "=cs");
        assert_contains(REFUSAL(.events = list.data), "limit of 128 bytes");
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(defaults),
                cmocka_unit_test(fixed_ids),
                cmocka_unit_test(known_events_have_the_kernels_numbers),
                cmocka_unit_test(lists_as_people_type_them),
                cmocka_unit_test(groups),
                cmocka_unit_test(columns_share_sources),
                cmocka_unit_test(disaggregation),
                cmocka_unit_test(latency_and_utilization),
                cmocka_unit_test(units),
                cmocka_unit_test(offers),
                cmocka_unit_test(refusals),
                cmocka_unit_test(limits),
        };
        return cmocka_run_group_tests(tests, NULL, fixture_teardown);
}
