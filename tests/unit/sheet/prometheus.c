#include "tests/unit/sheet/fixture.h"

#define PROMETHEUS STYLE(.format = FORMAT_PROMETHEUS)

static void sheets_share_their_families(_unused_ void **state)
{
        require_promtool();
        _cleanup_sheet_ struct sheet *web = pool_sheet("web"), *db = pool_sheet("db");
        _cleanup_(buffer_done) struct buffer out = { 0 };

        assert_int_equal(sheet_render_prometheus((const struct sheet *[]){ web, db }, 2, &out), 0);
        assert_contains(out.data,
                        "# HELP threadperf_task_clock_seconds_total Total of task-clock in the window.\n"
                        "# TYPE threadperf_task_clock_seconds_total counter\n"
                        "threadperf_task_clock_seconds_total{watch=\"web\",pool=\"gc\"} 0.000000950\n"
                        "threadperf_task_clock_seconds_total{watch=\"web\",pool=\"io-*\"} 1.500000001\n"
                        "threadperf_task_clock_seconds_total{watch=\"web\",pool=\"(exited)\"} 0.012345678\n"
                        "threadperf_task_clock_seconds_total{watch=\"db\",pool=\"gc\"} 0.000000950\n");
        assert_contains(out.data, "# TYPE threadperf_ipc gauge\n"
                                  "threadperf_ipc{watch=\"web\",pool=\"gc\"} 1.5\n"
                                  "threadperf_ipc{watch=\"web\",pool=\"(exited)\"} 0.1250\n");
        assert_contains(out.data, "threadperf_status{watch=\"db\",pool=\"gc\",status=\"ok\"} 1\n"
                                  "threadperf_status{watch=\"db\",pool=\"io-*\",status=\"na\"} 1\n"
                                  "threadperf_status{watch=\"db\",pool=\"io-*\",status=\"scaled\"} 1\n");
        assert_contains(out.data, "threadperf_window_seconds{watch=\"db\",pool=\"gc\"} 2.000000000\n");
        assert_promtool_accepts(out.data);
}

static void base_units(_unused_ void **state)
{
        assert_contains(render_cell(FORMAT_PROMETHEUS, COLUMN_GAUGE, UNIT_PERCENT, cell_real(42)),
                        "threadperf_x_ratio{} 0.42\n");
        assert_contains(
                render_cell(FORMAT_PROMETHEUS, COLUMN_GAUGE, UNIT_NANOSECONDS_PER_SECOND, cell_real(5e8)),
                "threadperf_x_seconds_per_second{} 0.5\n");
        assert_string_equal(render_cell(FORMAT_PROMETHEUS, COLUMN_TOTAL, UNIT_COUNT, NA), "");
}

static void names_are_valid_and_distinct_whatever_the_tags(_unused_ void **state)
{
        require_promtool();
        _cleanup_sheet_ struct sheet *sheet = sheet_new();
        const char *tags[] = { "x-y",          "x.y",  "x_y_2",     "camelCase", "cycles:h", "wait_ms",
                               "milliseconds", "bits", "hit_count", "sum",       "x_total",  "my.gauge",
                               "线程",         "",     "a\n\"\\",   "le",        "status",   "9" };

        for (size_t i = 0; i < ELEMENTSOF(tags); i++) {
                add_column(sheet, tags[i], COLUMN_ID, UNIT_NONE);
                add_column(sheet, tags[i], COLUMN_TOTAL, UNIT_COUNT);
                add_column(sheet, tags[i], COLUMN_GAUGE, UNIT_NONE);
                add_column(sheet, tags[i], COLUMN_GAUGE, UNIT_NANOSECONDS);
        }
        add_column(sheet, "status", COLUMN_STATUS, UNIT_NONE);
        struct cell *row = sheet_add_row(sheet);
        for (size_t i = 0; i < sheet_column_count(sheet); i++)
                row[i] = cell_count(1);

        const char *text = render(sheet, PROMETHEUS, SHEET_WHOLE);
        assert_contains(text, "# HELP threadperf_x_y_total Total of x-y ");
        assert_contains(text, "# HELP threadperf_x_y_2_total Total of x.y ");
        assert_contains(text, "# HELP threadperf_x_y_2_2_total Total of x_y_2 ");
        assert_contains(text, "# TYPE threadperf_status gauge\nthreadperf_status{x_y=");
        assert_contains(text, "# HELP threadperf_status 1 for each word");
        assert_promtool_accepts(text);
}

static void rows_with_like_labels_stay_apart(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = sheet_new();

        add_column(sheet, "tid", COLUMN_ID, UNIT_NONE);
        add_column(sheet, "thread", COLUMN_TEXT, UNIT_NONE);
        add_column(sheet, "n", COLUMN_TOTAL, UNIT_COUNT);
        ADD_ROW(sheet, cell_count(7), cell_text("a"), cell_count(1));
        ADD_ROW(sheet, cell_count(7), cell_text("a"), cell_count(2));
        ADD_ROW(sheet, BLANK, cell_text("\"\n\\\xff"), cell_count(3));
        assert_contains(render(sheet, PROMETHEUS, SHEET_WHOLE),
                        "threadperf_n_total{tid=\"7\",thread=\"a\"} 1\n"
                        "threadperf_n_total{tid=\"7\",thread=\"a\",repeat=\"2\"} 2\n"
                        "threadperf_n_total{thread=\"\\\"\\n\\\\\\\\xff\"} 3\n");
}

static void a_step_gives_gauges_with_timestamps(_unused_ void **state)
{
        require_promtool();
        _cleanup_sheet_ struct sheet *sheet = sheet_new();
        _cleanup_(buffer_done) struct buffer out = { 0 };
        struct sheet_stream stream = { .style.format = FORMAT_PROMETHEUS };

        add_column(sheet, "time_utc", COLUMN_TIMESTAMP, UNIT_NONE);
        add_column(sheet, "n", COLUMN_TOTAL, UNIT_COUNT);
        ADD_ROW(sheet, cell_count(SOME_MOMENT), cell_count(5));
        ADD_ROW(sheet, cell_count(SOME_MOMENT + 1000000000), cell_count(3));
        assert_int_equal(sheet_stream_add(&stream, sheet, &out), 0);
        assert_int_equal(sheet_stream_add(&stream, sheet, &out), -EOPNOTSUPP);
        assert_contains(out.data,
                        "# TYPE threadperf_step_n gauge\n"
                        "threadperf_step_n{} 5 1798895537045\nthreadperf_step_n{} 3 1798895538045\n");
        assert_promtool_accepts(out.data);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(sheets_share_their_families),
                cmocka_unit_test(base_units),
                cmocka_unit_test(names_are_valid_and_distinct_whatever_the_tags),
                cmocka_unit_test(rows_with_like_labels_stay_apart),
                cmocka_unit_test(a_step_gives_gauges_with_timestamps),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
