#include "metric/histogram.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "metric/bucket.h"

enum {
        GROWTH = 8
};

/* Packed, as there may be a histogram for every thread. */
struct __attribute__((packed)) entry {
        uint64_t count;
        uint16_t bucket;
};

struct histogram {
        wide_t count;
        uint64_t max;
        size_t n_entries; /* there is room up to the next multiple of GROWTH */
        struct entry entries[];
};

/* Where the bucket is, or belongs. */
static size_t locate(const struct histogram *histogram, uint32_t bucket)
{
        size_t low = 0, high = histogram_bar_count(histogram);

        while (low < high) {
                size_t middle = (low + high) / 2;
                if (histogram->entries[middle].bucket < bucket)
                        low = middle + 1;
                else
                        high = middle;
        }
        return low;
}

static struct histogram *insert(struct histogram *histogram, size_t at, uint32_t bucket)
{
        size_t used = histogram_bar_count(histogram);

        if (used % GROWTH == 0) {
                histogram = realloc(histogram, sizeof(*histogram) + (used + GROWTH) * sizeof(struct entry));
                if (!histogram)
                        return NULL;
                if (used == 0)
                        *histogram = (struct histogram){ 0 };
        }
        memmove(histogram->entries + at + 1, histogram->entries + at, (used - at) * sizeof(struct entry));
        histogram->entries[at] = (struct entry){ .bucket = (uint16_t) bucket };
        histogram->n_entries++;
        return histogram;
}

int histogram_add(struct histogram **histogram, uint32_t bucket, uint64_t count, uint64_t max)
{
        assert(bucket < HISTOGRAM_BUCKETS);
        if (count == 0)
                return 0;

        struct histogram *grown = *histogram;
        size_t at = locate(grown, bucket);
        if (!grown || at == grown->n_entries || grown->entries[at].bucket != bucket) {
                grown = insert(grown, at, bucket);
                if (!grown)
                        return -ENOMEM;
                *histogram = grown;
        }

        grown->entries[at].count += count;
        grown->count += count;
        grown->max = MAX(grown->max, max);
        return 0;
}

int histogram_merge(struct histogram **into, const struct histogram *from)
{
        for (size_t i = 0; i < histogram_bar_count(from); i++) {
                int r = histogram_add(into, from->entries[i].bucket, from->entries[i].count, from->max);
                if (r < 0)
                        return r;
        }
        return 0;
}

wide_t histogram_count(const struct histogram *histogram)
{
        return histogram ? histogram->count : 0;
}

uint64_t histogram_max(const struct histogram *histogram)
{
        return histogram ? histogram->max : 0;
}

uint64_t histogram_percentile(const struct histogram *histogram, uint32_t percent)
{
        if (percent >= 100)
                return histogram->max;

        size_t at = 0;
        for (wide_t seen = histogram->entries[0].count; seen * 100 < histogram->count * percent;)
                seen += histogram->entries[++at].count;

        struct histogram_bar bar = histogram_bar(histogram, at);
        return MIN(bar.low + (bar.high - bar.low) / 2, histogram->max);
}

size_t histogram_bar_count(const struct histogram *histogram)
{
        return histogram ? histogram->n_entries : 0;
}

uint64_t histogram_bucket_low(uint32_t bucket)
{
        uint32_t shift = bucket < 8 ? 0 : bucket / 8 - 1;
        return (uint64_t) (bucket - shift * 8) << shift;
}

struct histogram_bar histogram_bar(const struct histogram *histogram, size_t index)
{
        uint32_t bucket = histogram->entries[index].bucket;

        return (struct histogram_bar){
                .bucket = bucket,
                .low = histogram_bucket_low(bucket),
                .high = histogram_bucket_low(bucket + 1) - 1,
                .count = histogram->entries[index].count,
        };
}
