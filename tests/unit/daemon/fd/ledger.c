#include "daemon/engine/fd/ledger.h"

#include "tests/support/unit.h"

static struct ledger ledger;

static const struct work *work(uint64_t value, uint64_t time, uint64_t running)
{
        static struct work made;
        made.time = time;
        made.readings[0] = (struct reading){ value, time, running };
        return &made;
}

static void open_account(enum account_kind kind)
{
        ledger = (struct ledger){ .accounts[0].kind = kind };
}

static void assert_pays(uint64_t value, uint64_t enabled, uint64_t running)
{
        struct work rest;

        assert_int_equal(ledger_settle(&ledger, &rest), enabled > 0);
        assert_int_equal(rest.readings[0].value, value);
        assert_int_equal(rest.readings[0].enabled, enabled);
        assert_int_equal(rest.readings[0].running, running);
}

static void the_rest_is_paid_once(_unused_ void **state)
{
        open_account(ACCOUNT_INHERITED);
        ledger_credit(&ledger, work(100, 1000, 1000));
        ledger_assign(&ledger, work(30, 400, 400));
        ledger_keep(&ledger, work(20, 100, 100));
        assert_pays(70, 600, 600);
        assert_pays(0, 0, 0);
}

static void a_debt_is_repaid_before_anything_is_paid(_unused_ void **state)
{
        open_account(ACCOUNT_INHERITED);
        ledger_credit(&ledger, work(100, 1000, 1000));
        ledger_assign(&ledger, work(105, 1050, 1050));
        assert_pays(0, 0, 0);
        ledger_credit(&ledger, work(25, 250, 250));
        assert_pays(20, 200, 200);
}

static void a_difference_without_time_is_not_work(_unused_ void **state)
{
        open_account(ACCOUNT_INHERITED);
        ledger_credit(&ledger, work(1003, 1000, 1000));
        ledger_assign(&ledger, work(1000, 1000, 1000));
        assert_pays(0, 0, 0);
}

static void multiplexed_counts_are_shared_by_time(_unused_ void **state)
{
        open_account(ACCOUNT_INHERITED);
        ledger_credit(&ledger, work(500, 1000, 500));
        ledger_assign(&ledger, work(200, 900, 200));
        assert_pays(50, 100, 50);

        ledger_credit(&ledger, work(900, 1000, 900));
        ledger_assign(&ledger, work(100, 1000, 100));
        assert_pays(0, 0, 0);
}

static void what_nothing_counts_is_not_zero(_unused_ void **state)
{
        open_account(ACCOUNT_UNCOUNTED);
        ledger_credit(&ledger, work(0, 1000, 0));
        assert_pays(0, 1000, 0);

        ledger_credit(&ledger, work(0, 1000, 0));
        ledger_keep(&ledger, work(7, 400, 400));
        assert_pays(7, 1000, 400);
}

static void direct_credits_owe_nothing_to_known_threads(_unused_ void **state)
{
        open_account(ACCOUNT_DIRECT);
        ledger_credit(&ledger, work(10, 1000, 1000));
        ledger_assign(&ledger, work(50, 500, 500));
        ledger_debit(&ledger, work(4, 100, 100));
        assert_pays(6, 400, 400);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(the_rest_is_paid_once),
                cmocka_unit_test(a_debt_is_repaid_before_anything_is_paid),
                cmocka_unit_test(a_difference_without_time_is_not_work),
                cmocka_unit_test(multiplexed_counts_are_shared_by_time),
                cmocka_unit_test(what_nothing_counts_is_not_zero),
                cmocka_unit_test(direct_credits_owe_nothing_to_known_threads),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
