#include "tests/support/unit.h"

#include "base/cleanup.h"
#include "wire/line.h"

static void words_as_people_type_them(_unused_ void **state)
{
        char line[] = "  a\t'GC Thread#*' \"it's\" b\\ c --x='1 2'3 '' \\x41\\xff\\\\ \r";
        const char *expected[] = { "a", "GC Thread#*", "it's", "b c", "--x=1 23", "", "A\xff\\" };
        _cleanup_(words_done) struct words words = { 0 };
        struct error error;

        assert_int_equal(line_split(line, strlen(line), &words, &error), 0);
        assert_int_equal(words.count, ELEMENTSOF(expected));
        for (size_t i = 0; i < words.count; i++)
                assert_string_equal(words.items[i], expected[i]);
}

static void bad_lines(_unused_ void **state)
{
        struct {
                char line[8];
                size_t length;
                const char *cause;
        } cases[] = {
                { "a 'b", 4, "closing '" }, { "a\\", 2, "escape" },   { "\\q", 2, "escape" },
                { "\\x4", 3, "escape" },    { "\\x00", 4, "escape" }, { "a\0b", 3, "NUL" },
        };
        _cleanup_(words_done) struct words words = { 0 };
        struct error error;

        for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
                assert_int_equal(line_split(cases[i].line, cases[i].length, &words, &error), -EINVAL);
                assert_contains(error.message, cases[i].cause);
        }
}

static void any_words_survive_the_trip(_unused_ void **state)
{
        static const char awkward[] = " \t\r\n'\"\\x0-";
        _cleanup_(buffer_done) struct buffer line = { 0 };
        _cleanup_(words_done) struct words words = { 0 };
        unsigned short seed[3] = { 1, 2, 3 };
        struct error error;

        for (int round = 0; round < 5000; round++) {
                char sent[4][8] = { 0 };

                buffer_clear(&line);
                for (size_t i = 0; i < ELEMENTSOF(sent); i++) {
                        for (long j = nrand48(seed) % 8 - 1; j >= 0; j--)
                                sent[i][j] = (char) (nrand48(seed) % 2 ? awkward[nrand48(seed) % 10]
                                                                       : 1 + nrand48(seed) % 255);
                        line_add_word(&line, sent[i]);
                }
                assert_null(strchr(line.data, '\n'));

                assert_int_equal(line_split(line.data, line.length, &words, &error), 0);
                assert_int_equal(words.count, ELEMENTSOF(sent));
                for (size_t i = 0; i < words.count; i++)
                        assert_string_equal(words.items[i], sent[i]);
        }
}

static void stop(_unused_ void **state)
{
        assert_true(line_is_stop("v1 stop", 7));
        assert_true(line_is_stop("v1 stop\r", 8));
        assert_false(line_is_stop("v1 stops", 8));
        assert_false(line_is_stop("v1 stop", 6));
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(words_as_people_type_them),
                cmocka_unit_test(bad_lines),
                cmocka_unit_test(any_words_survive_the_trip),
                cmocka_unit_test(stop),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
