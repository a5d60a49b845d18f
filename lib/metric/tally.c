#include "metric/tally-internal.h"

#include <stdlib.h>

#include "metric/plan-internal.h"

/* No counter reaches this in one step; it keeps a nonsensical reading from wrapping a total. */
#define ESTIMATE_MAX 0x1p96

enum {
        ROTATION = 1000000, /* ns; the shortest whole turn that the kernel gives an event by default */
        GLIMPSE_RATIO = 32,
};

struct scaling {
        wide_t enabled, running; /* of the closed steps */
        double remainder;        /* lost to rounding, and carried so that rare events are not undercounted */
        bool unseen;             /* there was work of unknown size */
        struct step {
                wide_t value, enabled, running;
        } step;
};

struct tally *tally_new(const struct plan *plan)
{
        struct tally *tally = calloc(1, sizeof(*tally) + plan->n_sources * sizeof(tally->sources[0]));
        if (tally)
                tally->plan = plan;
        return tally;
}

static void release_extras(struct tally *tally)
{
        if (tally->histograms)
                for (size_t i = 0; i < tally->plan->n_sources; i++)
                        free(tally->histograms[i]);
        free(TAKE_PTR(tally->histograms));
        free(TAKE_PTR(tally->scalings));
        free(TAKE_PTR(tally->floors));
}

void tally_free(struct tally *tally)
{
        if (!tally)
                return;
        release_extras(tally);
        free(tally);
}

void tally_clear(struct tally *tally)
{
        release_extras(tally);
        memset(tally->sources, 0, tally->plan->n_sources * sizeof(tally->sources[0]));
}

int tally_hold(struct tally *tally, size_t source, wide_t *value)
{
        if (!tally->floors)
                tally->floors = calloc(tally->plan->n_sources, sizeof(*tally->floors));
        if (!tally->floors)
                return -ENOMEM;

        *value = tally->floors[source] = MAX(*value, tally->floors[source]);
        return 0;
}

const struct plan *tally_plan(const struct tally *tally)
{
        return tally->plan;
}

/* Adds a count that needs no scaling, unless the source needs a struct scaling. */
static bool add_exact(struct counted *counted, wide_t value, wide_t time)
{
        if (time >= TIME_IN_SCALING - counted->time)
                return false;
        counted->value += value;
        counted->time += (uint64_t) time;
        return true;
}

static struct scaling *need_scaling(struct tally *tally, size_t source)
{
        if (!tally->scalings)
                tally->scalings = calloc(tally->plan->n_sources, sizeof(*tally->scalings));
        if (!tally->scalings)
                return NULL;

        struct scaling *scaling = &tally->scalings[source];
        if (tally->sources[source].time != TIME_IN_SCALING)
                scaling->enabled = scaling->running = TAKE(tally->sources[source].time, TIME_IN_SCALING);
        return scaling;
}

/* There is nothing to estimate from or for, so all it does is keep an empty source from reading 0. */
static int note_unseen(struct tally *tally, size_t source)
{
        uint64_t time = tally->sources[source].time;
        if (time > 0 && time != TIME_IN_SCALING)
                return 0;

        struct scaling *scaling = need_scaling(tally, source);
        if (!scaling)
                return -ENOMEM;
        scaling->unseen = true;
        return 0;
}

/* Out of line, so that the usual path through tally_add() saves no registers. */
static __attribute__((noinline)) int add_to_step(struct tally *tally, size_t source,
                                                 const struct reading *reading)
{
        if (reading->enabled == TIME_UNSEEN && reading->running == 0)
                return note_unseen(tally, source);

        struct scaling *scaling = need_scaling(tally, source);
        if (!scaling)
                return -ENOMEM;

        scaling->step.value += reading->value;
        scaling->step.enabled += reading->enabled;
        scaling->step.running += MIN(reading->running, reading->enabled);
        return 1;
}

int tally_add(struct tally *tally, size_t source, const struct reading *reading)
{
        if (reading->running >= reading->enabled &&
            add_exact(&tally->sources[source], reading->value, reading->enabled))
                return 0;
        return add_to_step(tally, source, reading);
}

/* A mere glimpse is no sample: a counter that caught only a thread's wake-up in the kernel would put
 * milliseconds of its user-space work at 0. */
static bool gives_a_rate(wide_t running, wide_t missed)
{
        return running >= ROTATION || running * GLIMPSE_RATIO >= missed || (running > 0 && missed < ROTATION);
}

/* Scale each step by its own ratio: scaling the running total can make it fall.
 * While neither the step nor those before it give a rate to estimate from, it stays open. */
