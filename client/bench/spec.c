#include "client/bench/spec.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "client/bench/list.h"
#include "client/bench/stride.h"

#define MIB (UINT64_C(1) << 20)

enum {
        PASSES_MAX = 1000 * 1000 * 1000,
        LAUNCHES_MAX = 10000,
        DEFAULT_RUNS_MAX = 1 << 20,
};

struct word {
        const char *text;
        uint32_t value;
};

static const struct word test_words[] = {
        { "read", TEST_READ },
        { "write", TEST_WRITE },
        { "copy", TEST_COPY },
        { "random-read", TEST_RANDOM_READ },
        { "random-write", TEST_RANDOM_WRITE },
        { "random-copy", TEST_RANDOM_COPY },
        { 0 },
};
static const struct word mode_words[] = {
        { "sequential", MODE_SEQUENTIAL },
        { "concurrent", MODE_CONCURRENT },
        { "distributed", MODE_DISTRIBUTED },
        { 0 },
};
static const struct word worker_words[] = {
        { "single", WORKERS_SINGLE },
        { "multi", WORKERS_MULTI },
        { "all", WORKERS_ALL },
        { 0 },
};
static const struct word element_words[] = { { "1", 1 }, { "4", 4 }, { "8", 8 }, { "16", 16 }, { 0 } };

static int choose(struct choices *choices, uint32_t value, struct error *error)
{
        for (size_t i = 0; i < choices->count; i++)
                if (choices->items[i] == value)
                        return 0;
        if (choices->count == CHOICES_MAX)
                return error_set(error, -EINVAL, "the list is longer than the limit of %d", CHOICES_MAX);
        choices->items[choices->count++] = value;
        return 0;
}

static int choose_number(struct choices *choices, const char *item, struct error *error)
{
        uint64_t workers;

        int r = parse_unsigned(item, WORKERS_MAX, &workers, error);
        if (r >= 0 && workers == 0)
                r = error_set(error, -EINVAL, "the least is 1");
        return r < 0 ? r : choose(choices, (uint32_t) workers, error);
}

static int choose_item(struct choices *choices, const struct word *words, const char *item,
                       struct error *error)
{
        _cleanup_(buffer_done) struct buffer known = { 0 };
        bool of_workers = words == worker_words, every = !of_workers && strcasecmp(item, "all") == 0;

        if (of_workers && isdigit((unsigned char) *item))
                return choose_number(choices, item, error);
        for (; words->text; words++) {
                if (strcasecmp(item, words->text) == 0)
                        return choose(choices, words->value, error);
                if (every)
                        choose(choices, words->value, error);
                buffer_printf(&known, "%s, ", words->text);
        }
        if (every)
                return 0;

        error_set(error, -EINVAL, "unknown value '%.64s'", item);
        return error_remedy(error, -EINVAL, "use %sor %s", buffer_text(&known),
                            of_workers ? "a number" : "all");
}

/* Leaves the defaults in `choices` if the option was not given. */
static int read_choices(const struct request *request, enum option_id option, const struct word *words,
                        struct choices *choices, struct error *error)
{
        _cleanup_(strings_done) struct strings items = { 0 };

        int r = list_collect(request, option, &items, error);
        if (items.count > 0)
                choices->count = 0;
        for (size_t i = 0; r >= 0 && i < items.count; i++)
                r = choose_item(choices, words, items.items[i], error);
        return r < 0 ? error_prefix(error, r, "--%s", option_table[option].name) : 0;
}

static int read_prime(const struct request *request, uint64_t *prime, struct error *error)
{
        int r = request_number(request, OPTION_PRIME, 0, INT64_MAX, prime, error);
        if (r < 0 || !request->values[OPTION_PRIME] || is_prime(*prime))
                return r;

        error_set(error, -EINVAL, "--prime: %" PRIu64 " is not a prime", *prime);
        return error_remedy(error, -EINVAL, "the next is %" PRIu64 "; without --prime, one is chosen",
                            prime_after(*prime));
}

