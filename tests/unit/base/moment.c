#include "tests/support/unit.h"

#include "base/cleanup.h"
#include "base/moment.h"
#include "base/pack.h"

/* 2027-01-02T13:12:17 */
#define NOW INT64_C(1798895537)

static void times_as_people_type_them(_unused_ void **state)
{
        static const struct {
                const char *text;
                int64_t moment;
        } cases[] = {
                { "5m", NOW - 300 },
                { "-5m", NOW - 300 },
                { "1h30m", NOW - 5400 },
                { "90", NOW - 90 },
                { "now", NOW + 1 },
                { "0s", NOW + 1 },
                { "5000w", 0 },
                { "@1798895537", NOW },
                { "2027-01-02T13:12:17", NOW },
                { "2027-01-02 13:12:17", NOW },
                { "2027-01-02T13:12:17.750Z", NOW },
                { "2027-01-02 13:12:17 UTC", NOW },
                { "2027-01-02T14:12:17+01:00", NOW },
                { "2027-01-02 07:42:17 -0530", NOW },
                { "2027-01-02T15:12+02", NOW - 17 },
                { "2027-01-02", NOW - 47537 },
                { "9999-12-31", MOMENT_MAX },
        };
        struct error error;
        int64_t moment = 0;

        assert_int_equal(setenv("TZ", "JST-9", true), 0);
        for (size_t i = 0; i < ELEMENTSOF(cases); i++)
                if (moment_parse(cases[i].text, NOW, &moment, &error) < 0 || moment != cases[i].moment)
                        fail_msg("%s", cases[i].text);
        assert_string_equal(moment_format(NOW).text, "2027-01-02T13:12:17");
}

static void unclear_times_are_refused(_unused_ void **state)
{
        static const char *const cases[] = {
                "",
                "yesterday",
                "13:12",
                "1798895537",
                "20270102",
                "2027-02-30",
                "2027-13-01",
                "2027-01-02T24:00",
                "2027-01-02T13:12:61",
                "2027-01-02T13",
                "2027-01-02T13:12 CET",
                "2027-01-02T13:12+1",
                "02.01.2027",
                "+5m",
                "--5m",
                "@",
                "@-1",
        };
        struct error error;
        int64_t moment;

        for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
                if (moment_parse(cases[i], NOW, &moment, &error) != -EINVAL)
                        fail_msg("%s", cases[i]);
                assert_contains(error.remedy, "2027-01-02T13:12:17");
        }
}

static void ranges(_unused_ void **state)
{
        struct period period;
        struct error error;

        assert_int_equal(period_parse("10m..5m", NOW, &period, &error), 0);
        assert_true(period.since == NOW - 600 && period.until == NOW - 300);
        assert_int_equal(period_parse("-1.5m..", NOW, &period, &error), 0);
        assert_true(period.since == NOW - 90 && period.until == NOW + 1);
        assert_int_equal(period_parse("5m..10m", NOW, &period, &error), -EINVAL);
        assert_int_equal(period_parse("5m", NOW, &period, &error), -EINVAL);
        assert_int_equal(period_parse("..5m", NOW, &period, &error), -EINVAL);
}

static void numbers_of_every_width_are_unpacked_as_packed(_unused_ void **state)
{
        _cleanup_(buffer_done) struct buffer bytes = { 0 };

        for (unsigned bits = 0; bits < 128; bits++) {
                pack_number(&bytes, (wide_t) 1 << bits);
                pack_number(&bytes, ~(wide_t) 0 >> bits);
        }
        pack_signed(&bytes, INT64_MIN);
        pack_signed(&bytes, -1);

        struct unpacker in = unpacker_of(bytes.data, bytes.length);
        for (unsigned bits = 0; bits < 128; bits++) {
                assert_true(unpack_wide(&in) == (wide_t) 1 << bits);
                assert_true(unpack_wide(&in) == ~(wide_t) 0 >> bits);
        }
        assert_true(unpack_signed(&in) == INT64_MIN);
        assert_true(unpack_signed(&in) == -1);
        assert_false(in.failed);
        assert_string_equal(unpack_text(&in), "");
        assert_true(in.failed);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(times_as_people_type_them),
                cmocka_unit_test(unclear_times_are_refused),
                cmocka_unit_test(ranges),
                cmocka_unit_test(numbers_of_every_width_are_unpacked_as_packed),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
