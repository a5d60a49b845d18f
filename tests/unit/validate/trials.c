/* The shipped validators against scripted counters, honest and not. */
#include "tests/support/unit.h"

#include "base/clock.h"
#include "client/validate/trials.h"
#include "metric/report.h"

enum fault {
        HONEST,
        FROZEN,
        ZERO,
        WILDLY_LOW, /* 2,700 a second */
        WILDLY_HIGH,
        ABSENT,
        LOST,
        LOST_NOW_AND_THEN,
};

struct script {
        struct meter meter;
        const struct trial *liar; /* NULL for every one */
        enum fault fault;
        unsigned rounds;
};

static uint64_t true_count(const struct round *round)
{
        bool is_miss = streq(round->workload->name, "cached-reads") &&
                       !streq(round->events, "count=L1-dcache-loads:u");
        return is_miss ? round->amount / 5000 : round->amount;
}

static uint64_t reading(const struct round *round, enum fault fault)
{
        switch (fault) {
        case FROZEN:
                /* At a value that would be right for one of the rounds. */
                return 2 * round->workload->amount;
        case ZERO:
                return 0;
        case WILDLY_LOW:
                return (uint64_t) (2700 * round->facts[ROUND_ELAPSED] / NSEC_PER_SEC);
        case WILDLY_HIGH:
                return 1000 * round->amount;
        default:
                return true_count(round);
        }
}

/* Each unit of work takes a nanosecond. */
static int measure(struct meter *meter, struct round *round, _unused_ struct error *error)
{
        struct script *script = (struct script *) meter;
        enum fault fault =
                !script->liar || round->events == script->liar->events.data ? script->fault : HONEST;

        if (fault == LOST_NOW_AND_THEN)
                fault = script->rounds++ % 2 == 0 ? LOST : HONEST;
        for (enum round_fact fact = 0; fact < ROUND_FACTS; fact++)
                round->facts[fact] = fact == ROUND_OWN_WAIT ? 0 : (double) round->amount;
        round->status = fault == ABSENT ? EXIT_UNAVAILABLE : EXIT_SUCCESS;
        buffer_printf(&round->output, "{\"rows\":[{\"%.*s\":%ju,\"status\":\"%s\"}]}",
                      (int) strcspn(round->events, "="), round->events, (uintmax_t) reading(round, fault),
                      fault == LOST ? "lost" : "ok");
        return 0;
}

static void load(const char *name, struct validator *ret)
{
        _cleanup_(buffer_done) struct buffer path = { 0 };
        struct error error;

        /* make check names the source folder. */
        buffer_printf(&path, "%s/conf/validators/%s.conf", getenv("srcdir") ?: "..", name);
        if (validator_load(path.data, ret, &error) < 0)
                fail_msg("%s", error.message);
}

static enum verdict run(struct validator *validator, const struct trial *liar, enum fault fault,
                        struct findings *findings)
{
        struct script script = { { .measure = measure }, liar, fault, 0 };
        enum verdict verdict = VERDICT_COUNT;
        struct error error;

        validator->timeline = false;
        assert_int_equal(validator_run(validator, &script.meter, findings, &verdict, &error), 0);
        return verdict;
}

static const char *const shipped[] = { "generic", "intel", "amd", "arm" };

static void honest_counters_pass(_unused_ void **state)
{
        for (size_t i = 0; i < ELEMENTSOF(shipped); i++) {
                _cleanup_(validator_done) struct validator validator = { 0 };
                _cleanup_(findings_done) struct findings findings = { 0 };

                load(shipped[i], &validator);
                assert_int_equal(run(&validator, NULL, HONEST, &findings), VERDICT_PASSED);
                assert_int_equal(findings_count(&findings, VERDICT_PASSED), validator.n_trials);
        }
}

