/* The random order of n elements: (i * prime) mod n. It visits each once unless the prime divides n. */
#pragma once

#include "base/macro.h"

bool is_prime(uint64_t number);
/* `number` is below 2^63. */
uint64_t prime_after(uint64_t number);

/* A prime that does not divide n, and whose order takes long to come back near any element. */
uint64_t prime_for(uint64_t n);

/* `position` and `stride` are below `size`. A branch here would often be mispredicted. */
static inline size_t stride_next(size_t position, size_t stride, size_t size)
{
        return MIN(position + stride, position - (size - stride));
}
