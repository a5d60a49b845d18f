#include "client/bench/work.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/bench/stride.h"

struct work {
        const struct task *task;
        const struct share *share;
        uint64_t expected_sum, wrong_sums;
        uint8_t written;
        struct piece pieces[];
};

/* Every word differs from its neighbours, and no byte is 0, so no element is left out unseen. */
static void fill(uint8_t *bytes, const struct range *range)
{
        const uint64_t step = UINT64_C(0x9e3779b97f4a7c15), ones = UINT64_MAX / UINT8_MAX;
        uint64_t state = range->start * step, word = state | ones;
        size_t size = range->size, at = 0;

        for (; size - at >= sizeof(word); at += sizeof(word), word = (state += step) | ones)
                memcpy(bytes + at, &word, sizeof(word));
        memcpy(bytes + at, &word, size - at);
}

static inline uint64_t sum_units(const uint8_t *bytes, size_t size, size_t unit)
{
        uint64_t sum = 0;

        for (size_t at = 0; at < size; at += unit) {
                uint64_t word = 0;
                memcpy(&word, bytes + at, unit);
                sum += word;
        }
        return sum;
}

/* What a read must return, worked out plainly. */
static uint64_t expected_sum(const struct piece *piece, const struct combination *combination)
{
        const uint8_t *source = piece->source;
        size_t size = piece->size;

        if (test_is_random(combination->test))
                return combination->element == 1   ? sum_units(source, size, 1)
                       : combination->element == 4 ? sum_units(source, size, 4)
                                                   : sum_units(source, size, 8);

        uint8_t ends[2][8] = { 0 };
        size_t phase = (uintptr_t) source % 8, head = MIN(8 - phase, size), tail = (size - head) % 8;
        memcpy(ends[0] + phase, source, head);
        memcpy(ends[1], source + size - tail, tail);
        return sum_units(source + head, size - head - tail, 8) + sum_units(ends[0], 8, 8) +
               sum_units(ends[1], 8, 8);
}

static void make_passes(struct work *work, uint64_t passes)
{
        const struct loops *loops = work->task->loops;
        const struct piece *end = work->pieces + work->share->n_pieces;
        enum test action = test_action(work->task->combination.test);
        uint64_t wrong_sums = 0;
        uint8_t value = 0;

        /* The workers' objects may share a cache line, so nothing is stored in this one until the end. */
        for (; passes > 0; passes--) {
                uint64_t sum = 0;
                value = value == UINT8_MAX ? 1 : (uint8_t) (value + 1);
                for (const struct piece *piece = work->pieces; piece < end; piece++)
                        if (action == TEST_READ)
                                sum += loops->read(piece);
                        else if (action == TEST_WRITE)
                                loops->write(piece, value);
                        else
                                loops->copy(piece);
                wrong_sums += sum != work->expected_sum;
        }
        work->wrong_sums = wrong_sums;
        work->written = value;
}

struct work *work_prepare(const struct task *task, const struct share *share)
{
        const struct combination *combination = &task->combination;

        struct work *work = calloc(1, sizeof(*work) + share->n_pieces * sizeof(work->pieces[0]));
        if (!work)
                return NULL;
        work->task = task;
        work->share = share;

        for (size_t i = 0; i < share->n_pieces; i++) {
                const struct range *range = &share->pieces[i];
                struct piece *piece = &work->pieces[i];
                uint64_t n = range->size / combination->element;

                piece->size = range->size;
                if (test_is_random(combination->test))
                        piece->stride = (task->prime ?: prime_for(n)) % n * combination->element;
                if (task->target)
                        piece->target = task->target + range->start;
                if (!task->source)
                        continue;
                piece->source = task->source + range->start;
                fill(task->source + range->start, range);
                if (test_action(combination->test) == TEST_READ)
                        work->expected_sum += expected_sum(piece, combination);
        }

        make_passes(work, task->warm_up);
        /* What the warm-up left must not pass for the runs' result. */
        for (size_t i = 0; task->target && i < share->n_pieces; i++)
                memset(task->target + share->pieces[i].start, 0, share->pieces[i].size);
        return work;
}

void work_run(struct work *work)
{
        make_passes(work, work->task->runs);
}

/* The piece's size if every byte is right. */
static size_t first_wrong_byte(const struct piece *piece, uint8_t written)
{
        const uint8_t *target = piece->target, *source = piece->source;
        size_t at = 0;

        if (source ? memcmp(target, source, piece->size) == 0
                   : *target == written && memcmp(target, target + 1, piece->size - 1) == 0)
                return piece->size;
        while (at < piece->size - 1 && target[at] == (source ? source[at] : written))
                at++;
        return at;
}

static int refuse_result(struct error *error)
{
        error_prefix(error, -EIO, "verification failed");
        return error_remedy(error, -EIO, "test this machine's memory; if it is sound, report this as a bug");
}

int work_verify(const struct work *work, struct error *error)
{
        if (work->wrong_sums > 0) {
                error_set(error, -EIO, "%" PRIu64 " of %" PRIu64 " runs read a wrong sum", work->wrong_sums,
                          work->task->runs);
                return refuse_result(error);
        }

        for (size_t i = 0; work->task->target && i < work->share->n_pieces; i++) {
                size_t at = first_wrong_byte(&work->pieces[i], work->written);
                if (at < work->pieces[i].size) {
                        error_set(error, -EIO, "byte %" PRIu64 " is wrong",
                                  work->share->pieces[i].start + at);
                        return refuse_result(error);
                }
        }
        return 0;
}
