/* Expressions, and metrics in a plan. */
#include <math.h>

#include "base/cleanup.h"
#include "metric/expression.h"
#include "metric/shipped.h"
#include "tests/unit/metric/fixture.h"

static const struct extent extent = { .time = 2000, .threads = 4, .lifetime = 8000 };

/* With a = 12, b = 3, and c not counted. */
static double compute(const char *formula)
{
        _cleanup_(buffer_done) struct buffer metric = { 0 };

        buffer_printf(&metric, "x=%s", formula);
        struct plan *plan = PLAN(.events = "a=r1,b=r2,c=r3", .metrics = metric.data);
        struct tally *tally = tally_of(plan);
        feed(tally, "r1", 12);
        feed(tally, "r2", 3);
        assert_int_equal(plan_mark_unavailable(plan, 2, &(struct error){ "no PMU", "" }), 0);
        return value_of(tally, &extent, "x");
}

static void arithmetic(_unused_ void **state)
{
        assert_near(compute("a + b * 2"), 18, 0);
        assert_near(compute("(a+b)*2"), 30, 0);
        assert_near(compute("a - b - 1"), 8, 0);
        assert_near(compute("a/b/2"), 2, 0);
        assert_near(compute("a/b/b"), 4.0 / 3, 0);
        assert_near(compute(" -a * - -b "), -36, 0);
        assert_near(compute("1e3 * .5 + 0.25"), 500.25, 0);
        assert_near(compute("time / threads"), 500, 0);
        assert_false(signbit(compute("-a * 0")));
}

static void not_available_spreads(_unused_ void **state)
{
        static const char *const formulas[] = {
                "c", "0 * c", "a / (b - 3)", "0 / 0", "1 / (1 / 0)", "1e308 * a", "1 / (1e308 * 1e308)",
        };
        for (size_t i = 0; i < ELEMENTSOF(formulas); i++)
                assert_true(isnan(compute(formulas[i])));
}

static void any_tag_is_a_name(_unused_ void **state)
{
        struct tally *tally = tally_of(
                PLAN(.events = "cycles:u,msr/tsc/,cpu/event=1,umask=2/k,cs@cpu=0-1@rate,w=off-cpu@latency",
                     .metrics = "a=cycles:u/msr/tsc/|b=msr/tsc/ / cpu/event=1,umask=2/k|"
                                "c=cs@cpu=0-1@rate/1e6|d=w.max+a"));

        feed(tally, "cycles:u", 600);
        feed(tally, "msr/tsc/", 200);
        feed(tally, "cpu/event=1,umask=2/k", 50);
        feed(tally, "context-switches", 10);
        assert_int_equal(tally_add_spans(tally, 4, 7, 1, 7), 0);
        assert_near(value_of(tally, &extent, "a"), 3, 0);
        assert_near(value_of(tally, &extent, "b"), 4, 0);
        assert_near(value_of(tally, &extent, "c"), 5, 0);
        assert_near(value_of(tally, &extent, "d"), 10, 0);
}

static void the_tree_can_be_walked(_unused_ void **state)
{
        _cleanup_(expression_done) struct expression expression = { 0 };
        struct error error;

        assert_int_equal(expression_parse("(a + 1) / -a", 0, &expression, &error), 0);
        assert_int_equal(expression.names.count, 1);

        const struct node *root = &expression.nodes[expression.n_nodes - 1], *right = root - 1;
        assert_int_equal(root->kind, NODE_DIVIDE);
        assert_int_equal(root->offset, 8);
        assert_int_equal(root->first, 0);
        assert_int_equal(right->kind, NODE_NEGATE);
        assert_int_equal(expression.nodes[right->first - 1].kind, NODE_ADD);
}

