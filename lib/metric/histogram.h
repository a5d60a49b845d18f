/* Lengths of spans, counted in the buckets of bucket.h. Only buckets in use take memory.
 * NULL is the empty histogram, and free() releases one. */
#pragma once

#include "base/macro.h"

struct histogram;

struct histogram_bar {
        uint32_t bucket;
        uint64_t low, high; /* inclusive */
        uint64_t count;
};

/* These may move the histogram. They return 0 or -ENOMEM. */
int histogram_add(struct histogram **histogram, uint32_t bucket, uint64_t count, uint64_t max);
int histogram_merge(struct histogram **into, const struct histogram *from);

wide_t histogram_count(const struct histogram *histogram);
uint64_t histogram_max(const struct histogram *histogram);
/* By nearest rank, within 6.25% and never above the maximum. 100 gives the maximum. Not of an empty one. */
uint64_t histogram_percentile(const struct histogram *histogram, uint32_t percent);

/* The buckets that hold something, shortest spans first. */
size_t histogram_bar_count(const struct histogram *histogram);
struct histogram_bar histogram_bar(const struct histogram *histogram, size_t index);
/* The shortest span that a bucket takes. Past the last bucket it wraps to 0. */
uint64_t histogram_bucket_low(uint32_t bucket);
