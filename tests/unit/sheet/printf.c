#include "tests/unit/sheet/fixture.h"

#define HEAD "watch  pool             threads  task-clock  page-faults         ipc       time  status\n"
#define RESULT                                                                                         \
        "web    gc                     2      950 ns            0        1.50     2.00 s  ok\n"        \
        "web    io-*               1,200      1.50 s    1,234,567          NA     2.00 s  na scaled\n" \
        "web    (exited)               7    12.35 ms           42        0.13     2.00 s  ok\n"

static void head_and_result_make_the_whole(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = pool_sheet("web");

        assert_string_equal(render(sheet, STYLE(0), SHEET_WHOLE), HEAD RESULT);
        assert_string_equal(render(sheet, STYLE(0), SHEET_RESULT), RESULT);
        assert_contains(render(sheet, STYLE(.decimal_comma = true), SHEET_RESULT), "1,50 s    1.234.567");
        sheet_clear_rows(sheet);
        assert_string_equal(render(sheet, STYLE(0), SHEET_HEAD), HEAD);
}

static void quantities(_unused_ void **state)
{
        const struct {
                enum unit unit;
                struct cell cell;
                const char *text;
        } cases[] = {
                { UNIT_NANOSECONDS, cell_count(0), "0 ns\n" },
                { UNIT_NANOSECONDS, cell_count(1000), "1.00 us\n" },
                { UNIT_NANOSECONDS, cell_count(999999999), "1.00 s\n" },
                { UNIT_NANOSECONDS, cell_real(1800e9), "30.00 min\n" },
                { UNIT_NANOSECONDS, cell_real(7200e9), "2.00 h\n" },
                { UNIT_NANOSECONDS, cell_count((wide_t) 1 << 70), "37,410.69 y\n" },
                { UNIT_NANOSECONDS, cell_real(-2500), "-2.50 us\n" },
                { UNIT_NANOSECONDS_PER_SECOND, cell_real(2.5e8), "250.00 ms/s\n" },
                { UNIT_PER_SECOND, cell_real(1234.5), "1,234.50/s\n" },
                { UNIT_PER_SECOND, NA, "NA\n" },
                { UNIT_PERCENT, cell_real(99.999), "100.00%\n" },
                { UNIT_PERCENT, cell_real(0.000123), "0.00012%\n" },
                { UNIT_COUNT, cell_count(~(wide_t) 0),
                  "340,282,366,920,938,463,463,374,607,431,768,211,455\n" },
        };

        for (size_t i = 0; i < ELEMENTSOF(cases); i++)
                assert_string_equal(render_cell(FORMAT_PRINTF, COLUMN_GAUGE, cases[i].unit, cases[i].cell),
                                    cases[i].text);
        assert_string_equal(render_cell(FORMAT_PRINTF, COLUMN_ID, UNIT_NONE, cell_count(12345)), "12345\n");
}

static void odd_names_stay_in_line(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = sheet_new();
        const char *names[] = { "工作线程", "e\xcc\x81", "a\n\xe5", "", "end " };

        add_column(sheet, "\x1b[m", COLUMN_TEXT, UNIT_NONE);
        add_column(sheet, "n", COLUMN_TOTAL, UNIT_COUNT);
        for (size_t i = 0; i < ELEMENTSOF(names); i++)
                ADD_ROW(sheet, cell_text(names[i]), cell_count(i));
        assert_string_equal(render(sheet, STYLE(.fit = true), SHEET_WHOLE), "\\x1b[m     n\n"
                                                                            "工作线程   0\n"
                                                                            "e\xcc\x81          1\n"
                                                                            "a\\x0a\\xe5  2\n"
                                                                            "-          3\n"
                                                                            "end\\x20    4\n");
}

static void an_overlong_cell_is_whole_and_the_row_gets_back_in_line(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = pool_sheet("a-long-watch-name");

        assert_contains(render(sheet, STYLE(0), SHEET_WHOLE),
                        HEAD "a-long-watch-name  gc         2      950 ns  ");
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(head_and_result_make_the_whole),
                cmocka_unit_test(quantities),
                cmocka_unit_test(odd_names_stay_in_line),
                cmocka_unit_test(an_overlong_cell_is_whole_and_the_row_gets_back_in_line),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
