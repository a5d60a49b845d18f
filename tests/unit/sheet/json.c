#include "tests/unit/sheet/fixture.h"

#define JSON STYLE(.format = FORMAT_JSON)

static void each_part_is_one_object(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = sheet_new();
        const struct column clock = { "task-clock", COLUMN_TOTAL, UNIT_NANOSECONDS, .id = 1 };

        add_column(sheet, "time_utc", COLUMN_TIMESTAMP, UNIT_NONE);
        assert_int_equal(sheet_add_column(sheet, &clock), 0);
        assert_string_equal(render(sheet, JSON, SHEET_RESULT), "{\"rows\":[]}\n");
        ADD_ROW(sheet, cell_count(SOME_MOMENT), cell_count((wide_t) UINT64_MAX + 2));

#define COLUMNS                                                           \
        "\"columns\":[{\"name\":\"time_utc\",\"id\":null,\"unit\":null}," \
        "{\"name\":\"task-clock\",\"id\":1,\"unit\":\"nanoseconds\"}]"
#define ROWS "\"rows\":[{\"time_utc\":\"2027-01-02T13:12:17\",\"task-clock\":18446744073709551617}]"
        assert_string_equal(render(sheet, JSON, SHEET_HEAD), "{" COLUMNS "}\n");
        assert_string_equal(render(sheet, JSON, SHEET_RESULT), "{" ROWS "}\n");
        assert_string_equal(render(sheet, JSON, SHEET_WHOLE), "{" COLUMNS "," ROWS "}\n");
}

static void an_average_has_a_unit_of_its_own(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = sheet_new();
        const struct column average = { "faults", COLUMN_GAUGE, UNIT_COUNT, .per_thread = true };

        assert_int_equal(sheet_add_column(sheet, &average), 0);
        assert_contains(render(sheet, JSON, SHEET_HEAD), "\"unit\":\"count-per-thread\"");
}

static void na_is_null_and_a_scaled_cell_has_a_share(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = pool_sheet("web");
        const struct sheet_style style = { .format = FORMAT_JSON, .decimal_comma = true, .bom = true };
        const char *text = render(sheet, &style, SHEET_WHOLE);

        assert_int_equal(text[0], '{');
        assert_contains(text, "\"ipc\":1.5,\"time\":2000000000,\"status\":\"ok\"},");
        assert_contains(text, "\"ipc\":null,\"time\":2000000000,\"status\":\"na scaled\","
                              "\"@share\":{\"page-faults\":0.25}},");
}

static void no_key_is_used_twice(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = sheet_new();
        const char *names[] = { "a", "a#2", "a", "@share", "\xff", "\\xff" };

        for (size_t i = 0; i < ELEMENTSOF(names); i++)
                add_column(sheet, names[i], COLUMN_TOTAL, UNIT_COUNT);
        assert_non_null(sheet_add_row(sheet));
        assert_string_equal(render(sheet, JSON, SHEET_RESULT),
                            "{\"rows\":[{\"a\":null,\"a#2\":null,\"a#3\":null,\"@share#2\":null,"
                            "\"\\\\xff\":null,\"\\\\xff#2\":null}]}\n");
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(each_part_is_one_object),
                cmocka_unit_test(an_average_has_a_unit_of_its_own),
                cmocka_unit_test(na_is_null_and_a_scaled_cell_has_a_share),
                cmocka_unit_test(no_key_is_used_twice),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
