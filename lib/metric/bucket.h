/* Histogram buckets: eight to each power of two, so a bucket's middle is within 6.25% of all in it.
 * The BPF programs include this too, so it includes nothing. */
#pragma once

enum {
        HISTOGRAM_BUCKETS = 8 * 62
};

static inline __attribute__((always_inline)) __UINT32_TYPE__ histogram_bucket(__UINT64_TYPE__ value)
{
        __UINT32_TYPE__ shift = 0;

        /* BPF has no instruction that counts leading zeroes. */
        for (__UINT32_TYPE__ step = 32; step > 0; step /= 2)
                if (value >> step >= 8) {
                        value >>= step;
                        shift += step;
                }
        return shift * 8 + (__UINT32_TYPE__) value;
}
