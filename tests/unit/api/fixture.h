/* These tests use the shared library through its public header alone. */
#pragma once

#include "tests/support/unit.h"

#include <errno.h>

#include "api/threadperf.h"
#include "tests/support/work.h"

enum {
        SLACK = 150 /* page faults of the test's own, which a sanitizer multiplies */
};

#define assert_ok(call)                                                \
        do {                                                           \
                if ((call) < 0)                                        \
                        fail_msg("%s: %s", #call, threadperf_error()); \
        } while (0)

#define assert_refused(call, code, reason)                   \
        do {                                                 \
                assert_int_equal(call, code);                \
                assert_contains(threadperf_error(), reason); \
        } while (0)

static inline void assert_close(double actual, double expected)
{
        if (!(actual >= expected * (1 - 1e-9) && actual <= expected * (1 + 1e-9)))
                fail_msg("%g is not %g", actual, expected);
}

/* Whether this user can count the event. */
static inline bool can_count(const char *event)
{
        struct threadperf *tp = NULL;
        uint64_t value;

        bool counted = threadperf_new(event, &tp) == 0 && threadperf_start(tp) == 0 &&
                       threadperf_end(tp) == 0 && threadperf_result_by_name(tp, event, &value) == 0;
        threadperf_free(tp);
        return counted;
}

/* Skips only where the kernel is to blame. */
static inline struct threadperf *new_counters(const char *events, const char *const *metrics, pid_t tid)
{
        struct threadperf *tp = NULL;

        if (!can_count("task-clock")) {
                const char *reason = threadperf_error();
                assert_true(strstr(reason, "perf_event_paranoid") || strstr(reason, "perf_event_open"));
                print_message("%s\n", reason);
                skip();
        }
        assert_ok(threadperf_new_metrics(events, metrics, tid, &tp));
        return tp;
}
