#include "tests/unit/sheet/fixture.h"

static void keeps_texts_and_starts_rows_as_na(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = sheet_new();
        _cleanup_(buffer_done) struct buffer text = { 0 };

        add_column(sheet, "pool", COLUMN_TEXT, UNIT_NONE);
        for (size_t i = 0; i < 600; i++) {
                buffer_puts(&text, "0123456789");
                ADD_ROW(sheet, cell_text(sheet_keep(sheet, text.data)));
        }
        for (size_t i = 0; i < 600; i++)
                assert_string_equal(sheet_row(sheet, i)->text, text.data + 10 * (599 - i));
        assert_int_equal(sheet_add_column(sheet, sheet_column(sheet, 0)), -EBUSY);

        sheet_clear_rows(sheet);
        assert_int_equal(sheet_add_row(sheet)->kind, CELL_NA);
        assert_int_equal(sheet_row_count(sheet), 1);
}

static void assert_pools(const char *column, size_t limit, const char *expected)
{
        _cleanup_sheet_ struct sheet *sheet = pool_sheet("web");
        _cleanup_(buffer_done) struct buffer pools = { 0 };
        struct error error;

        assert_int_equal(sheet_sort(sheet, column, limit, &error), 0);
        for (size_t i = 0; i < sheet_row_count(sheet); i++)
                buffer_printf(&pools, "%s ", sheet_row(sheet, i)[1].text);
        assert_string_equal(buffer_text(&pools), expected);
}

static void sorts(_unused_ void **state)
{
        assert_pools(NULL, SIZE_MAX, "io-* (exited) gc ");
        assert_pools(NULL, 2, "io-* (exited) ");
        assert_pools(NULL, 0, "");
        assert_pools("ipc", SIZE_MAX, "gc (exited) io-* ");
        assert_pools("100", SIZE_MAX, "gc (exited) io-* ");
        assert_pools("pool", SIZE_MAX, "(exited) gc io-* ");
        assert_pools("-1", SIZE_MAX, "(exited) gc io-* ");
}

static void a_limit_keeps_the_first_rows_in_order(_unused_ void **state)
{
        enum {
                ROWS = 101
        };

        for (size_t stride = 1; stride < ROWS; stride += 11)
                for (size_t limit = 1; limit <= ROWS + 1; limit++) {
                        _cleanup_sheet_ struct sheet *sheet = sheet_new();
                        struct error error;

                        add_column(sheet, "n", COLUMN_TOTAL, UNIT_COUNT);
                        for (size_t i = 0; i < ROWS; i++)
                                ADD_ROW(sheet, cell_count(i * stride % ROWS));
                        assert_int_equal(sheet_sort(sheet, NULL, limit, &error), 0);
                        assert_int_equal(sheet_row_count(sheet), MIN(limit, ROWS));
                        for (size_t i = 0; i < sheet_row_count(sheet); i++)
                                assert_int_equal(sheet_row(sheet, i)->count, ROWS - 1 - i);
                }
}

static void sorts_wide_counts_exactly_and_ids_by_value(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = sheet_new();
        wide_t huge = (wide_t) 1 << 100;
        struct error error;

        add_column(sheet, "pid", COLUMN_ID, UNIT_NONE);
        add_column(sheet, "n", COLUMN_TOTAL, UNIT_COUNT);
        ADD_ROW(sheet, cell_count(1), cell_real(__builtin_nan("")));
        ADD_ROW(sheet, BLANK, cell_count(huge));
        ADD_ROW(sheet, cell_count(10), cell_count(huge));
        ADD_ROW(sheet, cell_count(9), cell_count(huge));
        ADD_ROW(sheet, cell_count(11), cell_count(huge + 1));
        assert_int_equal(sheet_sort(sheet, NULL, SIZE_MAX, &error), 0);
        assert_string_equal(render(sheet, STYLE(.format = FORMAT_CSV), SHEET_RESULT),
                            "11,1267650600228229401496703205377\r\n"
                            "9,1267650600228229401496703205376\r\n"
                            "10,1267650600228229401496703205376\r\n"
                            ",1267650600228229401496703205376\r\n"
                            "1,NA\r\n");
}

static void names_the_nearest_column_and_format(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = pool_sheet("web");
        struct error error;
        enum format format;

        assert_int_equal(sheet_sort(sheet, "page-fautls", 1, &error), -EINVAL);
        assert_contains(error.remedy, "'page-faults'");
        assert_int_equal(sheet_row_count(sheet), 3);
        assert_int_equal(sheet_sort(sheet, "-2147483648", 1, &error), -EINVAL);

        assert_int_equal(format_from_name("json", &format, &error), 0);
        assert_int_equal(format, FORMAT_JSON);
        assert_int_equal(format_from_name("cvs", &format, &error), -EINVAL);
        assert_contains(error.remedy, "'csv'");
        assert_int_equal(format_from_name("yaml-1.2", &format, &error), -EINVAL);
        assert_contains(error.remedy, "printf, csv, json or prometheus");
}

static void batches_give_the_same_bytes_as_one_sheet(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *whole = pool_sheet("web"), *batch = pool_sheet("web");

        for (enum format format = FORMAT_PRINTF; format <= FORMAT_JSON; format++) {
                _cleanup_(buffer_done) struct buffer out = { 0 };
                struct sheet_stream stream = { .style = { .format = format, .bom = true } };

                for (size_t i = 0; i < sheet_row_count(whole); i++) {
                        sheet_clear_rows(batch);
                        assert_int_equal(sheet_stream_add(&stream, batch, &out), 0);
                        add_row(batch, sheet_row(whole, i));
                        assert_int_equal(sheet_stream_add(&stream, batch, &out), 0);
                }
                assert_int_equal(sheet_stream_end(&stream, &out), 0);
                assert_string_equal(out.data, render(whole, &stream.style, SHEET_WHOLE));
        }
}

static void a_failed_buffer_is_reported(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = pool_sheet("web");

        for (enum format format = FORMAT_PRINTF; format <= FORMAT_PROMETHEUS; format++) {
                _cleanup_(buffer_done) struct buffer out = { .failed = true };
                assert_int_equal(sheet_render(sheet, STYLE(.format = format), SHEET_WHOLE, &out), -ENOMEM);
        }
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(keeps_texts_and_starts_rows_as_na),
                cmocka_unit_test(sorts),
                cmocka_unit_test(a_limit_keeps_the_first_rows_in_order),
                cmocka_unit_test(sorts_wide_counts_exactly_and_ids_by_value),
                cmocka_unit_test(names_the_nearest_column_and_format),
                cmocka_unit_test(batches_give_the_same_bytes_as_one_sheet),
                cmocka_unit_test(a_failed_buffer_is_reported),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