static int read_chunks(const struct request *request, struct bench_spec *spec, struct error *error)
{
        /* Enough to leave the caches of every CPU, and still to take seconds on one. */
        struct chunk_rules rules = { .default_total =
                                             MIN(MAX(8 * MIB * spec->resources.cpus, 256 * MIB), 1024 * MIB),
                                     .memory = spec->resources.memory,
                                     .buffers = 1,
                                     .element = 1 };

        for (size_t i = 0; i < spec->tests.count; i++)
                rules.buffers = MAX(rules.buffers, test_buffers(spec->tests.items[i]));
        for (size_t i = 0; i < spec->elements.count; i++)
                rules.element = MAX(rules.element, spec->elements.items[i]);
        return chunks_from_request(request, &rules, &spec->chunks, error);
}

int spec_from_request(const struct request *request, const struct resources *resources,
                      struct bench_spec *ret, struct error *error)
{
        struct bench_spec spec = { .modes = { { MODE_DISTRIBUTED }, 1 },
                                   .workers = { { WORKERS_SINGLE, WORKERS_ALL }, 2 },
                                   .elements = { { 8 }, 1 },
                                   .warm_up = 1,
                                   .launches = 3,
                                   .resources = *resources };

        int r = choose_item(&spec.tests, test_words, "all", error);
        if (r >= 0)
                r = read_choices(request, OPTION_TEST, test_words, &spec.tests, error);
        if (r >= 0)
                r = read_choices(request, OPTION_MODE, mode_words, &spec.modes, error);
        if (r >= 0)
                r = read_choices(request, OPTION_WORKERS, worker_words, &spec.workers, error);
        if (r >= 0)
                r = read_choices(request, OPTION_ELEMENT, element_words, &spec.elements, error);
        if (r >= 0)
                r = request_number(request, OPTION_WARM_UP, 0, PASSES_MAX, &spec.warm_up, error);
        if (r >= 0)
                r = request_number(request, OPTION_RUNS, 1, PASSES_MAX, &spec.runs, error);
        if (r >= 0)
                r = request_number(request, OPTION_LAUNCHES, 1, LAUNCHES_MAX, &spec.launches, error);
        if (r >= 0)
                r = read_prime(request, &spec.prime, error);
        if (r >= 0)
                r = read_chunks(request, &spec, error);
        if (r >= 0)
                *ret = spec;
        return r;
}

size_t spec_combination_count(const struct bench_spec *spec)
{
        return spec->tests.count * spec->modes.count * spec->workers.count * spec->elements.count;
}

/* Takes the lowest digit off a number in mixed bases. */
static uint32_t pick(const struct choices *choices, size_t *index)
{
        return choices->items[TAKE(*index, *index / choices->count) % choices->count];
}

struct combination spec_combination(const struct bench_spec *spec, size_t index)
{
        struct combination combination;

        combination.element = pick(&spec->elements, &index);
        combination.workers = pick(&spec->workers, &index);
        combination.mode = pick(&spec->modes, &index);
        combination.test = pick(&spec->tests, &index);
        return combination;
}

uint64_t spec_runs(const struct bench_spec *spec, const struct combination *combination)
{
        /* Some milliseconds even from the nearest cache, so that starting the workers does not show. */
        uint64_t bytes = test_is_random(combination->test) ? 16 * MIB * combination->element : 2048 * MIB;

        return spec->runs ?: MIN(howmany(bytes, spec->chunks.total), DEFAULT_RUNS_MAX);
}

struct combination_names combination_names(const struct combination *combination)
{
        struct combination_names names = { .test = test_words[combination->test].text,
                                           .mode = mode_words[combination->mode].text };

        if (combination->workers <= WORKERS_MAX)
                snprintf(names.workers, sizeof(names.workers), "%" PRIu32, combination->workers);
        else
                snprintf(names.workers, sizeof(names.workers), "%s",
                         worker_words[combination->workers - WORKERS_SINGLE].text);
        snprintf(names.whole, sizeof(names.whole), "%s/%s/%s/%" PRIu32 "B", names.test, names.mode,
                 names.workers, combination->element);
        return names;
}
