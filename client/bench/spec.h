/* What the user asked to measure. */
#pragma once

#include "client/bench/chunks.h"

enum {
        WORKERS_MAX = 1024, /* at once */
        CHOICES_MAX = 32,
        COMBINATION_NAME_SIZE = 64,
};

enum test {
        TEST_READ,
        TEST_WRITE,
        TEST_COPY,
        TEST_RANDOM_READ,
        TEST_RANDOM_WRITE,
        TEST_RANDOM_COPY,
};

enum mode {
        MODE_SEQUENTIAL,
        MODE_CONCURRENT,
        MODE_DISTRIBUTED,
};

/* Any lower value is that many workers. */
enum {
        WORKERS_SINGLE = WORKERS_MAX + 1,
        WORKERS_MULTI,
        WORKERS_ALL,
};

/* In the order given, without repeats. */
struct choices {
        uint32_t items[CHOICES_MAX];
        size_t count;
};

/* What this process may use. */
struct resources {
        uint32_t cpus;
        uint64_t memory;
        struct caches {
                uint64_t first, second, last; /* for data, by level */
        } caches;
};

struct bench_spec {
        struct choices tests, modes, workers, elements;
        struct chunks chunks;
        uint64_t prime; /* 0 to choose one for each piece */
        uint64_t runs;  /* 0 to choose them by the size */
        uint64_t warm_up, launches;
        struct resources resources;
};

struct combination {
        enum test test;
        enum mode mode;
        uint32_t workers;
        uint32_t element; /* in bytes */
};

struct combination_names {
        const char *test, *mode;
        char workers[sizeof("4294967295")];
        char whole[COMBINATION_NAME_SIZE];
};

static inline bool test_is_random(enum test test)
{
        return test >= TEST_RANDOM_READ;
}

/* TEST_READ, TEST_WRITE or TEST_COPY. */
static inline enum test test_action(enum test test)
{
        return test % TEST_RANDOM_READ;
}

/* A copy has a source and a target, and so takes and moves twice the bytes. */
static inline uint64_t test_buffers(enum test test)
{
        return test_action(test) == TEST_COPY ? 2 : 1;
}

int spec_from_request(const struct request *request, const struct resources *resources,
                      struct bench_spec *ret, struct error *error);

size_t spec_combination_count(const struct bench_spec *spec);
struct combination spec_combination(const struct bench_spec *spec, size_t index);
/* The timed passes of one launch. */
uint64_t spec_runs(const struct bench_spec *spec, const struct combination *combination);

struct combination_names combination_names(const struct combination *combination);
