#include "tests/support/unit.h"

#include <math.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "metric/check.h"

#define NA NAN
#define STEPS(...) (const double[]){ __VA_ARGS__ }, sizeof((const double[]){ __VA_ARGS__ }) / sizeof(double)

enum {
        PASSED = VERDICT_PASSED,
        MISSING = VERDICT_MISSING,
        FAILED = VERDICT_FAILED,
        STEPS_MAX = 5,
};

/* The name `gone` never has a value. Every other has the step's. */
static enum verdict verdict_on(const char *text, const double *steps, size_t count)
{
        _cleanup_(check_done) struct check check = { 0 };
        struct fold_state states[CHECK_FOLDS_MAX] = { 0 };
        double values[EXPRESSION_NAMES_MAX];
        struct error error;

        if (check_parse(text, &check, &error) < 0)
                fail_msg("%s", error.message);
        for (size_t step = 0; step < count; step++) {
                for (size_t i = 0; i < check.expression.names.count; i++)
                        values[i] = streq(check.expression.names.items[i], "gone") ? NA : steps[step];
                check_add_step(&check, states, &(struct step_mark){ .number = step + 1, .length = 1 },
                               values);
        }
        return check_verdict(&check, states);
}

static void assert_verdict(int expected, const char *text, const double *steps, size_t count)
{
        enum verdict verdict = verdict_on(text, steps, count);
        if ((int) verdict != expected)
                fail_msg("'%s' %s", text, verdict_name(verdict));
}

static void functions_and_comparisons(_unused_ void **state)
{
        static const char *const passing[] = {
                "number(x)",
                "all(x > 0)",
                "all(x >= 1)",
                "any(x == 6)",
                "all(x != 3)",
                "all(x <= 6)",
                "avg(x) == 3",
                "min(x) == 1",
                "max(x) == 6",
                "sum(x) == 9",
                "sum(x * 2 + 1) == 21",
                "near(avg(x), 2, 1)",
                "near(avg(x), 4, 1)",
                "near(avg(x), 3, 0)",
                "near(x, 3, 3)",
                "near(1.1, 1, 0.1)",
                "max(x) < 3 * avg(x)",
                "not any(x > 6)",
                "x > 0",
                "sum(1) == 3",
                "x < 2 or x >= 2",
                "sum(x) == 9 and x < 7",
                "x < 7 and sum(x) == 9",
                "not x > 6",
                "min(-x) == -6",
                "1 > 2 and 1 > 2 or 1 < 2",
                "not 1 > 2 and 1 < 2",
                "not(x > 6)",
                "5ms == 5e6 and 1.5s == 1.5e9",
                "avg (x)==3",
                "android > 0 and order > 0 and not-this > 0",
                "msr/tsc/ > 0 and 0 < msr/tsc/ and x > 0",
                "x/x==x/x",
                "x@cpu=0-3@rate>=1",
                "min > 0",
                "near(x/x,x/x,0)",
        };
        static const char *const failing[] = {
                "all(x > 1)",
                "any(x > 6)",
                "all(x == 2)",
                "avg(x) < 3",
                "near(avg(x), 2, 0.99)",
                "x < 6",
                "not all(x > 0)",
                "not x == 2",
                "sum(x) == 9 and x < 6",
                "all(x < 2) or all(x >= 2)",
                "not number(x)",
                "near(x, 3, -5)",
                "1 > 2 and (1 > 2 or 1 < 2)",
        };

        for (size_t i = 0; i < ELEMENTSOF(passing); i++)
                assert_verdict(PASSED, passing[i], STEPS(1, 2, 6));
        for (size_t i = 0; i < ELEMENTSOF(failing); i++)
                assert_verdict(FAILED, failing[i], STEPS(1, 2, 6));
        assert_verdict(PASSED, "avg(x) == 0.1", STEPS(0.1, 0.1, 0.1));
}

static void missing_never_passes(_unused_ void **state)
{
        static const char *const texts[] = {
                "number(x)",  "all(x > 0)", "any(x > 5)", "avg(x) > 0", "min(x) > 0",    "max(x) > 0",
                "sum(x) > 0", "x != 7",     "x == x",     "x * 0 == 0", "near(x, 1, 9)",
        };
        char negated[64];

        for (size_t i = 0; i < ELEMENTSOF(texts); i++) {
                (void) snprintf(negated, sizeof(negated), "not (%s)", texts[i]);
                assert_verdict(MISSING, texts[i], STEPS(1, NA, 2));
                assert_verdict(MISSING, texts[i], NULL, 0);
                assert_verdict(MISSING, negated, STEPS(NA));
                assert_verdict(MISSING, negated, NULL, 0);
        }
        assert_verdict(MISSING, "1 / x > 0", STEPS(0));
        assert_verdict(MISSING, "sum(x) > 0", STEPS(1e308, 1e308));
        assert_verdict(MISSING, "x > 0 and gone > 0", STEPS(1));
        assert_verdict(MISSING, "x < 0 or gone > 0", STEPS(1));
}

static void what_is_there_may_decide(_unused_ void **state)
{
        assert_verdict(FAILED, "all(x > 1)", STEPS(NA, 1));
        assert_verdict(PASSED, "any(x > 0)", STEPS(NA, 1));
        assert_verdict(FAILED, "x < 0 and gone > 0", STEPS(1));
        assert_verdict(PASSED, "all(x == 0 or 4 / x > 1)", STEPS(0, 2));
}

