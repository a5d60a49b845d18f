#include "client/bench/chunks.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "client/bench/list.h"

enum {
        DEFAULT_CHUNKS = 2,
        DEFAULT_SIZE_STEP = 4096,
        DEFAULT_PERCENT = 25,
        SAFE_PERCENT = 90,
};

int check_memory(wide_t needed, uint64_t available, struct error *error)
{
        const double mib = 1 << 20;

        if (needed <= available / 100 * SAFE_PERCENT)
                return 0;
        error_set(error, -EINVAL,
                  "this needs %.1f MiB of memory, more than %d%% of the %.1f MiB that are available",
                  (double) needed / mib, SAFE_PERCENT, (double) available / mib);
        return error_remedy(error, -EINVAL,
                            "ask for less; a copy needs its size twice, and a cgroup's limit counts");
}

static int check_size(uint64_t size, const struct chunk_rules *rules, struct error *error)
{
        if (size == 0)
                return error_set(error, -EINVAL, "a chunk cannot be empty");
        if (size % rules->element == 0)
                return 0;

        error_set(error, -EINVAL, "%" PRIu64 " bytes are not a whole number of %" PRIu64 "-byte elements",
                  size, rules->element);
        return error_remedy(error, -EINVAL, "use %" PRIu64 ", or a smaller --element",
                            roundup(size, rules->element));
}

static int parse_range(char *text, struct range *range, struct error *error)
{
        char *colon = strchr(text, ':');
        if (!colon) {
                error_set(error, -EINVAL, "the colon is missing");
                return error_remedy(error, -EINVAL, "write START:SIZE, such as 64M:16M");
        }

        *colon = '\0';
        int r = parse_size(text, &range->start, error);
        *colon = ':';
        return r < 0 ? r : parse_size(colon + 1, &range->size, error);
}

static bool overlap(const struct range *a, const struct range *b)
{
        return a->start < b->start + b->size && b->start < a->start + a->size;
}

static int read_ranges(const struct request *request, const struct chunk_rules *rules, struct chunks *chunks,
                       struct error *error)
{
        _cleanup_(strings_done) struct strings texts = { 0 };

        if (request->values[OPTION_SIZE] || request->values[OPTION_CHUNKS])
                return error_set(error, -EINVAL, "give either --range, or --size and --chunks");

        int r = list_collect(request, OPTION_RANGE, &texts, error);
        if (r < 0)
                return error_prefix(error, r, "--range");
        if (texts.count > CHUNKS_MAX)
                return error_set(error, -EINVAL, "there are more ranges than the limit of %d", CHUNKS_MAX);

        for (size_t i = 0; i < texts.count; i++) {
                struct range *range = &chunks->items[chunks->count++];
                r = parse_range(texts.items[i], range, error);
                if (r >= 0)
                        r = check_size(range->size, rules, error);
                for (size_t other = 0; r >= 0 && other < i; other++)
                        if (overlap(range, &chunks->items[other])) {
                                error_set(error, -EINVAL, "it overlaps %.64s", texts.items[other]);
                                r = error_remedy(error, -EINVAL, "the second number is a size, not an end");
                        }
                if (r < 0)
                        return error_prefix(error, r, "--range %.64s", texts.items[i]);
                chunks->span = MAX(chunks->span, range->start + range->size);
        }
        return check_memory((wide_t) chunks->span * rules->buffers, rules->memory, error);
}

static int read_equal_chunks(const struct request *request, const struct chunk_rules *rules,
                             struct chunks *chunks, struct error *error)
{
        const char *size_text = request->values[OPTION_SIZE];
        /* Who gives only a size means to fit one cache with it. */
        uint64_t count = size_text ? 1 : DEFAULT_CHUNKS;

        int r = request_number(request, OPTION_CHUNKS, 1, CHUNKS_MAX, &count, error);
        if (r < 0)
                return r;

        uint64_t total = MIN(rules->default_total, rules->memory / 100 * DEFAULT_PERCENT / rules->buffers);
        uint64_t size = MAX(total / count / DEFAULT_SIZE_STEP, 1) * DEFAULT_SIZE_STEP;
        if (size_text)
                r = parse_size(size_text, &size, error);
        if (r >= 0)
                r = check_size(size, rules, error);
        if (r < 0)
                return error_prefix(error, r, "--size");

        r = check_memory((wide_t) size * count * rules->buffers, rules->memory, error);
        for (; r >= 0 && chunks->count < count; chunks->span += size)
                chunks->items[chunks->count++] = (struct range){ chunks->span, size };
        return r;
}

int chunks_from_request(const struct request *request, const struct chunk_rules *rules, struct chunks *ret,
                        struct error *error)
{
        struct chunks chunks = { 0 };

        int r = (request->values[OPTION_RANGE] ? read_ranges : read_equal_chunks)(request, rules, &chunks,
                                                                                  error);
        if (r < 0)
                return r;

        for (size_t i = 0; i < chunks.count; i++)
                chunks.total += chunks.items[i].size;
        *ret = chunks;
        return 0;
}
