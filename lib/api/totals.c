#include "api/totals.h"

struct running_totals *running_totals_new(const struct layout *layout)
{
        struct running_totals *running;
        size_t size = sizeof(*running) + layout->n_routes * sizeof(running->routes[0]) +
                      HISTOGRAM_BUCKETS * sizeof(running->buckets[0]);

        /* Unlike calloc(), this takes the page faults now, and not inside some later region. */
        running = malloc(size);
        if (!running)
                return NULL;
        explicit_bzero(running, size);
        running->buckets = (void *) (running->routes + layout->n_routes);
        atomic_init(&running->shortest, UINT64_MAX);
        return running;
}

/* With one writer, a load and a store do; the release orders it after the sequence's turn to odd. */
static void increase(_Atomic uint64_t *sum, uint64_t amount)
{
        atomic_store_explicit(sum, atomic_load_explicit(sum, memory_order_relaxed) + amount,
                              memory_order_release);
}

static uint64_t load(const _Atomic uint64_t *sum)
{
        return atomic_load_explicit(sum, memory_order_acquire);
}

void running_totals_add(struct running_totals *running, const struct layout *layout,
                        const struct sample *begin, const struct sample *end)
{
        uint32_t sequence = atomic_load_explicit(&running->sequence, memory_order_relaxed);
        uint64_t elapsed = end->time - begin->time;

        if (elapsed < atomic_load_explicit(&running->shortest, memory_order_relaxed))
                atomic_store_explicit(&running->shortest, elapsed, memory_order_release);
        if (elapsed > atomic_load_explicit(&running->longest, memory_order_relaxed))
                atomic_store_explicit(&running->longest, elapsed, memory_order_release);
        increase(&running->buckets[histogram_bucket(elapsed)], 1);

        atomic_store_explicit(&running->sequence, sequence + 1, memory_order_relaxed);
        increase(&running->calls, 1);
        increase(&running->time, elapsed);
        for (size_t i = 0; i < layout->n_routes; i++) {
                const struct reading change = sample_change(layout, begin, end, i);
                increase(&running->routes[i].value, change.value);
                increase(&running->routes[i].enabled, change.enabled);
                increase(&running->routes[i].running, change.running);
        }
        atomic_store_explicit(&running->sequence, sequence + 2, memory_order_release);
}

void totals_done(struct totals *totals)
{
        tally_free(totals->tally);
        free(totals->durations);
        *totals = (struct totals){};
}

/* Copies the sums as they were between two calls. Returns the number of calls. */
static uint64_t copy_sums(const struct running_totals *running, size_t n_routes, uint64_t *time,
                          struct reading *readings)
{
        for (uint32_t attempt = 1;; attempt++) {
                uint32_t sequence = atomic_load_explicit(&running->sequence, memory_order_acquire);
                uint64_t calls = load(&running->calls);

                *time = load(&running->time);
                for (size_t i = 0; i < n_routes; i++)
                        readings[i] = (struct reading){ load(&running->routes[i].value),
                                                        load(&running->routes[i].enabled),
                                                        load(&running->routes[i].running) };
                if (sequence % 2 == 0 && sequence == atomic_load(&running->sequence))
                        return calls;
                /* The writer may have been preempted, even by us, and yielding gives way to no lower
                 * priority. */
                if (attempt % 64 == 0)
                        usleep(1);
        }
}

/* The buckets are too many to catch between two calls, so they may be a few calls ahead. */
static int add_durations(struct histogram **durations, const struct running_totals *running)
{
        uint32_t last = histogram_bucket(load(&running->longest));

        for (uint32_t bucket = histogram_bucket(load(&running->shortest)); bucket <= last; bucket++) {
                uint64_t count = load(&running->buckets[bucket]);
                if (count > 0 && histogram_add(durations, bucket, count, load(&running->longest)) < 0)
                        return -ENOMEM;
        }
        return 0;
}

int totals_add_running(struct totals *totals, const struct plan *plan, const struct layout *layout,
                       const struct running_totals *running)
{
        _cleanup_free_ struct sample *sums = malloc(sample_size(layout));
        if (!sums || (!totals->tally && !(totals->tally = tally_new(plan))))
                return -ENOMEM;

        uint64_t calls = copy_sums(running, layout->n_routes, &sums->time, sums->readings);
        if (calls == 0)
                return 0;

        for (size_t i = 0; i < layout->n_routes; i++)
                if (tally_add(totals->tally, layout->routes[i].source, &sums->readings[i]) < 0)
                        return -ENOMEM;
        if (!totals->without_durations && add_durations(&totals->durations, running) < 0)
                return -ENOMEM;
        totals->calls += calls;
        totals->time += sums->time;
        totals->threads++;
        return 0;
}

int totals_merge(struct totals *into, const struct totals *from)
{
        if (from->calls == 0)
                return 0;
        if ((!into->tally && !(into->tally = tally_new(tally_plan(from->tally)))) ||
            tally_merge(into->tally, from->tally) < 0 ||
            (!into->without_durations && histogram_merge(&into->durations, from->durations) < 0))
                return -ENOMEM;

        into->calls += from->calls;
        into->time += from->time;
        into->threads += from->threads;
        return 0;
}

struct extent totals_extent(const struct totals *totals)
{
        return (struct extent){ .time = (uint64_t) MIN(totals->time, UINT64_MAX),
                                .threads = totals->threads,
                                .lifetime = totals->time };
}
