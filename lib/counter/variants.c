#include "counter/variants.h"

#include "base/clock.h"

/* The counters are enabled and read one after another, so their times never quite agree. The kernel
 * rotates counters once a millisecond at the fastest: a smaller gap is not multiplexing. */
#define SKEW (250 * NSEC_PER_USEC)

void variants_sum(const struct reading *variants, size_t count, struct reading *sum)
{
        uint64_t value = 0, running = 0, enabled = UINT64_MAX;

        for (size_t i = 0; i < count; i++) {
                value += variants[i].value;
                running += variants[i].running;
                enabled = MIN(enabled, variants[i].enabled);
        }

        value = MAX(value, sum->value);
        running = MAX(running, sum->running);

        uint64_t missed = sum->enabled - sum->running;
        uint64_t tolerated = running > sum->running ? SKEW : 0;
        if (enabled > running + missed + tolerated)
                missed = enabled - running;
        *sum = (struct reading){ .value = value, .enabled = running + missed, .running = running };
}
