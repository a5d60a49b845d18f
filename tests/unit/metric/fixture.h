/* Plans and readings for the tests of lib/metric. */
#pragma once

#include "metric/option.h"
#include "tests/support/query.h"
#include "tests/support/unit.h"

/* A plan_spec in short. Several lists or metrics are separated by '|'. */
struct recipe {
        const char *events, *metrics, *known;
        bool hardware_defaults, user_only;
        bool plain_engine; /* with neither CPUs nor spans */
};

#define PLAN(...) plan_of((struct recipe){ __VA_ARGS__ })
#define REFUSAL(...) refusal_of((struct recipe){ __VA_ARGS__ })

/* CPUs 0, 1, 2 and 5. Node 0 has the first two, node 1 none and node 2 the rest. */
const struct topology *fixture_topology(void);
int plan_try(struct recipe recipe, struct plan **ret, struct error *error);

/* A plan lasts until the next, and its tallies with it. */
struct plan *plan_of(struct recipe recipe);
struct tally *tally_of(const struct plan *plan);
int fixture_teardown(void **state);

/* These texts last until the next of any. */
const char *refusal_of(struct recipe recipe); /* "MESSAGE; REMEDY" */
const char *error_text(const struct error *error);
const char *columns_of(const struct plan *plan); /* "NAME#ID ...", without time */
const char *sources_of(const struct plan *plan); /* "EVENT[CPUS]{GROUP}~ ...", with ~ for latency */

/* Adds a count, for a counter that ran all the time, to the first source of that event. */
void feed(struct tally *tally, const char *event, uint64_t value);
/* The value of a query, or NaN where it is NA. */
double value_of(const struct tally *tally, const struct extent *extent, const char *query);

/* Repeatable: each test program starts from one seed. */
uint64_t random_below(uint64_t limit);

#define assert_near(value, target, margin)                                           \
        do {                                                                         \
                double value_ = (double) (value), target_ = (double) (target);       \
                if (!(value_ >= target_ - (margin) && value_ <= target_ + (margin))) \
                        fail_msg("%s is %.17g, not %.17g", #value, value_, target_); \
        } while (0)