static void metrics_bring_in_their_events(_unused_ void **state)
{
        assert_string_equal(columns_of(PLAN(.events = "cs", .metrics = "ipc|x=faults * 2|ipc")),
                            "cs#2 instructions#8 cycles#7 faults#4 ipc#100 x#101");
        assert_string_equal(columns_of(PLAN(.events = "c=cpu-cycles", .metrics = "ipc, cpi")),
                            "c#7 instructions#8 ipc#100 cpi#101");
        assert_contains(columns_of(PLAN(.metrics = "ghz")), "task-clock#1 page-faults#4 context-switches#2 "
                                                            "cpu-migrations#3 cycles#7 ghz#100");
        assert_string_equal(
                columns_of(PLAN(.events = "cs", .metrics = "ipc|ipc|x=ipc * 2", .user_only = true)),
                "cs#2 instructions:u#100 cycles:u#101 ipc:u#102 x#103");
        assert_contains(REFUSAL(.events = "cycles=cs", .metrics = "ipc"),
                        "two columns have the tag 'cycles'");
}

static void shipped_metrics_give_known_answers(_unused_ void **state)
{
        struct tally *tally = tally_of(PLAN(.metrics = "cpu|memory|scheduler|cpi"));

        feed(tally, "task-clock", 3000);
        feed(tally, "cycles", 12000);
        feed(tally, "instructions", 6000);
        feed(tally, "cache-references", 400);
        feed(tally, "cache-misses", 100);
        feed(tally, "branches", 1000);
        feed(tally, "branch-misses", 20);
        feed(tally, "LLC-load-misses", 30);
        feed(tally, "dTLB-load-misses", 18);
        assert_near(value_of(tally, &extent, "ipc"), 0.5, 0);
        assert_near(value_of(tally, &extent, "cpi"), 2, 0);
        assert_near(value_of(tally, &extent, "ghz"), 4, 0);
        assert_near(value_of(tally, &extent, "cpu-percent"), 150, 0);
        assert_near(value_of(tally, &extent, "cache-miss-percent"), 25, 0);
        assert_near(value_of(tally, &extent, "branch-miss-percent"), 2, 0);
        assert_near(value_of(tally, &extent, "llc-mpki"), 5, 0);
        assert_near(value_of(tally, &extent, "dtlb-mpki"), 3, 0);

        for (size_t i = 0; shipped_metric_at(i); i++) {
                const char *name = shipped_metric_at(i)->name;
                assert_true(plan_column_count(PLAN(.metrics = name, .plain_engine = true)) > 5);
                assert_true(plan_column_count(PLAN(.metrics = name, .user_only = true)) > 5);
        }
}

static void users_add_and_replace_metrics(_unused_ void **state)
{
        struct tally *tally = tally_of(PLAN(.events = "cs", .metrics = "twice",
                                            .known = "ipc=1|twice = 2 * ipc|ipc=r00c0 / cycles"));

        assert_string_equal(columns_of(tally_plan(tally)), "cs#2 r00c0#100 cycles#7 ipc#101 twice#102");
        feed(tally, "r00c0", 30);
        feed(tally, "cycles", 10);
        assert_near(value_of(tally, &extent, "twice"), 6, 0);
        assert_contains(REFUSAL(.metrics = "a", .known = "a=b + 1|b=a"), "'a' is defined through itself");
        assert_contains(REFUSAL(.metrics = "twise", .known = "twice=2"), "did you mean 'twice'?");
}

static void divided_hardware_events_share_a_group(_unused_ void **state)
{
        assert_string_equal(sources_of(PLAN(.events = "cs", .metrics = "ipc|ghz|branch-miss-percent")),
                            "context-switches instructions{1} cycles{1} task-clock branch-misses{2} "
                            "branches{2}");
        assert_string_equal(
                sources_of(PLAN(.events = "r1,r2,sched:x,msr/tsc/", .metrics = "s=r1 + r2|"
                                                                               "t=r1 / sched:x / msr/tsc/")),
                "r1 r2 sched:x msr/tsc/");
        assert_string_equal(sources_of(PLAN(.events = "r1,{r2,r3}", .metrics = "s=r1 * 2|t=s / r2")),
                            "r1{1} r2{1} r3{1}");
        /* A fifth would make a group that many PMUs can never run. */
        assert_string_equal(
                sources_of(PLAN(.events = "r1,r2,r3,r4,r5", .metrics = "a=r2/r1|b=r3/r1|c=r4/r1|d=r5/r1")),
                "r1{1} r2{1} r3{1} r4{1} r5");
}

