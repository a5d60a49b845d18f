/* Scripted readings of a hybrid CPU. */
#include "tests/support/unit.h"

#include "base/clock.h"
#include "counter/variants.h"

#define MS NSEC_PER_MSEC

static void step(struct reading *sum, struct reading performance, struct reading efficiency)
{
        variants_sum((struct reading[]){ performance, efficiency }, 2, sum);
}

static void moving_between_kinds_of_core_is_not_multiplexing(_unused_ void **state)
{
        struct reading sum = {};

        step(&sum, (struct reading){ 900, 10 * MS, 10 * MS }, (struct reading){ 0, 10 * MS + 700, 0 });
        assert_true(sum.value == 900 && sum.enabled == 10 * MS && sum.running == 10 * MS);

        /* Neither counter saw the few microseconds of the move. */
        step(&sum, (struct reading){ 900, 40 * MS, 10 * MS },
             (struct reading){ 600, 40 * MS + 900, 30 * MS - 3000 });
        assert_int_equal(sum.value, 1500);
        assert_int_equal(sum.enabled, sum.running);
}

static void time_on_no_pmu_is_missed_once(_unused_ void **state)
{
        struct reading sum = {};

        step(&sum, (struct reading){ 100, 40 * MS, 10 * MS }, (struct reading){ 50, 40 * MS, 10 * MS });
        assert_true(sum.value == 150 && sum.enabled == 40 * MS && sum.running == 20 * MS);

        step(&sum, (struct reading){ 200, 50 * MS + 800, 20 * MS },
             (struct reading){ 50, 50 * MS + 500, 10 * MS });
        assert_int_equal(sum.enabled - sum.running, 20 * MS);
}

static void a_short_stretch_that_never_ran_is_not_a_zero(_unused_ void **state)
{
        struct reading sum = {};

        step(&sum, (struct reading){ 0, 5000, 0 }, (struct reading){ 0, 5100, 0 });
        assert_true(sum.enabled == 5000 && sum.running == 0);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(moving_between_kinds_of_core_is_not_multiplexing),
                cmocka_unit_test(time_on_no_pmu_is_missed_once),
                cmocka_unit_test(a_short_stretch_that_never_ran_is_not_a_zero),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
