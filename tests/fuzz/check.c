/* A check, judged on steps with ordinary, extreme and missing values. */
#include "tests/fuzz/fuzz.h"

#include <math.h>

#include "metric/judge.h"

static enum verdict judge_on(const char *text, const double *pattern, size_t length)
{
        _cleanup_(strings_done) struct strings expressions = { 0 };
        _cleanup_(findings_done) struct findings findings = { 0 };
        _cleanup_(judge_freep) struct judge *judge = NULL;
        double values[EXPRESSION_NAMES_MAX];
        struct error error = { 0 };

        int r = strings_add(&expressions, text);
        assert(r == 0);
        if (!fuzz_accepted(judge_new(&(struct judge_spec){ .expressions = expressions }, &judge, &error),
                           &error))
                return VERDICT_MISSING;

        for (size_t step = 0; step < length; step++) {
                for (size_t i = 0; i < judge_names(judge)->count; i++)
                        values[i] = pattern[(step + i) % length];
                judge_begin_step(judge, 0);
                r = judge_add_values(judge, step, values, &error);
                assert(r == 0);
        }
        r = judge_conclude(judge, &findings);
        assert(r == 0 && findings.count == 1);
        return findings.verdict;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
        static const double pattern[] = { 0, 1, -2.5, 1e308, NAN };
        _cleanup_free_ char *text = fuzz_text(data, size);

        judge_on(text, pattern, ELEMENTSOF(pattern) - 1);
        judge_on(text, pattern, ELEMENTSOF(pattern));

        enum verdict on_nothing = judge_on(text, pattern, 0);
        assert(on_nothing == VERDICT_MISSING);
        return 0;
}