static void refusals(_unused_ void **state)
{
        static const char *const cases[][2] = {
                { "x=", "expected a tag, a number or '(', at position 3" },
                { "x=cs *", "expected a tag, a number or '(', at position 7" },
                { "x=(cs", "expected an operator or ')', at position 6" },
                { "x=cs)", "expected an operator, at position 5" },
                { "x=1,5", "expected an operator, at position 4" },
                { "x=.", "expected a number" },
                { "x=1e999", "too large" },
                { "x=1 + mises", "unknown tag 'mises', at position 7" },
                { "x=mises", "did you mean 'misses'" },
                { "x=misses-cs", "a minus sign needs spaces around it" },
                { "x=y|y=1", "unknown tag 'y'" },
                { "x=x", "unknown tag 'x'" },
                { "x=1|x=2", "two columns have the tag 'x'" },
                { "misses=1", "two columns have the tag 'misses'" },
                { "status=1", "a sheet's own columns" },
                { "a b=1", "not a valid tag" },
                { "x=cs@cpu=each", "is not one column" },
                { "x=off-cpu@latency", "is not one column" },
                { "icp", "did you mean 'ipc'" },
                { "cs / 2", "write TAG=FORMULA" },
                { "", "unknown metric ''" },
        };
        for (size_t i = 0; i < ELEMENTSOF(cases); i++)
                assert_contains(REFUSAL(.events = "cs,misses=cache-misses", .metrics = cases[i][0]),
                                cases[i][1]);
}

/* Keeps as many operands waiting as that depth can. */
static const char *nest(struct buffer *text, int depth)
{
        buffer_clear(text);
        for (int i = 0; i < depth; i++)
                buffer_puts(text, "1+1*(");
        buffer_puts(text, "1+1*1");
        for (int i = 0; i < depth; i++)
                buffer_putc(text, ')');
        return text->data;
}

static void limits(_unused_ void **state)
{
        _cleanup_(buffer_done) struct buffer text = { 0 };
        struct expression expression;
        struct error error;

        assert_near(compute(nest(&text, 64)), 66, 0);
        assert_int_equal(expression_parse(nest(&text, 65), 0, &expression, &error), -EINVAL);
        assert_contains(error.message, "deeper than the limit of 64");

        buffer_clear(&text);
        for (int i = 0; i < 20000; i++)
                buffer_puts(&text, "b+");
        buffer_putc(&text, '0');
        assert_near(compute(text.data), 60000, 0);
        memset(text.data, '-', text.length);
        assert_int_equal(expression_parse(text.data, 0, &expression, &error), -EINVAL);
        assert_contains(error.message, "deeper than the limit of 64");

        buffer_clear(&text);
        for (int i = 0; i <= EXPRESSION_NAMES_MAX; i++)
                buffer_printf(&text, "%sn%d", i > 0 ? "+" : "", i);
        assert_int_equal(expression_parse(text.data, 0, &expression, &error), -EINVAL);
        assert_contains(error.message, "more names than the limit of 256");

        /* Each formula is worked out once, or the last would take 2^40 steps. */
        buffer_clear(&text);
        buffer_puts(&text, "f0=1|f1=1");
        for (int i = 2; i < PLAN_FORMULAS_MAX; i++)
                buffer_printf(&text, "|f%d=f%d + f%d", i, i - 1, i - 2);
        assert_near(value_of(tally_of(PLAN(.metrics = text.data)), &extent, "f63"), 10610209857723, 0);
        buffer_puts(&text, "|ipc");
        assert_contains(REFUSAL(.metrics = text.data), "more formulas than the limit of 64");
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(arithmetic),
                cmocka_unit_test(not_available_spreads),
                cmocka_unit_test(any_tag_is_a_name),
                cmocka_unit_test(the_tree_can_be_walked),
                cmocka_unit_test(metrics_bring_in_their_events),
                cmocka_unit_test(shipped_metrics_give_known_answers),
                cmocka_unit_test(users_add_and_replace_metrics),
                cmocka_unit_test(divided_hardware_events_share_a_group),
                cmocka_unit_test(refusals),
                cmocka_unit_test(limits),
        };
        return cmocka_run_group_tests(tests, NULL, fixture_teardown);
}