static void refusals_give_the_position(_unused_ void **state)
{
        static const struct {
                const char *text, *message;
        } cases[] = {
                { "", "expected a tag, a number or '(', at position 1 " },
                { "x", "expected a condition, not a number, at position 1 " },
                { "x >", "expected a tag, a number or '(', at position 4 " },
                { "x = 1", "expected an operator, at position 3 " },
                { "x < 5m", "expected an operator, at position 6 " },
                { "x > 0 && y > 0", "expected an operator, at position 7 " },
                { "x > 0 and or", "at position 11 " },
                { "1 < x < 5", "expected a number, not a condition, at position 3 " },
                { "all(x)", "expected a condition, not a number, at position 5 " },
                { "avg(x > 1) > 0", "expected a number, not a condition, at position 7 " },
                { "avg(x", "expected an operator or ')', at position 6 " },
                { "near(x, 1)", "expected an operator or ',', at position 10 " },
                { "1 < mean(x)", "sum or near before '(', at position 5 " },
                { "max(avg(x)) > 1", "expected a value of each step in this function, at position 1 " },
                { "x < avg(x)", "not both, at position 3 " },
        };
        struct check check;
        struct error error;

        for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
                assert_int_equal(check_parse(cases[i].text, &check, &error), -EINVAL);
                assert_contains(error.message, cases[i].message);
                assert_true(error.remedy[0]);
        }
}

static void repeat(struct buffer *text, const char *part, size_t count)
{
        while (count-- > 0)
                buffer_puts(text, part);
}

static void limits(_unused_ void **state)
{
        _cleanup_(buffer_done) struct buffer deep = { 0 }, deeper = { 0 }, wide = { 0 };
        struct check check;
        struct error error;

        repeat(&deep, "x < 0 or x > 0 and (", EXPRESSION_DEPTH_MAX);
        buffer_puts(&deep, "x > 0");
        repeat(&deep, ")", EXPRESSION_DEPTH_MAX);
        assert_verdict(PASSED, deep.data, STEPS(1));

        repeat(&deeper, "not ", 10000);
        assert_int_equal(check_parse(deeper.data, &check, &error), -EINVAL);
        assert_contains(error.message, "limit of 64");

        repeat(&wide, "sum(x) + ", CHECK_FOLDS_MAX);
        buffer_puts(&wide, "sum(x) > 0");
        assert_int_equal(check_parse(wide.data, &check, &error), -EINVAL);
        assert_contains(error.message, "limit of 64");
}

/* Writes a random condition, and returns its truth on steps that all have a value. */
static bool random_condition(unsigned *seed, int depth, const double *steps, size_t count,
                             struct buffer *text)
{
        int choice = rand_r(seed) % (depth > 0 ? 9 : 6), bound = rand_r(seed) % 5;
        double least = INFINITY, most = -INFINITY, sum = 0;

        for (size_t i = 0; i < count; i++) {
                least = MIN(least, steps[i]);
                most = MAX(most, steps[i]);
                sum += steps[i];
        }
        if (choice < 6) {
                static const char *const starts[] = { "all(x >= ",   "any(x > ",   "(min(x) < ",
                                                      "(max(x) == ", "(sum(x) > ", "(avg(x) < 0.01 + " };
                const bool truths[] = { least >= bound, most > bound, least<bound, most == bound, sum> bound,
                                        sum <= bound * (double) count };
                buffer_printf(text, "%s%d)", starts[choice], bound);
                return truths[choice];
        }

        buffer_puts(text, choice == 6 ? "(not " : "(");
        bool left = random_condition(seed, depth - 1, steps, count, text), right = false;
        if (choice > 6) {
                buffer_puts(text, choice == 7 ? " and " : " or ");
                right = random_condition(seed, depth - 1, steps, count, text);
        }
        buffer_putc(text, ')');
        if (choice == 6)
                return !left;
        return choice == 7 ? left && right : left || right;
}

/* Losing values may turn a verdict into missing, but never into the opposite. */
static void random_checks_agree_with_a_plain_reading(_unused_ void **state)
{
        size_t seen[VERDICT_COUNT] = { 0 };
        unsigned seed = 9;

        for (int round = 0; round < 5000; round++) {
                _cleanup_(buffer_done) struct buffer text = { 0 };
                size_t count = 1 + (size_t) rand_r(&seed) % STEPS_MAX;
                double steps[STEPS_MAX];

                for (size_t i = 0; i < count; i++)
                        steps[i] = rand_r(&seed) % 5;
                int expected = random_condition(&seed, 4, steps, count, &text) ? PASSED : FAILED;
                assert_verdict(expected, text.data, steps, count);

                for (size_t i = 0; i < count; i++) {
                        steps[i] = NA;
                        enum verdict verdict = verdict_on(text.data, steps, count);
                        assert_true(verdict == VERDICT_MISSING ||
                                    ((int) verdict == expected && i + 1 < count));
                        seen[verdict]++;
                }
        }
        assert_true(seen[PASSED] > 100 && seen[FAILED] > 100 && seen[MISSING] > 100);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(functions_and_comparisons),
                cmocka_unit_test(missing_never_passes),
                cmocka_unit_test(what_is_there_may_decide),
                cmocka_unit_test(refusals_give_the_position),
                cmocka_unit_test(limits),
                cmocka_unit_test(random_checks_agree_with_a_plain_reading),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
