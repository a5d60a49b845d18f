#include "daemon/watch/series.h"

#include <assert.h>

#include "base/cleanup.h"
#include "daemon/watch/rows.h"

static void series_free(struct series *series)
{
        if (series)
                tally_free(series->tally);
        free(series);
}

static struct series *series_new(const struct series_set *set, const char *labels, size_t labels_size)
{
        _cleanup_free_ struct series *series = calloc(1, sizeof(*series) + labels_size);
        if (!series || !(series->tally = tally_new(set->plan)))
                return NULL;

        series->labels_size = labels_size;
        memcpy(series->labels, labels, labels_size);
        return TAKE_PTR(series);
}

static struct series *add_pool(struct series_set *set, const char *labels, size_t labels_size)
{
        struct series *series = series_new(set, labels, labels_size);
        if (!series)
                return NULL;

        HASH_ADD_KEYPTR(hh, set->pools, series->labels, labels_size, series);
        if (series->hh.tbl)
                return series;
        series_free(series);
        return NULL;
}

int series_set_init(struct series_set *set, const struct plan *plan, size_t limit)
{
        static const char other[] = "\0\0" ROW_OTHER;

        *set = (struct series_set){ .plan = plan, .limit = limit };
        set->total = series_new(set, "", 0);
        set->other = add_pool(set, other, sizeof(other));
        if (!set->total || !set->other)
                return -ENOMEM;

        set->total->references = set->other->references = 1;
        set->total->touched = true;
        return 0;
}

void series_set_done(struct series_set *set)
{
        struct series *series = set->pools;

        HASH_CLEAR(hh, set->pools);
        while (series)
                series_free(TAKE(series, series->hh.next));
        series_free(set->total);
        *set = (struct series_set){ 0 };
}

void series_set_advance(struct series_set *set, uint64_t now)
{
        if (now > set->now)
                set->time += now - TAKE(set->now, now);
}

int series_set_sum_up(struct series_set *set)
{
        tally_clear(set->total->tally);
        for (const struct series *pool = set->touched; pool; pool = pool->next_touched)
                if (tally_merge(set->total->tally, pool->tally) < 0)
                        return -ENOMEM;
        return 0;
}

static void begin_step(struct series *series)
{
        series->opening = series->peak = series->census.alive;
        series->arrivals = 0;
        series->lifetime = 0;
        series->lifetime_at = 0;
}

/* While the records say that it lives, one is still due that says it does not. */
static void free_if_unused(struct series_set *set, struct series *series)
{
        if (series->references > 0 || series->touched || series->written.census.present > 0)
                return;
        assert(set->pools);
        HASH_DEL(set->pools, series);
        series_free(series);
}

void series_set_next_step(struct series_set *set)
{
        while (set->touched) {
                struct series *series = TAKE(set->touched, set->touched->next_touched);
                tally_clear(series->tally);
                series->touched = false;
                free_if_unused(set, series);
        }
        tally_clear(set->total->tally);
        begin_step(set->total);
        set->time = 0;
        set->status = 0;
}

struct series *series_acquire(struct series_set *set, const char *labels, size_t labels_size)
{
        struct series *series;

        HASH_FIND(hh, set->pools, labels, labels_size, series);
        if (!series && HASH_COUNT(set->pools) <= set->limit)
                series = add_pool(set, labels, labels_size);
        series = series ?: set->other;
        series->references++;
        return series;
}

void series_release(struct series_set *set, struct series *series)
{
        series->references--;
        free_if_unused(set, series);
}

void series_touch(struct series_set *set, struct series *series)
{
        if (TAKE(series->touched, true))
                return;
        begin_step(series);
        series->next_touched = TAKE(set->touched, series);
}

wide_t series_lifetime(const struct series_set *set, const struct series *series)
{
        return series->lifetime + (wide_t) series->census.present * (set->time - series->lifetime_at);
}

static void catch_up(struct series_set *set, struct series *series)
{
        series_touch(set, series);
        series->lifetime = series_lifetime(set, series);
        series->lifetime_at = set->time;
}

void series_enter(struct series_set *set, struct series *series, bool as_thread)
{
        catch_up(set, series);
        series->census.present++;
        series->census.alive += as_thread;
        series->peak = MAX(series->peak, series->census.alive);
}

void series_leave(struct series_set *set, struct series *series, bool as_thread)
{
        catch_up(set, series);
        series->census.present--;
        series->census.alive -= as_thread;
}
