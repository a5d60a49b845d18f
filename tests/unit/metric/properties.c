/* What holds for any readings, spans and text. */
#include <math.h>

#include "base/cleanup.h"
#include "metric/bucket.h"
#include "metric/expression.h"
#include "tests/unit/metric/fixture.h"

static const struct extent extent = { .time = 1000, .threads = 3, .lifetime = 3000 };

/* Of any size up to `bits`, small ones as often as large. */
static uint64_t random_magnitude(uint64_t bits)
{
        return random_below(UINT64_MAX) >> (63 - random_below(bits));
}

static struct reading random_reading(void)
{
        uint64_t enabled = TIME_UNSEEN + 1 + random_magnitude(63), mode = random_below(3);
        uint64_t running = mode == 0 ? 0 : mode == 1 ? enabled : random_below(enabled);

        return (struct reading){ running > 0 ? random_magnitude(64) : 0, enabled, running };
}

static void totals_never_fall(_unused_ void **state)
{
        const struct plan *plan = PLAN(.events = "cycles");
        struct tally *tally = tally_of(plan), *other = tally_of(plan), *restored = tally_of(plan);

        for (int round = 0; round < 300; round++) {
                wide_t before = 0, raw = 0, enabled = 0, running = 0;

                tally_clear(tally);
                for (int i = 0; i < 40; i++) {
                        const struct reading reading = random_reading();
                        bool by_merge = random_below(4) == 0;

                        tally_clear(other);
                        assert_true(tally_add(by_merge ? other : tally, 0, &reading) >= 0);
                        assert_int_equal(tally_merge(tally, other), 0);
                        raw += reading.value, enabled += reading.enabled, running += reading.running;
                        if (random_below(2))
                                continue;

                        const struct tally_sum open = tally_sum(tally, 0);
                        tally_close_step(tally);
                        const struct tally_sum sum = tally_sum(tally, 0);
                        assert_memory_equal(&open, &sum, sizeof(sum));
                        assert_true(sum.value >= before && sum.enabled + sum.pending == enabled);
                        if (sum.pending > 0) /* NA: a glimpse so far, and one in the open step, at most */
                                assert_true(sum.running < 1000000 && running - sum.running < 1000000);
                        else
                                assert_true(running > 0 && sum.running == running && sum.value >= raw);
                        before = sum.value;

                        tally_clear(restored);
                        assert_int_equal(tally_add_sum(restored, 0, &sum), 0);
                        const struct tally_sum again = tally_sum(restored, 0);
                        assert_memory_equal(&again, &sum, sizeof(sum));
                }
        }
}

static void changing_ratios_find_the_true_count(_unused_ void **state)
{
        struct tally *tally = tally_of(PLAN(.events = "r0,r1,r2,r3"));
        uint64_t truth[4] = { 0 };

        for (int i = 0; i < 1000; i++) {
                for (size_t source = 0; source < ELEMENTSOF(truth); source++) {
                        uint64_t rate = random_below(1000), enabled = 1 + random_below(1000000);
                        uint64_t running = 1 + random_below(enabled);

                        truth[source] += rate * enabled;
                        assert_true(tally_add(tally, source,
                                              &(struct reading){ rate * running, enabled, running }) >= 0);
                }
                tally_close_step(tally);
        }
        for (size_t source = 0; source < ELEMENTSOF(truth); source++)
                assert_near(tally_sum(tally, source).value, truth[source], 1);
}

static int compare_spans(const void *a, const void *b)
{
        return (*(const uint64_t *) a > *(const uint64_t *) b) -
               (*(const uint64_t *) a < *(const uint64_t *) b);
}

static void merged_percentiles_match_sorted_spans(_unused_ void **state)
{
        const struct plan *plan = PLAN(.events = "task-clock@latency");
        struct tally *threads[] = { tally_of(plan), tally_of(plan) }, *pool = tally_of(plan);
        static const size_t percents[] = { 50, 90, 99, 100 };
        uint64_t spans[500];
        struct cell cells[5];

        for (int round = 0; round < 300; round++) {
                size_t count = 1 + random_below(ELEMENTSOF(spans));
                uint64_t bits = 1 + random_below(64);

                tally_clear(pool);
                for (size_t i = 0; i < count; i++) {
                        spans[i] = random_magnitude(bits);
                        assert_int_equal(
                                tally_add_spans(threads[i % 2], 0, histogram_bucket(spans[i]), 1, spans[i]),
                                0);
                }
                for (size_t i = 0; i < ELEMENTSOF(threads); i++) {
                        assert_int_equal(tally_merge(pool, threads[i]), 0);
                        tally_clear(threads[i]);
                }
                qsort(spans, count, sizeof(spans[0]), compare_spans);

                assert_int_equal(tally_fill(pool, &extent, cells), 0);
                for (size_t i = 0; i < ELEMENTSOF(percents); i++) {
                        uint64_t exact = spans[(count * percents[i] + 99) / 100 - 1];
                        assert_near(cells[i].count, exact, (double) exact * 0.0626);
                        assert_true(cells[i].count <= spans[count - 1]);
                }
                assert_true(cells[3].count == spans[count - 1]);

                const struct histogram *histogram = tally_histogram(pool, 0);
                size_t seen = 0;
                for (size_t i = 0; i < histogram_bar_count(histogram); i++) {
                        const struct histogram_bar bar = histogram_bar(histogram, i);
                        assert_int_equal(histogram_bucket(bar.low), bar.bucket);
                        assert_int_equal(histogram_bucket(bar.high), bar.bucket);
                        assert_true(bar.low <= spans[seen] && spans[seen + bar.count - 1] <= bar.high);
                        seen += bar.count;
                }
                assert_true(seen == count && histogram_count(histogram) == count);
        }
}

