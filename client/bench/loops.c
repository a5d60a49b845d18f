#include "client/bench/loops.h"

/* By rule and not by trial, so that the same command always counts the same instructions. */
static enum stores stores_for(enum test test, uint64_t size, size_t workers, const struct caches *caches)
{
        uint64_t footprint = size * test_buffers(test);
        /* Vector stores lead for as long as they hit in this cache. */
        uint64_t near = test == TEST_COPY ? caches->first : caches->second;

        if (test == TEST_READ)
                return STORES_CACHED;
        if (footprint > caches->last)
                return STORES_STREAMING;
        return footprint / workers > near / 4 * 3 ? STORES_STRING : STORES_CACHED;
}

const struct loops *loops_for(const struct combination *combination, uint64_t size, size_t workers,
                              const struct resources *resources)
{
        if (test_is_random(combination->test))
                return loops_random(combination->element);
        return loops_in_order(0, stores_for(combination->test, size, workers, &resources->caches));
}
