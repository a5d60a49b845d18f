/* Every loop that this CPU can run, and the verification of their work. */
#include "client/bench/work.h"

#include "client/bench/crew.h"
#include "tests/unit/bench/fixture.h"

enum {
        SIZE = 4096,
        UNTOUCHED = 0xa5,
};

static _Alignas(64) uint8_t source[SIZE], target[SIZE];
static struct error error;

static struct task task_for(enum test test, uint32_t element, const struct loops *loops)
{
        memset(source, UNTOUCHED, SIZE);
        memset(target, UNTOUCHED, SIZE);
        return (struct task){ .combination = { .test = test, .element = element },
                              .loops = loops,
                              .source = test_action(test) == TEST_WRITE ? NULL : source,
                              .target = test_action(test) == TEST_READ ? NULL : target,
                              .warm_up = 1,
                              .runs = 1 };
}

static int run(const struct task *task, struct range range)
{
        const struct share share = { .pieces = &range, .n_pieces = 1 };
        _cleanup_free_ struct work *work = work_prepare(task, &share);

        assert_non_null(work);
        work_run(work);
        return work_verify(work, &error);
}

static void try_any_ranges(enum test test, uint32_t element, const struct loops *loops)
{
        for (int round = 0; round < 200; round++) {
                const struct range range = { below(130),
                                             element * (1 + below((round % 2 ? 3000 : 80) / element)) };
                const struct task task = task_for(test, element, loops);

                assert_int_equal(run(&task, range), 0);
                for (size_t at = 0; at < SIZE; at++) {
                        bool written = task.target && at >= range.start && at < range.start + range.size;
                        if (target[at] != (!written ? UNTOUCHED : task.source ? source[at] : 1))
                                fail_msg("%s, test %d: byte %zu is wrong", loops->name, test, at);
                }
        }
}

static void loops_in_order_cover_any_range_and_no_more(_unused_ void **state)
{
        for (enum stores stores = 0; stores < STORES_KINDS; stores++) {
                assert_non_null(loops_in_order(0, stores));
                for (size_t index = 0; loops_in_order(index, stores); index++)
                        for (enum test test = TEST_READ; test <= TEST_COPY; test++)
                                try_any_ranges(test, 1, loops_in_order(index, stores));
        }
}

static void stores_are_chosen_by_the_cache_that_holds_the_work(_unused_ void **state)
{
        const struct resources resources = { .caches = { 100, 1000, 10000 } };
        const struct {
                enum test test;
                uint32_t size, workers;
                enum stores stores;
        } cases[] = {
                { TEST_WRITE, 500, 1, STORES_CACHED },  { TEST_COPY, 500, 1, STORES_STRING },
                { TEST_WRITE, 6000, 1, STORES_STRING }, { TEST_COPY, 6000, 1, STORES_STREAMING },
                { TEST_WRITE, 6000, 9, STORES_CACHED }, { TEST_READ, 6000, 1, STORES_CACHED },
        };

        for (size_t i = 0; i < ELEMENTSOF(cases); i++)
                assert_ptr_equal(loops_for(&(struct combination){ .test = cases[i].test }, cases[i].size,
                                           cases[i].workers, &resources),
                                 loops_in_order(0, cases[i].stores));
}

static void random_loops_cover_any_range_and_no_more(_unused_ void **state)
{
        for (uint32_t element = 1; element <= 16; element *= element == 1 ? 4 : 2)
                for (enum test test = TEST_RANDOM_READ; test <= TEST_RANDOM_COPY; test++)
                        try_any_ranges(test, element, loops_random(element));
}

/* Loops that work for some passes, and then leave out the last element. */
static const struct loops *sound;
static size_t sound_passes, left_out;

static struct piece shortened(const struct piece *piece)
{
        struct piece shorter = *piece;

        if (sound_passes > 0)
                sound_passes--;
        else
                shorter.size -= left_out;
        return shorter;
}

static uint64_t lazy_read(const struct piece *piece)
{
        const struct piece shorter = shortened(piece);
        return sound->read(&shorter);
}

static void lazy_write(const struct piece *piece, uint8_t value)
{
        const struct piece shorter = shortened(piece);
        sound->write(&shorter, value);
}

static void lazy_copy(const struct piece *piece)
{
        const struct piece shorter = shortened(piece);
        sound->copy(&shorter);
}

static const struct loops lazy = { "lazy", lazy_read, lazy_write, lazy_copy };

static void one_element_left_out_fails_even_after_a_sound_warm_up(_unused_ void **state)
{
        for (int round = 0; round < 600; round++) {
                enum test test = (enum test)(round % 6);
                const struct task task = task_for(test, any_element(), &lazy);
                const struct range range = { below(64), task.combination.element * (20 + below(200)) };

                left_out = task.combination.element;
                sound = loops_for(&task.combination, 0, 1, &(struct resources){ 0 });
                sound_passes = 2;
                assert_int_equal(run(&task, range), 0);
                sound_passes = 1;
                assert_int_equal(run(&task, range), -EIO);
                assert_contains(error.message, "verification failed");
        }
}

static void a_prime_that_divides_the_elements_fails(_unused_ void **state)
{
        for (enum test test = TEST_RANDOM_READ; test <= TEST_RANDOM_COPY; test++) {
                struct task task = task_for(test, 8, loops_random(8));
                task.prime = 7;
                assert_int_equal(run(&task, (struct range){ 0, 8 * 71 }), 0);
                assert_int_equal(run(&task, (struct range){ 0, 8 * 70 }), -EIO);
        }
}

static void a_flipped_bit_is_named(_unused_ void **state)
{
        const struct task task = task_for(TEST_COPY, 8, loops_in_order(0, STORES_CACHED));
        const struct share share = { .pieces = (struct range[]){ { 0, 64 }, { 1000, 800 } }, .n_pieces = 2 };
        _cleanup_free_ struct work *work = work_prepare(&task, &share);

        work_run(work);
        target[1234] ^= 0x10;
        assert_int_equal(work_verify(work, &error), -EIO);
        assert_contains(error.message, "byte 1234 is wrong");
}

static void a_workers_failure_fails_its_crew(_unused_ void **state)
{
        static struct stage stage = {
                .pieces = { { 0, 8 * 71 }, { 1024, 8 * 70 } },
                .shares = { { 0, &stage.pieces[0], 1 }, { 0, &stage.pieces[1], 1 } },
                .n_shares = 2,
        };
        struct task task = task_for(TEST_RANDOM_WRITE, 8, loops_random(8));
        _cleanup_(crew_freep) struct crew *crew = NULL;

        task.prime = 7;
        assert_int_equal(crew_run(&task, &stage, &(struct layout){ 0 }, NULL, &crew, &error), -EIO);
        assert_contains(error.message, "byte 1032 is wrong");
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(loops_in_order_cover_any_range_and_no_more),
                cmocka_unit_test(stores_are_chosen_by_the_cache_that_holds_the_work),
                cmocka_unit_test(random_loops_cover_any_range_and_no_more),
                cmocka_unit_test(one_element_left_out_fails_even_after_a_sound_warm_up),
                cmocka_unit_test(a_prime_that_divides_the_elements_fails),
                cmocka_unit_test(a_flipped_bit_is_named),
                cmocka_unit_test(a_workers_failure_fails_its_crew),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
