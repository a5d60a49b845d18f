#include "daemon/history/merge.h"

#include <utlist.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "daemon/watch/rows.h"
#include "metric/packed.h"

enum {
        POOLS_IN_A_STEP_MAX = 131072
};

/* A series as one chain knows it. While records do not name it, its threads live on, idle. */
struct mention {
        struct series *series;
        struct census census;
        uint64_t settled; /* how much of the chain's time its series has been given */
};

struct chain {
        struct mention *mentions;
        size_t count, capacity;
        uint64_t time; /* of the records that counted */
        struct chain *prev, *next;
};

struct threads {
        uint32_t opening, peak;
        int64_t arrivals;
        wide_t lifetime;
};

int merge_init(struct merge *merge, const struct plan *plan, bool by_pool)
{
        *merge = (struct merge){ .by_pool = by_pool };
        return series_set_init(&merge->set, plan, POOLS_IN_A_STEP_MAX);
}

static void close_chain(struct merge *merge, struct chain *chain)
{
        for (size_t i = 1; i < chain->count; i++)
                series_release(&merge->set, chain->mentions[i].series);
        free(TAKE_PTR(chain->mentions));
        chain->count = chain->capacity = 0;
        DL_DELETE(merge->open_chains, chain);
}

static void unload(struct merge *merge)
{
        while (merge->open_chains)
                close_chain(merge, merge->open_chains);
        free(TAKE_PTR(merge->chains));
        records_done(&merge->records);
        merge->next = 0;
}

void merge_done(struct merge *merge)
{
        unload(merge);
        series_set_done(&merge->set);
}

int merge_load(struct merge *merge, struct records *records)
{
        unload(merge);
        merge->chains = calloc(records->n_chains + 1, sizeof(*merge->chains));
        if (!merge->chains)
                return -ENOMEM;
        merge->records = TAKE(*records, (struct records){ 0 });
        return 0;
}

const struct record *merge_peek(const struct merge *merge)
{
        return merge->next < merge->records.count ? &merge->records.items[merge->next] : NULL;
}

void merge_begin_step(struct merge *merge, int64_t start)
{
        merge->covered = start;
        merge->gap = merge->observed = false;
}

/* Until a series has been seen in the step, its `lifetime_at` is 0. */
static void add_threads(struct merge *merge, const struct mention *mention, const struct threads *threads)
{
        struct series *series = mention->series;

        series_touch(&merge->set, series);
        if (TAKE(series->lifetime_at, 1) == 0) {
                series->opening = threads->opening;
                series->peak = 0;
        }
        series->peak = MAX(series->peak, threads->peak);
        series->arrivals += threads->arrivals;
        series->lifetime += threads->lifetime;
        series->census = mention->census;
}

static struct threads steady_threads(struct census census, uint64_t time)
{
        return (struct threads){ census.alive, census.alive, 0, (wide_t) census.present * time };
}

static void settle(struct merge *merge, const struct chain *chain, struct mention *mention)
{
        uint64_t idle = chain->time - TAKE(mention->settled, chain->time);

        if (idle > 0 && (mention->census.present > 0 || mention->series == merge->set.total)) {
                const struct threads threads = steady_threads(mention->census, idle);
                add_threads(merge, mention, &threads);
        }
}

static int settle_chain(struct merge *merge, struct chain *chain)
{
        for (size_t i = 0; i < chain->count; i++)
                settle(merge, chain, &chain->mentions[i]);
        return (int) chain->count;
}

static bool are_labels(struct unpacker labels)
{
        size_t count = 0;

        for (const uint8_t *at = labels.at; at < labels.end; at++)
                count += *at == '\0';
        return count == 3 && unpacker_left(&labels) < ROW_LABELS_SIZE && labels.end[-1] == '\0';
}

