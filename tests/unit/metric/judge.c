#include "tests/support/unit.h"

#include <malloc.h>
#include <stdio.h>

#include "base/clock.h"
#include "metric/judge.h"
#include "metric/report.h"

#define EPOCH (UINT64_C(1800000000) * NSEC_PER_SEC)

struct trial {
        struct plan *plan;
        struct tally *tally;
        struct judge *judge;
        struct findings findings;
        struct buffer text;
};

static void trial_done(struct trial *trial)
{
        judge_free(trial->judge);
        tally_free(trial->tally);
        plan_free(trial->plan);
        findings_done(&trial->findings);
        buffer_done(&trial->text);
}

#define TRIAL(trial, spec, ...)                           \
        _cleanup_(trial_done) struct trial trial = { 0 }; \
        begin(&(trial), spec, (const char *[]){ __VA_ARGS__, NULL })
#define SPEC(...) ((struct judge_spec){ __VA_ARGS__ })

/* Of its events, cycles cannot be counted. */
static void begin(struct trial *trial, struct judge_spec spec, const char *const *texts)
{
        _cleanup_(strings_done) struct strings events = { 0 };
        struct error error;

        assert_int_equal(strings_add(&events, "page-faults,cycles"), 0);
        assert_int_equal(plan_new(&(struct plan_spec){ .events = &events }, &trial->plan, &error), 0);
        assert_int_equal(plan_mark_unavailable(trial->plan, 1, &(struct error){ "there is no PMU", "" }), 0);
        trial->tally = tally_new(trial->plan);

        for (; *texts; texts++)
                assert_int_equal(strings_add(&spec.expressions, *texts), 0);
        assert_int_equal(judge_new(&spec, &trial->judge, &error), 0);
        assert_int_equal(judge_bind(trial->judge, trial->plan, &error), 0);
        strings_done(&spec.expressions);
}

static int add_row(struct trial *trial, struct judged_row row, uint64_t faults)
{
        struct error error;

        tally_clear(trial->tally);
        if (faults > 0)
                tally_add(trial->tally, 0, &(struct reading){ .value = faults });
        row.tally = trial->tally;
        return judge_add_row(trial->judge, &row, &error);
}

static struct judged_row row_named(const char *label)
{
        return (struct judged_row){ .label = label, .extent = { .time = NSEC_PER_SEC, .threads = 1 } };
}

static void add_step(struct trial *trial, uint64_t faults)
{
        judge_begin_step(trial->judge, 0);
        assert_int_equal(add_row(trial, row_named(""), faults), 0);
}

static const char *report(struct trial *trial, enum report_format format)
{
        findings_done(&trial->findings);
        buffer_clear(&trial->text);
        assert_int_equal(judge_conclude(trial->judge, &trial->findings), 0);
        report_render(&trial->findings, &(struct report_style){ .format = format }, &trial->text);
        return buffer_text(&trial->text);
}

static void a_failure_shows_row_step_and_value(_unused_ void **state)
{
        TRIAL(trial, SPEC(0), "page-faults < 1000", "threads == 1", "number(cycles)");

        for (uint64_t step = 0; step < 3; step++) {
                judge_begin_step(trial.judge, EPOCH + step * NSEC_PER_SEC);
                assert_int_equal(add_row(&trial, row_named("calm"), 1), 0);
                assert_int_equal(add_row(&trial, row_named("b\"ad\033\xff"), 1500 * step), 0);
        }

        const char *text = report(&trial, REPORT_PRINTF);
        assert_contains(text, "failed   page-faults < 1000\n           b\"ad\\x1b\\xff, step 2 at "
                              "2027-01-15T08:00:01: page-faults = 1,500 (2 of 3 steps)\n"
                              "           rows: 1 passed, 1 failed, 0 missing\n");
        assert_contains(text, "there is no PMU\n");
        assert_contains(text, "Result: failed (1 passed, 1 failed, 1 missing)\n");

        text = report(&trial, REPORT_JSON);
        assert_contains(text,
                        "{\"verdict\":\"failed\",\"needed\":3,\"passed\":[{\"expression\":\"threads == 1\"");
        assert_contains(text, "{\"row\":\"b\\\"ad\\u001b\\\\xff\",\"steps\":3,\"step\":2,");
        assert_contains(text, "\"values\":{\"cycles\":null}");

        text = report(&trial, REPORT_TAP);
        assert_contains(text, "1..3\nnot ok 1 - page-faults < 1000\n# failed\n");
        assert_contains(text, "\nok 2 - threads == 1\n");
        assert_contains(text, "\nnot ok 3 - number(cycles)\n# missing\n");
}

