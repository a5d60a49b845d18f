#include "tests/unit/sheet/fixture.h"

#include <stdio.h>

#include "base/clock.h"
#include "sheet/chart.h"

#define START (SOME_MOMENT / NSEC_PER_SEC * NSEC_PER_SEC)

struct drawing {
        struct sheet *batch;
        struct chart *chart;
        struct buffer svg;
};

static int set_up(void **state)
{
        static struct drawing drawing;
        struct error error;

        drawing = (struct drawing){ .batch = sheet_new() };
        add_column(drawing.batch, "time_utc", COLUMN_TIMESTAMP, UNIT_NONE);
        add_column(drawing.batch, "watch", COLUMN_TEXT, UNIT_NONE);
        add_column(drawing.batch, "pool", COLUMN_TEXT, UNIT_NONE);
        add_column(drawing.batch, "full", COLUMN_GAUGE, UNIT_PERCENT);
        add_column(drawing.batch, "task-clock", COLUMN_TOTAL, UNIT_NANOSECONDS);
        add_column(drawing.batch, "time", COLUMN_TIME, UNIT_NANOSECONDS);
        add_column(drawing.batch, "status", COLUMN_STATUS, UNIT_NONE);
        *state = &drawing;
        return chart_new(drawing.batch, NULL, NSEC_PER_SEC, &drawing.chart, &error);
}

static int tear_down(void **state)
{
        struct drawing *drawing = *state;

        sheet_free(drawing->batch);
        chart_free(drawing->chart);
        buffer_done(&drawing->svg);
        return 0;
}

/* Below zero is downtime. */
static void add(struct drawing *drawing, uint64_t second, const char *pool, int milliseconds)
{
        bool down = milliseconds < 0;

        sheet_clear_rows(drawing->batch);
        ADD_ROW(drawing->batch, cell_count(START + second * NSEC_PER_SEC), cell_text("web"), cell_text(pool),
                NA, down ? NA : cell_count((wide_t) milliseconds * NSEC_PER_MSEC),
                cell_count(down ? 0 : NSEC_PER_SEC), cell_count(down ? STATUS_GAP : 0));
        assert_int_equal(chart_add(drawing->chart, drawing->batch), 0);
}

static const char *draw(struct drawing *drawing)
{
        assert_int_equal(chart_render_svg(drawing->chart, &drawing->svg), 0);
        return drawing->svg.data;
}

static void test_bands_stack_largest_first(void **state)
{
        for (uint64_t second = 0; second < 2; second++) {
                add(*state, second, "small", 250);
                add(*state, second, "large", 750);
        }
        const char *svg = draw(*state);
        assert_contains(svg, "task-clock of watch web");
        assert_contains(svg, "2027-01-02 13:12:17 to 2027-01-02 13:12:19 UTC");
        /* The plot reaches from 0 at y = 3800 to one CPU at y = 600. */
        assert_contains(svg, "V1400H5200V1400H9600Z'><title>large");
        assert_contains(svg, "V1400H800V600H5200V600H9600Z'><title>small");
        assert_contains(svg, "large<tspan dx='12' fill='#666'>mean 0.75 CPUs");
        assert_null(strstr(svg, "gap"));
}

static void test_downtime_is_a_gap_and_dilutes_no_mean(void **state)
{
        add(*state, 0, "a", 500);
        add(*state, 1, "a", -1);
        add(*state, 2, "a", -1);
        add(*state, 3, "a", 500);
        const char *svg = draw(*state);
        assert_contains(svg, "class='gap' x='300' y='60' width='440'");
        assert_contains(svg, "mean 0.50 CPUs");
}

static void test_a_step_without_rows_is_idle(void **state)
{
        add(*state, 0, "a", 500);
        add(*state, 9999, "a", 500);
        assert_contains(draw(*state), "mean 0.0001 CPUs");
}

