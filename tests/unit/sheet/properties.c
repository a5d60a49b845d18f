/* Seeded random sheets, read back by other code than that which wrote them. */
#include "tests/unit/sheet/fixture.h"

#include <csv.h>
#include <json-c/json.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"

enum {
        ROUNDS = 300,
        ROWS = 12,
        COLUMNS = 4,
        NAME_SIZE = 32,
};

static unsigned short seed[3] = { 0x7468, 0x7270, 0x6572 };

static size_t random_below(size_t limit)
{
        return (size_t) nrand48(seed) % limit;
}

static const char *random_name(char name[NAME_SIZE])
{
        static const char *const pieces[] = { ",",  ";", "\"", "\n", "\r", "\t", " ",
                                              "\\", "=", "-",  "7",  "e",  "ä",  "线" };
        char *end = name;

        for (size_t n = random_below(8); n > 0; n--)
                if (random_below(3) == 0)
                        *end++ = (char) (1 + random_below(255));
                else
                        end = stpcpy(end, pieces[random_below(ELEMENTSOF(pieces))]);
        *end = '\0';
        return name;
}

static double random_real(int exponents)
{
        return ldexp(erand48(seed) - 0.5, (int) random_below(2 * (size_t) exponents) - exponents);
}

static wide_t random_count(void)
{
        wide_t count = 0;
        for (size_t n = random_below(9); n > 0; n--)
                count = count << 16 | random_below(1 << 16);
        return count;
}

static struct sheet *random_sheet(void)
{
        struct sheet *sheet = sheet_new();
        char name[NAME_SIZE];

        add_column(sheet, random_name(name), COLUMN_TEXT, UNIT_NONE);
        add_column(sheet, random_name(name), COLUMN_TOTAL, (enum unit) random_below(UNIT_PERCENT + 1));
        add_column(sheet, random_name(name), COLUMN_GAUGE, (enum unit) random_below(UNIT_PERCENT + 1));
        add_column(sheet, random_name(name), COLUMN_TEXT, UNIT_NONE);
        for (size_t i = 0; i < ROWS; i++) {
                const char *first = sheet_keep(sheet, random_name(name));
                const char *last = sheet_keep(sheet, random_name(name));
                ADD_ROW(sheet, cell_text(first), cell_count(random_count()), cell_real(random_real(90)),
                        cell_text(last));
        }
        return sheet;
}

struct csv_reader {
        const struct sheet *sheet;
        size_t line;
        size_t field;
};

static void on_field(void *bytes, _unused_ size_t size, void *userdata)
{
        struct csv_reader *reader = userdata;
        _cleanup_(buffer_done) struct buffer expected = { 0 };
        size_t index = reader->field++;
        const char *field = bytes;

        assert_in_range(index, 0, COLUMNS - 1);
        struct cell cell = reader->line == 0 ? cell_text(sheet_column(reader->sheet, index)->name)
                                             : sheet_row(reader->sheet, reader->line - 1)[index];
        if (cell.kind != CELL_TEXT)
                return;

        assert_true(!*field || !strchr("=+-@\t\r", *field));
        text_add_printable_lines(&expected, cell.text);
        assert_string_equal(field + (*field == '\'' && *cell.text != '\''), expected.data);
}

static void on_line(_unused_ int terminator, void *userdata)
{
        struct csv_reader *reader = userdata;

        assert_int_equal(TAKE(reader->field, 0), COLUMNS);
        reader->line++;
}

static void csv_reads_back(_unused_ void **state)
{
        for (size_t round = 0; round < ROUNDS; round++) {
                _cleanup_sheet_ struct sheet *sheet = random_sheet();
                bool comma = round % 2;
                const char *text =
                        render(sheet, STYLE(.format = FORMAT_CSV, .decimal_comma = comma), SHEET_WHOLE);

                _cleanup_(csv_free) struct csv_parser parser;
                struct csv_reader reader = { .sheet = sheet };
                assert_int_equal(csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL), 0);
                csv_set_delim(&parser, comma ? ';' : ',');
                assert_int_equal(csv_parse(&parser, text, strlen(text), on_field, on_line, &reader),
                                 strlen(text));
                assert_int_equal(csv_fini(&parser, on_field, on_line, &reader), 0);
                assert_int_equal(reader.line, ROWS + 1);
        }
}