static int add_mention(struct merge *merge, struct chain *chain, struct unpacker *in)
{
        const struct unpacker labels = unpack_bytes(in);

        if (chain->count > 0 && !are_labels(labels))
                return -EBADMSG;
        if (ARRAY_RESERVE(chain->mentions, chain->capacity, chain->count + 1) < 0)
                return -ENOMEM;

        struct series *series = chain->count == 0 ? merge->set.total
                                                  : series_acquire(&merge->set, (const char *) labels.at,
                                                                   unpacker_left(&labels));
        chain->mentions[chain->count++] = (struct mention){ .series = series, .settled = chain->time };
        return 0;
}

static struct threads unpack_threads(struct unpacker *in)
{
        struct threads threads = { .opening = (uint32_t) unpack_number(in, UINT32_MAX) };

        threads.peak = (uint32_t) unpack_number(in, UINT32_MAX);
        threads.arrivals = unpack_signed(in);
        threads.lifetime = unpack_wide(in);
        return threads;
}

static int take_entry(struct merge *merge, const struct record *record, bool counts, struct unpacker *in)
{
        struct chain *chain = &merge->chains[record->chain];
        uint64_t head = unpack_number(in, UINT64_MAX), index = head >> ENTRY_INDEX_SHIFT;
        bool is_new = index == chain->count;

        /* The total comes first, if at all. */
        if (!merge->by_pool && index > 0)
                return 0;
        int r = index > chain->count ? -EBADMSG : is_new ? add_mention(merge, chain, in) : 0;
        if (r < 0)
                return r;

        struct mention *mention = &chain->mentions[index];
        settle(merge, chain, mention);
        if (is_new || head & ENTRY_HAS_CENSUS) {
                mention->census.alive = (uint32_t) unpack_number(in, INT32_MAX);
                mention->census.present = mention->census.alive + (uint32_t) unpack_number(in, INT32_MAX);
        }
        const struct threads threads =
                head & ENTRY_HAS_CENSUS ? unpack_threads(in) : steady_threads(mention->census, record->time);

        if (counts) {
                mention->settled += record->time;
                mention->series->census = mention->census;
                if (index == 0 || head & ENTRY_HAS_COUNTS || threads.peak > 0 || threads.lifetime > 0)
                        add_threads(merge, mention, &threads);
        }
        if (head & ENTRY_HAS_COUNTS)
                r = tally_unpack(counts ? mention->series->tally : NULL, record->n_sources, in);
        return r < 0 ? r : merge->by_pool;
}

static void add_head(struct merge *merge, const struct record *record)
{
        if (!TAKE(merge->observed, true)) {
                merge->set.total->census = (struct census){ 0 };
                series_set_next_step(&merge->set);
        }
        merge->gap |= record->head.start > merge->covered;
        merge->covered = MAX(merge->covered, record->head.end);
        merge->set.time += record->time;
        merge->set.status |= record->status;
}

int merge_take(struct merge *merge, bool counts)
{
        const struct record *record = &merge->records.items[merge->next++];
        struct chain *chain = &merge->chains[record->chain];
        struct unpacker in = record->entries;
        int work = 1, r = 1;

        if (record->n_sources != plan_source_count(merge->set.plan))
                return -EBADMSG;
        if (!chain->prev)
                DL_APPEND(merge->open_chains, chain);
        if (counts)
                add_head(merge, record);
        for (; r > 0 && unpacker_left(&in) > 0; work++)
                r = take_entry(merge, record, counts, &in);
        if (r < 0 || in.failed)
                return r < 0 ? r : -EBADMSG;

        chain->time += counts ? record->time : 0;
        if (record->ends_chain) {
                work += settle_chain(merge, chain);
                close_chain(merge, chain);
        }
        return work;
}

int merge_end_step(struct merge *merge, int64_t end)
{
        struct series_set *set = &merge->set;
        struct chain *chain;
        int work = 1;

        merge->gap |= merge->covered < end;
        if (!merge->observed)
                return work;

        DL_FOREACH(merge->open_chains, chain)
                work += settle_chain(merge, chain);
        set->status |= merge->gap ? STATUS_GAP : 0;
        set->total->lifetime_at = set->time;
        for (struct series *pool = set->touched; pool; pool = pool->next_touched)
                pool->lifetime_at = set->time;
        return work;
}
