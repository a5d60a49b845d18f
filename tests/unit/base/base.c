#include "tests/support/unit.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/cpus.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "base/text.h"

static void durations(_unused_ void **state)
{
        struct error error;
        uint64_t ns;

        assert_int_equal(parse_duration("1.5s", &ns, &error), 0);
        assert_int_equal(ns, 1500 * NSEC_PER_MSEC);
        assert_int_equal(parse_duration("1h 30m", &ns, &error), 0);
        assert_int_equal(ns, 5400 * NSEC_PER_SEC);
        assert_int_equal(parse_duration(".25", &ns, &error), 0);
        assert_int_equal(ns, 250 * NSEC_PER_MSEC);

        const char *bad[] = { "", "s", "-1s", "1x", "1h30", "3M", "1,5s", "99999999999999999999999w" };
        for (size_t i = 0; i < ELEMENTSOF(bad); i++)
                assert_int_equal(parse_duration(bad[i], &ns, &error), -EINVAL);
}

static void sizes_and_numbers(_unused_ void **state)
{
        struct error error;
        uint64_t value;

        assert_int_equal(parse_size("1.5 KiB", &value, &error), 0);
        assert_int_equal(value, 1536);
        assert_int_equal(parse_size("1Q", &value, &error), -EINVAL);
        assert_int_equal(parse_unsigned("18446744073709551615", UINT64_MAX, &value, &error), 0);
        assert_int_equal(parse_unsigned("18446744073709551616", UINT64_MAX, &value, &error), -EINVAL);
        assert_int_equal(parse_unsigned("-1", UINT64_MAX, &value, &error), -EINVAL);
}

static void cpu_lists(_unused_ void **state)
{
        struct cpus cpus;

        assert_int_equal(cpus_parse("0-2,70", &cpus), 0);
        assert_int_equal(cpus_count(&cpus), 4);
        assert_true(cpus_has(&cpus, 70));
        assert_false(cpus_has(&cpus, 3));
        assert_int_equal(cpus_parse("3-1", &cpus), -EINVAL);
        assert_int_equal(cpus_parse("0-99999", &cpus), -EINVAL);
}

static void escaping(_unused_ void **state)
{
        _cleanup_(buffer_done) struct buffer buffer = { 0 };

        text_add_valid(&buffer, "\xc3\xa4\n\xc3 \xed\xa0\x80");
        assert_string_equal(buffer.data, "\xc3\xa4\n\\xc3 \\xed\\xa0\\x80");
        buffer_clear(&buffer);
        text_add_printable(&buffer, "\x1b[0m\xc2\x9b");
        assert_string_equal(buffer.data, "\\x1b[0m\\xc2\\x9b");
}

static void suggestions(_unused_ void **state)
{
        struct suggestion suggestion = { .typed = "cylces" };
        struct error error = { 0 };

        suggest_consider(&suggestion, "instructions");
        suggest_consider(&suggestion, "cycles");
        suggest_remedy(&suggestion, &error, -EINVAL);
        assert_string_equal(error.remedy, "did you mean 'cycles'?");
}

static void positions(_unused_ void **state)
{
        struct error error;

        error_prefix(&error, error_at(&error, "a,,b", 2, "expected an event"), "file:%d", 3);
        assert_string_equal(error.message, "file:3: expected an event, at position 3 of 'a,,b'");
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(durations), cmocka_unit_test(sizes_and_numbers), cmocka_unit_test(cpu_lists),
                cmocka_unit_test(escaping),  cmocka_unit_test(suggestions),       cmocka_unit_test(positions),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