static void json_reads_back(_unused_ void **state)
{
        for (size_t round = 0; round < ROUNDS; round++) {
                _cleanup_sheet_ struct sheet *sheet = random_sheet();
                const char *text = render(sheet, STYLE(.format = FORMAT_JSON), SHEET_WHOLE);
                assert_string_equal(strchr(text, '\n'), "\n");

                json_tokener *tokener = json_tokener_new();
                json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
                json_object *root = json_tokener_parse_ex(tokener, text, -1), *key, *rows;
                assert_int_equal(json_pointer_get(root, "/columns/3/name", &key), 0);
                assert_int_equal(json_pointer_get(root, "/rows", &rows), 0);
                assert_int_equal(json_object_array_length(rows), ROWS);

                for (size_t i = 0; i < ROWS; i++) {
                        _cleanup_(buffer_done) struct buffer expected = { 0 };
                        json_object *row = json_object_array_get_idx(rows, i);
                        json_object *name = json_object_object_get(row, json_object_get_string(key));
                        text_add_valid(&expected, sheet_row(sheet, i)[3].text);
                        assert_int_equal(json_object_object_length(row), COLUMNS);
                        assert_string_equal(json_object_get_string(name), expected.data);
                }
                json_object_put(root);
                json_tokener_free(tokener);
        }
}

static void prometheus_reads_back(_unused_ void **state)
{
        require_promtool();
        _cleanup_(buffer_done) struct buffer out = { 0 };
        struct sheet *sheets[ROUNDS];

        for (size_t i = 0; i < ROUNDS; i++)
                sheets[i] = random_sheet();
        assert_int_equal(sheet_render_prometheus((const struct sheet *const *) sheets, ROUNDS, &out), 0);
        for (size_t i = 0; i < ROUNDS; i++)
                sheet_free(sheets[i]);
        assert_promtool_accepts(out.data);
}

static void every_format_is_valid_utf8(_unused_ void **state)
{
        assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
        for (size_t round = 0; round < ROUNDS; round++) {
                _cleanup_sheet_ struct sheet *sheet = random_sheet();
                for (enum format format = FORMAT_PRINTF; format <= FORMAT_PROMETHEUS; format++) {
                        const char *text = render(sheet, STYLE(.format = format), SHEET_WHOLE);
                        assert_int_not_equal(mbstowcs(NULL, text, 0), (size_t) -1);
                        assert_null(strchr(text, '\x1b'));
                        assert_true(format != FORMAT_PRINTF || !strstr(text, " \n"));
                }
        }
        assert_non_null(setlocale(LC_CTYPE, "C"));
}

static void numbers_read_back(_unused_ void **state)
{
        _cleanup_(buffer_done) struct buffer out = { 0 };

        for (size_t round = 0; round < 100000; round++) {
                wide_t count = random_count(), read = 0;
                buffer_clear(&out);
                cell_render_bare((struct cell[]){ cell_count(count) }, &out);
                for (const char *digit = out.data; *digit; digit++)
                        read = read * 10U + (uint8_t) (*digit - '0');
                assert_true(read == count && (count == 0 || out.data[0] != '0'));

                double real = random_real(round % 2 ? 30 : 1000);
                char *end;
                buffer_clear(&out);
                cell_render_bare((struct cell[]){ cell_real(real) }, &out);
                if (fabs(strtod(out.data, &end) - real) > fabs(real) * 5.1e-9 || *end)
                        fail_msg("%.17g is written as %s", real, out.data);
                const char *point = strchr(out.data, '.');
                assert_true(!point || strspn(point + 1, "0123456789") != 3);
        }
}

/* Against the C library, which rounds correctly. Ties could go either way, and do not come up. */
static void reals_have_nine_digits(_unused_ void **state)
{
        _cleanup_(buffer_done) struct buffer out = { 0 };

        for (size_t round = 0; round < 20000; round++) {
                double real = (1 + 9 * erand48(seed)) * pow(10, (double) random_below(19) - 12);
                char expected[32];

                buffer_clear(&out);
                cell_render_bare((struct cell[]){ cell_real(real) }, &out);
                (void) snprintf(expected, sizeof(expected), "%.8e", real);
                if (strtod(out.data, NULL) != strtod(expected, NULL))
                        fail_msg("%s is written as %s", expected, out.data);
        }
}