static void warm_up_and_samples(_unused_ void **state)
{
        TRIAL(trial, SPEC(.skip = 1, .samples = 2), "page-faults@rate == 5");

        assert_contains(report(&trial, REPORT_PRINTF), "there is no step\nResult: missing");
        add_step(&trial, 900);
        assert_contains(report(&trial, REPORT_PRINTF),
                        "no step is left of 1 after skipping 1\nResult: missing");
        add_step(&trial, 5);
        assert_contains(report(&trial, REPORT_PRINTF), "the 2 samples demanded\nResult: missing");
        add_step(&trial, 5);
        assert_contains(report(&trial, REPORT_PRINTF), "Result: passed");
}

static void the_threshold(_unused_ void **state)
{
        static const enum verdict verdicts[] = { VERDICT_FAILED, VERDICT_PASSED, VERDICT_MISSING,
                                                 VERDICT_FAILED };

        for (uint64_t pass = 0; pass < ELEMENTSOF(verdicts); pass++) {
                TRIAL(trial, SPEC(.pass = pass), "page-faults == 1", "page-faults == 2", "cycles > 0");
                add_step(&trial, 1);
                assert_int_equal(!strstr(report(&trial, REPORT_TAP), "not ok"), pass == 1);
                assert_int_equal(trial.findings.verdict, verdicts[pass]);
        }
}

static void doubtful_steps_are_missing(_unused_ void **state)
{
        const struct judged_row rows[] = {
                { .label = "", .extent = { 1, 1, 1 }, .status = STATUS_GAP },
                { .label = "", .extent = { 1, 1, 1 }, .status = STATUS_LOST },
                { .label = "", .extent = { .time = 1 } },
        };
        static const char *const reasons[] = { "not counting", "were lost", "no thread" };

        for (size_t i = 0; i < ELEMENTSOF(rows); i++) {
                TRIAL(trial, SPEC(0), "page-faults < 10");
                judge_begin_step(trial.judge, 0);
                assert_int_equal(add_row(&trial, rows[i], 0), 0);
                assert_contains(report(&trial, REPORT_PRINTF), reasons[i]);
                assert_int_equal(trial.findings.verdict, VERDICT_MISSING);
        }
}

static void a_sliver_hardly_moves_the_average(_unused_ void **state)
{
        TRIAL(trial, SPEC(0), "near(avg(page-faults@rate), 100, 1)");

        add_step(&trial, 100);
        judge_begin_step(trial.judge, 0);
        assert_int_equal(add_row(&trial, (struct judged_row){ .label = "", .extent = { 1000, 1, 1 } }, 1), 0);
        assert_contains(report(&trial, REPORT_PRINTF), "Result: passed");
}

static void memory_is_flat_in_steps_and_bounded_in_rows(_unused_ void **state)
{
        TRIAL(trial, SPEC(0), "sum(page-faults) == 200001");

        add_step(&trial, 1);
        size_t before = mallinfo2().uordblks;
        for (int i = 0; i < 200000; i++)
                add_step(&trial, 1);
        assert_int_equal(mallinfo2().uordblks, before);
        assert_contains(report(&trial, REPORT_PRINTF), "Result: passed");

        struct judged_row row = row_named("short-lived");
        int r;
        while ((r = add_row(&trial, row, 1)) == 0)
                row.serial++;
        assert_int_equal(r, -E2BIG);
        assert_true(row.serial > 100000);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(a_failure_shows_row_step_and_value),
                cmocka_unit_test(warm_up_and_samples),
                cmocka_unit_test(the_threshold),
                cmocka_unit_test(doubtful_steps_are_missing),
                cmocka_unit_test(a_sliver_hardly_moves_the_average),
                cmocka_unit_test(memory_is_flat_in_steps_and_bounded_in_rows),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