static void assert_fails_by_name(struct validator *validator, const struct trial *liar, enum fault fault)
{
        _cleanup_(findings_done) struct findings findings = { 0 };
        _cleanup_(buffer_done) struct buffer report = { 0 }, line = { 0 };

        enum verdict verdict = run(validator, liar, fault, &findings);
        report_render(&findings, &(struct report_style){ 0 }, &report);
        buffer_printf(&line, "failed   %s/%s: ", validator->name, liar->name);
        assert_contains(report.data, line.data);
        assert_int_equal(findings_count(&findings, VERDICT_FAILED), 1);
        assert_int_equal(verdict, VERDICT_FAILED);
}

static void each_lying_counter_fails_by_name(_unused_ void **state)
{
        for (size_t i = 0; i < ELEMENTSOF(shipped); i++) {
                _cleanup_(validator_done) struct validator validator = { 0 };

                load(shipped[i], &validator);
                for (const struct trial *trial = validator.trials;
                     trial < validator.trials + validator.n_trials; trial++) {
                        assert_fails_by_name(&validator, trial, FROZEN);
                        assert_fails_by_name(&validator, trial, WILDLY_HIGH);
                        /* There, next to nothing is the truth. The same event's reads in memory catch it. */
                        if (strstr(trial->name, "-in-cache"))
                                continue;
                        assert_fails_by_name(&validator, trial, ZERO);
                        assert_fails_by_name(&validator, trial, WILDLY_LOW);
                }
        }
}

static void what_is_not_counted_is_missing(_unused_ void **state)
{
        for (enum fault fault = ABSENT; fault <= LOST; fault++) {
                _cleanup_(validator_done) struct validator validator = { 0 };
                _cleanup_(findings_done) struct findings one = { 0 }, all = { 0 };

                load("generic", &validator);
                assert_int_equal(run(&validator, &validator.trials[0], fault, &one), VERDICT_PASSED);
                assert_int_equal(one.items[0].verdict, VERDICT_MISSING);
                assert_int_equal(run(&validator, NULL, fault, &all), VERDICT_MISSING);
                assert_int_equal(findings_count(&all, VERDICT_MISSING), validator.n_trials);
        }
}

static void a_round_with_a_loss_is_run_again(_unused_ void **state)
{
        _cleanup_(validator_done) struct validator validator = { 0 };
        _cleanup_(findings_done) struct findings findings = { 0 };

        load("generic", &validator);
        assert_int_equal(run(&validator, NULL, LOST_NOW_AND_THEN, &findings), VERDICT_PASSED);
        assert_int_equal(findings_count(&findings, VERDICT_PASSED), validator.n_trials);
}

static void the_cpu_picks_the_validators(_unused_ void **state)
{
        static const struct {
                const char *cpuinfo, *name, *vendor;
        } cases[] = {
                { "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel name\t: X\nmodel\t\t: "
                  "143\n",
                  "GenuineIntel-6-143", "intel" },
                { "vendor_id\t: AuthenticAMD\ncpu family\t: 26\nmodel\t\t: 2", "AuthenticAMD-26-2", "amd" },
                { "vendor_id\t: AuthenticAMD\ncpu family\t: 21\nmodel\t\t: 2\n", "AuthenticAMD-21-2", "" },
                { "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n", "arm-0x41-0xd0c", "arm" },
                { "", "unknown", "" },
        };

        for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
                _cleanup_(buffer_done) struct buffer name = { 0 };

                cpu_add_name(cases[i].cpuinfo, &name);
                assert_string_equal(name.data, cases[i].name);
                for (size_t k = 0; k < ELEMENTSOF(shipped); k++) {
                        _cleanup_(validator_done) struct validator validator = { 0 };
                        load(shipped[k], &validator);
                        assert_int_equal(validator_suits(&validator, name.data),
                                         k == 0 || streq(shipped[k], cases[i].vendor));
                }
        }
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(honest_counters_pass),
                cmocka_unit_test(each_lying_counter_fails_by_name),
                cmocka_unit_test(what_is_not_counted_is_missing),
                cmocka_unit_test(a_round_with_a_loss_is_run_again),
                cmocka_unit_test(the_cpu_picks_the_validators),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