static void close_step(wide_t *total, struct scaling *scaling)
{
        const struct step step = scaling->step;
        wide_t missed = step.enabled - step.running;

        if (missed > 0) {
                bool own_rate = gives_a_rate(step.running, missed);
                if (!own_rate && !gives_a_rate(scaling->running, missed))
                        return;

                double count = wide_to_double(own_rate ? step.value : *total);
                double time = wide_to_double(own_rate ? step.running : scaling->enabled);
                double unseen = count * wide_to_double(missed) / time + scaling->remainder;
                unseen = MIN(unseen, ESTIMATE_MAX);
                wide_t rounded = unseen > 0 ? (wide_t) (unseen + 0.5) : 0;

                scaling->remainder = unseen - wide_to_double(rounded);
                *total += rounded;
        }
        *total += step.value;
        scaling->enabled += step.enabled;
        scaling->running += step.running;
        scaling->step = (struct step){ 0 };
}

void tally_close_step(struct tally *tally)
{
        if (!tally->scalings)
                return;
        for (size_t i = 0; i < tally->plan->n_sources; i++)
                if (tally->sources[i].time == TIME_IN_SCALING)
                        close_step(&tally->sources[i].value, &tally->scalings[i]);
}

struct tally_sum tally_sum(const struct tally *tally, size_t source)
{
        const struct counted *counted = &tally->sources[source];
        if (counted->time != TIME_IN_SCALING)
                return (struct tally_sum){ counted->value, counted->time, counted->time, 0 };

        struct scaling scaling = tally->scalings[source];
        wide_t value = counted->value;
        close_step(&value, &scaling);
        if (scaling.unseen && scaling.enabled + scaling.step.enabled == 0)
                return (struct tally_sum){ .pending = TIME_UNSEEN };
        return (struct tally_sum){ value, scaling.enabled, scaling.running, scaling.step.enabled };
}

int tally_add_sum(struct tally *tally, size_t source, const struct tally_sum *sum)
{
        if (sum->running >= sum->enabled && sum->pending == 0 &&
            add_exact(&tally->sources[source], sum->value, sum->enabled))
                return 0;
        if (sum->pending == TIME_UNSEEN && sum->enabled == 0)
                return note_unseen(tally, source);

        struct scaling *scaling = need_scaling(tally, source);
        if (!scaling)
                return -ENOMEM;

        tally->sources[source].value += sum->value;
        scaling->enabled += sum->enabled;
        scaling->running += MIN(sum->running, sum->enabled);
        scaling->step.enabled += sum->pending;
        return 0;
}

static struct histogram **need_histogram(struct tally *tally, size_t source)
{
        if (!tally->histograms)
                tally->histograms = calloc(tally->plan->n_sources, sizeof(struct histogram *));
        return tally->histograms ? &tally->histograms[source] : NULL;
}

int tally_add_spans(struct tally *tally, size_t source, uint32_t bucket, uint64_t count, uint64_t max)
{
        struct histogram **histogram = need_histogram(tally, source);
        return histogram ? histogram_add(histogram, bucket, count, max) : -ENOMEM;
}

const struct histogram *tally_histogram(const struct tally *tally, size_t source)
{
        return tally->histograms ? tally->histograms[source] : NULL;
}

static int merge_source(struct tally *into, const struct tally *from, size_t source)
{
        const struct tally_sum sum = tally_sum(from, source);
        int r = tally_add_sum(into, source, &sum);
        if (r >= 0 && sum.pending > TIME_UNSEEN) {
                /* A step that stays open may hold a glimpse, which the sum leaves out. */
                into->scalings[source].step.value += from->scalings[source].step.value;
                into->scalings[source].step.running += from->scalings[source].step.running;
        }
        if (r < 0 || !tally_histogram(from, source))
                return r;

        struct histogram **histogram = need_histogram(into, source);
        return histogram ? histogram_merge(histogram, from->histograms[source]) : -ENOMEM;
}

int tally_merge(struct tally *into, const struct tally *from)
{
        for (size_t i = 0; i < from->plan->n_sources; i++) {
                int r = merge_source(into, from, i);
                if (r < 0)
                        return r;
        }
        return 0;
}

bool tally_has_pending(const struct tally *tally)
{
        for (size_t i = 0; tally->scalings && i < tally->plan->n_sources; i++)
                if (tally_sum(tally, i).pending > 0)
                        return true;
        return false;
}

bool tally_is_empty(const struct tally *tally)
{
        for (size_t i = 0; i < tally->plan->n_sources; i++) {
                const struct tally_sum sum = tally_sum(tally, i);
                if (sum.value > 0 || sum.enabled > 0 || sum.pending > 0 || tally_histogram(tally, i))
                        return false;
        }
        return true;
}
