#include "tests/unit/sheet/fixture.h"

#include <math.h>

#include "sheet/spreadsheet.h"

static const char *text_field(const char *text)
{
        return render_cell(FORMAT_CSV, COLUMN_TEXT, UNIT_NONE, cell_text(text));
}

static void whole_sheets(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = pool_sheet("web");
        const struct sheet_style german = { .format = FORMAT_CSV, .decimal_comma = true, .bom = true };

        assert_string_equal(render(sheet, STYLE(.format = FORMAT_CSV), SHEET_WHOLE),
                            "watch,pool,threads,task-clock,page-faults,ipc,time,status\r\n"
                            "web,gc,2,950,0,1.5,2000000000,ok\r\n"
                            "web,io-*,1200,1500000001,1234567,NA,2000000000,na scaled\r\n"
                            "web,(exited),7,12345678,42,0.1250,2000000000,ok\r\n");
        assert_string_equal(render(sheet, &german, SHEET_HEAD),
                            "\xef\xbb\xbfwatch;pool;threads;task-clock;page-faults;ipc;time;status\r\n");
        assert_non_null(
                startswith(render(sheet, &german, SHEET_RESULT), "web;gc;2;950;0;1,5;2000000000;ok\r\n"));
}

static void numbers(_unused_ void **state)
{
        const struct {
                struct cell cell;
                const char *text;
        } cases[] = {
                { cell_count(UINT64_MAX), "18446744073709551615\r\n" },
                { cell_count((wide_t) 10000000000000000000U * 1000000 + 7),
                  "10000000000000000000000007\r\n" },
                { cell_count(~(wide_t) 0), "340282366920938463463374607431768211455\r\n" },
                { cell_real(248.651), "248.6510\r\n" },
                { cell_real(-2.5), "-2.5\r\n" },
                { cell_real(-0.0), "0\r\n" },
                { cell_real(0.9999999999), "1\r\n" },
                { cell_real(1e-7 / 3), "0.0000000333333333\r\n" },
                { cell_real(123456789012.25), "123456789012.25\r\n" },
                { cell_real(1.125e-30), "1.1250e-30\r\n" },
                { cell_real(2e300), "2e+300\r\n" },
                { cell_real(INFINITY), "NA\r\n" },
                { cell_real(NAN), "NA\r\n" },
        };

        for (size_t i = 0; i < ELEMENTSOF(cases); i++)
                assert_string_equal(render_cell(FORMAT_CSV, COLUMN_GAUGE, UNIT_NONE, cases[i].cell),
                                    cases[i].text);
}

static void timestamps(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = sheet_new();

        add_column(sheet, "time_utc", COLUMN_TIMESTAMP, UNIT_NONE);
        ADD_ROW(sheet, cell_count(0));
        ADD_ROW(sheet, cell_count(SOME_MOMENT));
        assert_string_equal(render(sheet, STYLE(.format = FORMAT_CSV), SHEET_RESULT),
                            "1970-01-01T00:00:00\r\n2027-01-02T13:12:17\r\n");
        assert_string_equal(render(sheet, STYLE(.format = FORMAT_CSV, .milliseconds = true), SHEET_RESULT),
                            "1970-01-01T00:00:00.000\r\n2027-01-02T13:12:17.045\r\n");
}

static void quoting_and_escaping(_unused_ void **state)
{
        assert_string_equal(text_field("GC Thread#*"), "GC Thread#*\r\n");
        assert_string_equal(text_field("a,\"b"), "\"a,\"\"b\"\r\n");
        assert_string_equal(text_field("a\nb"), "\"a\nb\"\r\n");
        assert_string_equal(text_field("a;=1+1"), "\"a;=1+1\"\r\n");
        assert_string_equal(text_field(" 7"), "' 7\r\n");
        assert_string_equal(text_field("=SUM(1,2)"), "\"'=SUM(1,2)\"\r\n");
        assert_string_equal(text_field("工\xe4\xbd"), "工\\xe4\\xbd\r\n");
        assert_string_equal(text_field("\x1b[2J"), "\\x1b[2J\r\n");
        assert_string_equal(text_field(""), "\"\"\r\n");
}

static void column_names_are_guarded_too(_unused_ void **state)
{
        _cleanup_sheet_ struct sheet *sheet = sheet_new();

        add_column(sheet, "=1+1", COLUMN_TOTAL, UNIT_COUNT);
        add_column(sheet, "cpu/event=0x3c,umask=0/", COLUMN_TOTAL, UNIT_COUNT);
        assert_string_equal(render(sheet, STYLE(.format = FORMAT_CSV), SHEET_HEAD),
                            "'=1+1,\"cpu/event=0x3c,umask=0/\"\r\n");
}

static void what_spreadsheets_convert(_unused_ void **state)
{
        const char *converted[] = { "=1+1",  "+x",   "-bash", "@a",    "\tx",     "\rx",
                                    " =1",   "007",  " 7",    "7 ",    "1-2",     "1/2",
                                    "1e5",   "1E+5", "1,5",   ".5",    "(5)",     "5-",
                                    "12:30", "5 PM", "50%",   "$5",    "5 €",     "TRUE",
                                    "false", "Wahr", "Jan 5", "dec-1", "5. MÄRZ", "2027-01-02T13:12",
                                    "#N/A",  "１２" };
        const char *kept[] = { "",    " ",      "(exited)", "(other)", "[kernel]", "kworker/*", "worker-1",
                               "1-*", "e1",     "t-1",      "pm2",     "7z",       "0x10",      "1_000",
                               "may", "truely", "true-1",   "#1",      "a=1",      "5\xff",     "线程1" };

        for (size_t i = 0; i < ELEMENTSOF(converted); i++)
                if (!spreadsheet_would_convert(converted[i]))
                        fail_msg("'%s' is not guarded", converted[i]);
        for (size_t i = 0; i < ELEMENTSOF(kept); i++)
                if (spreadsheet_would_convert(kept[i]))
                        fail_msg("'%s' is guarded needlessly", kept[i]);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(whole_sheets),
                cmocka_unit_test(numbers),
                cmocka_unit_test(timestamps),
                cmocka_unit_test(quoting_and_escaping),
                cmocka_unit_test(column_names_are_guarded_too),
                cmocka_unit_test(what_spreadsheets_convert),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
