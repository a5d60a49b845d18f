#include "client/bench/stride.h"

#include "tests/unit/bench/fixture.h"

static void primes_agree_with_a_sieve(_unused_ void **state)
{
        static bool composite[50000] = { true, true };

        for (size_t n = 0; n < ELEMENTSOF(composite); n++) {
                assert_int_equal(is_prime(n), !composite[n]);
                for (size_t multiple = 2 * n; !composite[n] && multiple < ELEMENTSOF(composite);
                     multiple += n)
                        composite[multiple] = true;
        }
}

static void large_numbers_are_told_apart(_unused_ void **state)
{
        assert_true(is_prime((UINT64_C(1) << 61) - 1));
        assert_false(is_prime(UINT64_C(4294967291) * 4294967279));
        /* Each passes the test for the first several bases. */
        assert_false(is_prime(UINT64_C(151) * 751 * 28351));
        assert_false(is_prime(UINT64_C(149491) * 747451 * 34233211));
        assert_int_equal(prime_after(0), 2);
        assert_int_equal(prime_after(113), 127);
}

static void assert_visits_each_once(uint64_t n, uint64_t prime)
{
        _cleanup_free_ bool *seen = calloc(n, sizeof(*seen));
        size_t at = 0;

        for (uint64_t i = 0; i < n; i++, at = stride_next(at, prime % n, n)) {
                assert_true(at == (wide_t) i * prime % n && !seen[at]);
                seen[at] = true;
        }
}

static void every_element_is_visited_once(_unused_ void **state)
{
        for (uint64_t i = 1; i < 600; i++) {
                uint64_t n = i < 500 ? i : 1 + below(20000), given = prime_after(below(UINT64_C(1) << 40));
                assert_true(is_prime(prime_for(n)));
                assert_visits_each_once(n, prime_for(n));
                if (n % given != 0)
                        assert_visits_each_once(n, given);
        }
}

/* Near a recent element, a prefetcher or the cache would have the next one ready. */
static void the_default_order_stays_away_from_recent_elements(_unused_ void **state)
{
        for (unsigned i = 0; i < 60; i++) {
                uint64_t n = i < 16 ? MIB << i : MIB + below(1024 * MIB), stride = prime_for(n) % n;
                size_t at = stride;

                for (uint64_t steps = 1; steps < 20000; steps++, at = stride_next(at, stride, n))
                        assert_true(MIN(at, n - at) * steps >= n / 20);
        }
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(primes_agree_with_a_sieve),
                cmocka_unit_test(large_numbers_are_told_apart),
                cmocka_unit_test(every_element_is_visited_once),
                cmocka_unit_test(the_default_order_stays_away_from_recent_elements),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