static struct cell random_key(size_t kind)
{
        if (random_below(10) == 0)
                return (struct cell){ .kind = CELL_NA };
        if (kind == 0)
                return cell_count(random_below(3));
        if (kind == 1)
                return cell_count(random_below(1 << 30));
        if (kind == 2)
                return cell_real(random_below(2) ? random_real(30) : 0.0 * random_real(1));
        return random_below(2) ? cell_real(random_real(60)) : cell_count(random_count());
}

static double key_number(const struct cell *cell)
{
        return cell->kind == CELL_NA ? -INFINITY : cell_number(cell);
}

/* Long sheets are sorted another way than short ones. */
static void long_sheets_sort_by_event_then_labels(_unused_ void **state)
{
        for (size_t round = 0; round < 48; round++) {
                _cleanup_sheet_ struct sheet *sheet = sheet_new();
                size_t count = 2 + random_below(2000);
                struct error error;

                add_column(sheet, "name", COLUMN_TEXT, UNIT_NONE);
                add_column(sheet, "pid", COLUMN_ID, UNIT_NONE);
                add_column(sheet, "event", COLUMN_GAUGE, UNIT_NONE);
                add_column(sheet, "arrival", COLUMN_THREADS, UNIT_NONE);
                for (size_t i = 0; i < count; i++)
                        ADD_ROW(sheet, cell_text(round % 3 == 0 && random_below(2) ? "b" : "a"),
                                cell_count(random_below(600)), random_key(round % 4), cell_count(i));
                assert_int_equal(sheet_sort(sheet, NULL, SIZE_MAX, &error), 0);
                assert_int_equal(sheet_row_count(sheet), count);

                for (size_t i = 1; i < count; i++) {
                        const struct cell *a = sheet_row(sheet, i - 1), *b = sheet_row(sheet, i);
                        int by_name = strcmp(a[0].text, b[0].text);

                        if (key_number(&a[2]) != key_number(&b[2]))
                                assert_true(key_number(&a[2]) > key_number(&b[2]));
                        else if (by_name != 0)
                                assert_true(by_name < 0);
                        else if (a[1].count != b[1].count)
                                assert_true(a[1].count < b[1].count);
                        else
                                assert_true(a[3].count < b[3].count);
                }
        }
}

/* Few machines have such a locale installed, so the test compiles one. */
static bool enter_german_locale(void)
{
        char directory[] = "/tmp/threadperf-locale-XXXXXX", path[sizeof(directory) + sizeof("/de")];

        assert_non_null(mkdtemp(directory));
        (void) snprintf(path, sizeof(path), "%s/de", directory);
        run_program((const char *[]){ "localedef", "-i", "de_DE", "-f", "ISO-8859-1", path, NULL }, "");
        setenv("LOCPATH", directory, 1);
        bool entered = setlocale(LC_ALL, "de");
        unsetenv("LOCPATH");
        assert_int_equal(run_program((const char *[]){ "rm", "-r", directory, NULL }, ""), 0);
        return entered;
}

static void render_all(const struct sheet *sheet, struct buffer *out)
{
        for (enum format format = FORMAT_PRINTF; format <= FORMAT_PROMETHEUS; format++)
                assert_int_equal(sheet_render(sheet, STYLE(.format = format), SHEET_WHOLE, out), 0);
}

static void the_locale_changes_no_byte(_unused_ void **state)
{
        struct buffer german = { 0 }, plain = { 0 };

        if (!enter_german_locale()) {
                print_message("# the source of de_DE is not installed (Debian: locales)\n");
                skip();
        }
        _cleanup_sheet_ struct sheet *sheet = random_sheet();
        render_all(sheet, &german);
        assert_string_equal(localeconv()->decimal_point, ",");
        assert_non_null(setlocale(LC_ALL, "C"));
        render_all(sheet, &plain);
        assert_string_equal(german.data, plain.data);
        buffer_done(&german);
        buffer_done(&plain);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(csv_reads_back),
                cmocka_unit_test(json_reads_back),
                cmocka_unit_test(every_format_is_valid_utf8),
                cmocka_unit_test(numbers_read_back),
                cmocka_unit_test(reals_have_nine_digits),
                cmocka_unit_test(long_sheets_sort_by_event_then_labels),
                cmocka_unit_test(the_locale_changes_no_byte),
                cmocka_unit_test(prometheus_reads_back),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
