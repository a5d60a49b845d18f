#include "metric/packed.h"

#include "metric/bucket.h"
#include "metric/plan-internal.h"

/* In the low bits of each source's value. */
enum {
        TIME_NONE,
        TIME_AS_BEFORE, /* the last that was given: a row's sources mostly share one */
        TIME_GIVEN,
        TIME_SCALED,
        TIME_MASK = 3,
        HAS_SPANS = 4,
        VALUE_SHIFT = 3,
};

static void pack_spans(const struct histogram *histogram, struct buffer *out)
{
        uint32_t before = 0;

        pack_number(out, histogram_max(histogram));
        pack_number(out, histogram_bar_count(histogram));
        for (size_t i = 0; i < histogram_bar_count(histogram); i++) {
                const struct histogram_bar bar = histogram_bar(histogram, i);
                pack_number(out, bar.bucket - TAKE(before, bar.bucket));
                pack_number(out, bar.count);
        }
}

void tally_pack(const struct tally *tally, struct buffer *out)
{
        wide_t time = 0;

        for (size_t i = 0; i < tally_plan(tally)->n_sources; i++) {
                const struct tally_sum sum = tally_sum(tally, i);
                const struct histogram *histogram = tally_histogram(tally, i);
                unsigned form = sum.running < sum.enabled || sum.pending > 0 ? TIME_SCALED
                                : sum.enabled == 0                           ? TIME_NONE
                                : sum.enabled == time                        ? TIME_AS_BEFORE
                                                                             : TIME_GIVEN;

                pack_number(out, sum.value << VALUE_SHIFT | (histogram ? HAS_SPANS : 0) | form);
                if (form >= TIME_GIVEN)
                        pack_number(out, time = sum.enabled);
                if (form == TIME_SCALED) {
                        pack_number(out, sum.running);
                        pack_number(out, sum.pending);
                }
                if (histogram)
                        pack_spans(histogram, out);
        }
}

static int unpack_spans(struct tally *tally, size_t source, struct unpacker *in)
{
        uint64_t max = unpack_number(in, UINT64_MAX);
        uint32_t bucket = 0;

        for (uint64_t left = unpack_number(in, HISTOGRAM_BUCKETS); left > 0; left--) {
                bucket += (uint32_t) unpack_number(in, HISTOGRAM_BUCKETS - 1 - bucket);
                uint64_t count = unpack_number(in, UINT64_MAX);
                if (tally && tally_add_spans(tally, source, bucket, count, max) < 0)
                        return -ENOMEM;
        }
        return 0;
}

int tally_unpack(struct tally *tally, size_t n_sources, struct unpacker *in)
{
        wide_t time = 0;

        for (size_t i = 0; i < n_sources; i++) {
                wide_t head = unpack_wide(in);
                unsigned form = head & TIME_MASK;
                struct tally_sum sum = { .value = head >> VALUE_SHIFT };

                if (form >= TIME_GIVEN)
                        time = unpack_wide(in);
                if (form != TIME_NONE)
                        sum.enabled = sum.running = time;
                if (form == TIME_SCALED) {
                        sum.running = unpack_wide(in);
                        sum.pending = unpack_wide(in);
                }
                if ((tally && tally_add_sum(tally, i, &sum) < 0) ||
                    (head & HAS_SPANS && unpack_spans(tally, i, in) < 0))
                        return -ENOMEM;
        }
        return 0;
}

struct plan *plan_new_blank(size_t n_sources)
{
        _cleanup_free_ struct plan *plan = calloc(1, sizeof(*plan));
        if (!plan || !(plan->sources = calloc(n_sources + 1, sizeof(*plan->sources))))
                return NULL;

        plan->n_sources = n_sources;
        return TAKE_PTR(plan);
}
