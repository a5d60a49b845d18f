/* From the options to each worker's pieces. */
#include "client/bench/schedule.h"

#include <inttypes.h>

#include "tests/unit/bench/fixture.h"

enum {
        SPAN_MAX = 1 << 16
};

static struct bench_spec spec;
static struct stage stage;
static struct error error;

static int parse(const char *options, uint32_t cpus, uint64_t memory)
{
        int r = parse_spec(options, (struct resources){ .cpus = cpus, .memory = memory }, &spec, &error);
        return r < 0 ? r : schedule_check(&spec, &error);
}

/* The job of each worker in the first stage, as digits. */
static const char *jobs(const char *options, uint32_t cpus)
{
        static char digits[WORKERS_MAX + 1];

        assert_int_equal(parse(options, cpus, 4096 * MIB), 0);
        const struct combination combination = spec_combination(&spec, 0);
        assert_int_equal(schedule_stage(&spec, &combination, 0, &stage, &error), 0);
        for (size_t i = 0; i < stage.n_shares; i++)
                digits[i] = (char) ('0' + stage.shares[i].job);
        digits[stage.n_shares] = '\0';
        return digits;
}

static void workers_follow_their_word(_unused_ void **state)
{
        assert_string_equal(jobs("--mode concurrent --chunks 2 --workers single", 5), "01");
        assert_string_equal(jobs("--mode concurrent --chunks 2 --workers multi", 5), "00011");
        assert_string_equal(jobs("--mode concurrent --chunks 4 --workers multi", 2), "0123");
        assert_string_equal(jobs("--mode concurrent --chunks 2 --workers all", 3), "000111");
        assert_string_equal(jobs("--mode sequential --chunks 2 --workers multi", 4), "00");
        assert_string_equal(jobs("--mode sequential --chunks 2 --workers 3", 1), "000");
        assert_string_equal(jobs("--chunks 4 --workers single", 2), "0");
        assert_string_equal(jobs("--chunks 4 --workers multi", 2), "0000");
        assert_string_equal(jobs("--size 16 --workers all", 64), "00");
}

static void distributed_workers_go_by_size(_unused_ void **state)
{
        assert_string_equal(jobs("--range 0:3M,8M:1M --workers 4", 1), "0000");
        for (size_t i = 0; i < 4; i++) {
                assert_int_equal(stage.shares[i].n_pieces, 1);
                assert_int_equal(stage.shares[i].pieces->start, (i < 3 ? i : 8) * MIB);
                assert_int_equal(stage.shares[i].pieces->size, MIB);
        }
}

/* Takes each worker's bytes off the map. */
static void take_stage(uint32_t element, uint8_t *owed)
{
        assert_true(stage.n_shares > 0);
        for (const struct share *share = stage.shares; share < stage.shares + stage.n_shares; share++) {
                assert_true(share->n_pieces > 0);
                for (const struct range *piece = share->pieces; piece < share->pieces + share->n_pieces;
                     piece++) {
                        assert_true(piece->size > 0 && piece->size % element == 0);
                        assert_null(memchr(owed + piece->start, 0, piece->size));
                        memset(owed + piece->start, 0, piece->size);
                }
        }
}

static void every_byte_has_one_worker_and_every_worker_has_work(_unused_ void **state)
{
        for (int round = 0; round < 300; round++) {
                _cleanup_(buffer_done) struct buffer options = { 0 };
                static uint8_t map[SPAN_MAX], owed[SPAN_MAX];
                uint32_t element = any_element();

                memset(map, 0, sizeof(map));
                buffer_printf(&options,
                              "--test read --mode all --element %u --workers single,multi,all,%" PRIu64,
                              element, 1 + below(100));
                for (uint64_t n = 1 + below(8), at = 0; n > 0; n--) {
                        uint64_t size = element * (1 + below(below(2) ? 4 : 400));
                        at += below(2) * below(100);
                        buffer_printf(&options, " --range %" PRIu64 ":%" PRIu64, at, size);
                        memset(map + at, 1, size);
                        at += size;
                }
                assert_int_equal(parse(options.data, 1 + (uint32_t) below(70), 4096 * MIB), 0);

                for (size_t i = 0; i < spec_combination_count(&spec); i++) {
                        const struct combination combination = spec_combination(&spec, i);
                        memcpy(owed, map, sizeof(map));
                        for (size_t index = 0; index < schedule_stage_count(&spec, &combination); index++) {
                                assert_int_equal(schedule_stage(&spec, &combination, index, &stage, &error),
                                                 0);
                                take_stage(element, owed);
                        }
                        assert_null(memchr(owed, 1, sizeof(owed)));
                }
        }
}

static void ranges_are_refused_exactly_when_they_share_a_byte(_unused_ void **state)
{
        int refusals = 0;

        for (int round = 0; round < 2000; round++) {
                _cleanup_(buffer_done) struct buffer options = { 0 };
                uint64_t taken = 0, shared = 0;

                buffer_puts(&options, "--test read --element 1");
                for (int i = 0; i < 3; i++) {
                        uint64_t start = below(40), size = 1 + below(10);
                        uint64_t bits = ((UINT64_C(1) << size) - 1) << start;
                        buffer_printf(&options, " --range %" PRIu64 ":%" PRIu64, start, size);
                        shared |= taken & bits;
                        taken |= bits;
                }
                assert_int_equal(parse(options.data, 1, 64 * MIB), shared ? -EINVAL : 0);
                refusals += shared != 0;
        }
        assert_in_range(refusals, 500, 1500);
}

static void defaults_take_a_quarter_of_memory_at_most(_unused_ void **state)
{
        for (int round = 0; round < 200; round++) {
                uint64_t memory = (16 * MIB << below(16)) + below(MIB);
                assert_int_equal(parse("--element all", 1 + (uint32_t) below(64), memory), 0);
                assert_in_range(2 * spec.chunks.span, MIN(memory / 5, 500 * MIB), memory / 4);
        }
}

static void a_copy_needs_its_size_twice(_unused_ void **state)
{
        assert_int_equal(parse("--test read,write --size 80M", 1, 100 * MIB), 0);
        assert_int_equal(parse("--test random-copy --size 80M", 1, 100 * MIB), -EINVAL);
        assert_contains(error.message, "160.0 MiB");
        assert_int_equal(parse("--test read --size 80M --workers 1000", 1, 100 * MIB), -EINVAL);
}

static void every_combination_has_its_own_name(_unused_ void **state)
{
        _cleanup_(strings_done) struct strings names = { 0 };

        assert_int_equal(parse("--test 'Read, all' --mode all --element all --workers 1,01,single,multi,all",
                               1, 4096 * MIB),
                         0);
        assert_int_equal(spec_combination_count(&spec), 6 * 3 * 4 * 4);
        for (size_t i = 0; i < spec_combination_count(&spec); i++) {
                const struct combination combination = spec_combination(&spec, i);
                const struct combination_names name = combination_names(&combination);
                assert_false(strings_contain(&names, name.whole));
                assert_int_equal(strings_add(&names, name.whole), 0);
        }
        assert_true(strings_contain(&names, "random-copy/distributed/all/16B"));
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(workers_follow_their_word),
                cmocka_unit_test(distributed_workers_go_by_size),
                cmocka_unit_test(every_byte_has_one_worker_and_every_worker_has_work),
                cmocka_unit_test(ranges_are_refused_exactly_when_they_share_a_byte),
                cmocka_unit_test(defaults_take_a_quarter_of_memory_at_most),
                cmocka_unit_test(a_copy_needs_its_size_twice),
                cmocka_unit_test(every_combination_has_its_own_name),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