static void add_busy(struct drawing *drawing, uint64_t second, uint64_t seconds)
{
        sheet_clear_rows(drawing->batch);
        ADD_ROW(drawing->batch, cell_count(START + second * NSEC_PER_SEC), cell_text("web"), cell_text("a"),
                NA, cell_count(seconds * NSEC_PER_SEC / 2), cell_count((wide_t) seconds * NSEC_PER_SEC),
                cell_count(0));
        assert_int_equal(chart_add(drawing->chart, drawing->batch), 0);
}

static void test_the_steps_within_a_long_one_are_not_idle(void **state)
{
        add_busy(*state, 0, 3);
        add_busy(*state, 3, 1);
        const char *svg = draw(*state);
        assert_contains(svg, "class='gap' x='300' y='60' width='440'");
        assert_contains(svg, "mean 0.50 CPUs");
}

static void test_a_first_step_that_was_cut_stays_apart_from_the_second(void **state)
{
        struct drawing *drawing = *state;
        struct error error;

        chart_free(drawing->chart);
        assert_int_equal(chart_new(drawing->batch, NULL, 60 * NSEC_PER_SEC, &drawing->chart, &error), 0);
        add_busy(drawing, 0, 43);
        add_busy(drawing, 43, 60);
        const char *svg = draw(drawing);
        assert_contains(svg, "mean 0.50 CPUs");
        assert_contains(svg, "2027-01-02 13:12:00 to 2027-01-02 13:14:00 UTC");
}

static void test_size_is_bounded_and_nothing_is_lost(void **state)
{
        for (uint64_t second = 0; second < 20000; second++) {
                char pool[32];
                snprintf(pool, sizeof(pool), "job-%ju", (uintmax_t) second);
                add(*state, second, pool, 100);
                add(*state, second, "steady", 400);
                if (second >= 10000)
                        add(*state, second, "late", 600);
        }
        const char *svg = draw(*state);
        assert_true(strlen(svg) < 128000);
        assert_contains(svg, "steady<tspan dx='12' fill='#666'>mean 0.40 CPUs");
        assert_contains(svg, "late<tspan dx='12' fill='#666'>mean at least 0.30 CPUs");
        assert_contains(svg, "all other pools<tspan dx='12' fill='#666'>mean 0.10 CPUs");
}

static void test_names_stay_text(void **state)
{
        add(*state, 0, "<script>&\x01\xff\xef\xbf\xbf]]>", 1);
        const char *svg = draw(*state);
        assert_contains(svg, "&#60;script&#62;&#38;\\x01\\xff\\uffff]]&#62;");

        int status = run_program((const char *[]){ "xmllint", "--noout", "-", NULL }, svg);
        if (status == -ENOENT) {
                print_message("# xmllint is not installed\n");
                skip();
        }
        assert_int_equal(status, 0);
}

static void test_no_rows(void **state)
{
        assert_contains(draw(*state), "no data");
}

static void test_a_ratio_is_refused(void **state)
{
        const struct drawing *drawing = *state;
        struct chart *chart;
        struct error error;

        assert_int_equal(chart_new(drawing->batch, "full", NSEC_PER_SEC, &chart, &error), -EINVAL);
        assert_contains(error.message, "does not add up");
        assert_int_equal(chart_new(drawing->batch, "task-clok", NSEC_PER_SEC, &chart, &error), -EINVAL);
        assert_contains(error.remedy, "task-clock");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
        const struct CMUnitTest tests[] = {
                TEST(test_bands_stack_largest_first),
                TEST(test_downtime_is_a_gap_and_dilutes_no_mean),
                TEST(test_a_step_without_rows_is_idle),
                TEST(test_the_steps_within_a_long_one_are_not_idle),
                TEST(test_a_first_step_that_was_cut_stays_apart_from_the_second),
                TEST(test_size_is_bounded_and_nothing_is_lost),
                TEST(test_names_stay_text),
                TEST(test_no_rows),
                TEST(test_a_ratio_is_refused),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