/* Writes a random expression with only the parentheses that it needs, and returns its value. */
static double write_expression(struct buffer *text, int depth, uint64_t binding)
{
        if (depth == 0 || random_below(5) == 0) {
                int number = (int) random_below(13) - 3;
                buffer_printf(text, "%d", number);
                return number;
        }

        uint64_t kind = random_below(4), own = kind / 2;
        buffer_puts(text, own < binding ? "(" : "");
        double left = write_expression(text, depth - 1, own);
        buffer_printf(text, "%s%c", random_below(2) ? " " : "", "+-*/"[kind]);
        double right = write_expression(text, depth - 1, own + 1);
        buffer_puts(text, own < binding ? ")" : "");

        if (kind == 3)
                return right == 0 ? NAN : left / right;
        return kind == 0 ? left + right : kind == 1 ? left - right : left * right;
}

static void expressions_mean_what_was_written(_unused_ void **state)
{
        for (int round = 0; round < 3000; round++) {
                _cleanup_(expression_done) struct expression expression = { 0 };
                _cleanup_(buffer_done) struct buffer text = { 0 };
                struct error error;

                double expected = write_expression(&text, 5, 0);
                assert_int_equal(expression_parse(text.data, 0, &expression, &error), 0);
                double value = expression_evaluate(&expression, NULL);
                if (isnan(expected) ? !isnan(value) : value != expected)
                        fail_msg("%s gives %g, not %g", text.data, value, expected);
        }
}

static void write_jumble(struct buffer *text, const char *start)
{
        static const char *const words[] = {
                "cs",
                "cycles",
                "off-cpu",
                "task-clock",
                "ipc",
                "msr/tsc/",
                "a",
                "a=",
                ",",
                ",",
                "{",
                "}",
                ":u",
                "@rate",
                "@average",
                "@utilization",
                "@latency",
                "@cpu=",
                "@node=",
                "each",
                "@",
                "0",
                "2",
                "-",
                "/",
                " ",
                "(",
                ")",
                "=",
                ":",
                "\xff",
                " + cs",
                " / cycles",
                ",faults",
                ",r1@cpu=each",
        };

        buffer_clear(text);
        buffer_puts(text, start);
        for (uint64_t count = random_below(5); count > 0; count--)
                buffer_puts(text, words[random_below(ELEMENTSOF(words))]);
}

/* Each column is found by its tag and by its id, and has the value that the sheet shows. */
static void assert_consistent(const struct plan *plan)
{
        struct tally *tally = tally_new(plan);
        _cleanup_free_ struct cell *cells = calloc(plan_column_count(plan), sizeof(*cells));

        for (size_t i = 0; i < plan_source_count(plan); i++) {
                const struct reading reading = random_reading();
                assert_true(tally_add(tally, i, &reading) >= 0);
        }
        tally_fill(tally, &extent, cells);

        for (size_t i = 0; i < plan_column_count(plan); i++) {
                const struct column *column = &plan_column(plan, i)->column;
                _cleanup_(buffer_done) struct buffer id = { 0 };

                buffer_printf(&id, "%d", column->id);
                double by_tag = value_of(tally, &extent, column->name),
                       by_id = value_of(tally, &extent, id.data);
                double shown = cells[i].kind == CELL_COUNT ? (double) cells[i].count : cells[i].real;
                assert_true(cells[i].kind == CELL_NA ? isnan(by_tag) && isnan(by_id)
                                                     : by_tag == shown && by_id == shown);
        }
        tally_free(tally);
}

static void any_text_gives_a_plan_or_a_reason(_unused_ void **state)
{
        _cleanup_(buffer_done) struct buffer events = { 0 }, metric = { 0 }, query = { 0 };
        size_t accepted = 0;

        for (int round = 0; round < 20000; round++) {
                struct error error = { 0 };
                struct measure measure;
                struct plan *plan;

                write_jumble(&events, round % 3 ? "" : "cycles");
                write_jumble(&metric, "x=cs");
                write_jumble(&query, round % 5 ? "" : "cycles");
                int r = plan_try((struct recipe){ events.data, .metrics = round % 2 ? metric.data : NULL },
                                 &plan, &error);
                if (r >= 0) {
                        accepted++;
                        assert_consistent(plan);
                        r = plan_query(plan, query.data, &measure, &error);
                        plan_free(plan);
                }
                assert_true(r == 0 || (r == -EINVAL && error.message[0]));
        }
        assert_in_range(accepted, 2000, 18000);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(totals_never_fall),
                cmocka_unit_test(changing_ratios_find_the_true_count),
                cmocka_unit_test(merged_percentiles_match_sorted_spans),
                cmocka_unit_test(expressions_mean_what_was_written),
                cmocka_unit_test(any_text_gives_a_plan_or_a_reason),
        };
        return cmocka_run_group_tests(tests, NULL, fixture_teardown);
}
