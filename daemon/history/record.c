#include "daemon/history/record.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/moment.h"
#include "metric/packed.h"

enum {
        SOURCES_MAX = 1 << 20
};

static int64_t block_of(const struct record_head *head)
{
        return round_down(head->start, head->rolled_up ? HOUR : MINUTE);
}

static bool is_steady(const struct series_set *set, const struct series *series, struct census before)
{
        const struct census now = series->census;

        return !series->touched ||
               (now.present == before.present && now.alive == before.alive && series->opening == now.alive &&
                series->peak == now.alive && series->arrivals == 0 &&
                series_lifetime(set, series) == (wide_t) now.present * set->time);
}

static void pack_census(struct census census, struct buffer *out)
{
        pack_number(out, census.alive);
        pack_number(out, census.present - census.alive);
}

/* With no chain, the series is left as it is. */
static void write_entry(struct record_writer *writer, const struct series_set *set, struct series *series)
{
        struct buffer *out = &writer->scratch;
        bool known = writer->chain > 0 && series->written.chain == writer->chain;
        bool counts = series->touched && !tally_is_empty(series->tally);
        bool steady = is_steady(set, series, known ? series->written.census : series->census);

        if (writer->chain > 0)
                series->written.census = series->census;
        if (!counts && steady && (known || (series->census.present == 0 && series != set->total)))
                return;

        uint32_t index = known ? series->written.index : writer->n_series++;
        pack_number(out, (uint64_t) index << ENTRY_INDEX_SHIFT | (counts ? ENTRY_HAS_COUNTS : 0) |
                                 (steady ? 0 : ENTRY_HAS_CENSUS));
        if (!known)
                pack_bytes(out, series->labels, series->labels_size);
        if (!known || !steady)
                pack_census(series->census, out);
        if (!steady) {
                pack_number(out, series->opening);
                pack_number(out, series->peak);
                pack_signed(out, series->arrivals);
                pack_number(out, series_lifetime(set, series));
        }
        if (counts)
                tally_pack(series->tally, out);

        if (writer->chain > 0) {
                series->written.chain = writer->chain;
                series->written.index = index;
        }
}

static void write_record(struct record_writer *writer, struct series_set *set, const struct record_head *head,
                         struct buffer *out)
{
        struct buffer *contents = &writer->scratch;
        bool first = writer->length == 0;

        buffer_clear(contents);
        pack_number(contents, writer->length++);
        pack_number(contents, head->rolled_up);
        pack_number(contents, (uint64_t) head->start);
        pack_number(contents, (uint64_t) (head->end - head->start));
        pack_number(contents, set->time);
        pack_number(contents, set->status);
        pack_number(contents, plan_source_count(set->plan));

        write_entry(writer, set, set->total);
        for (struct series *pool = first ? set->pools : set->touched; pool;
             pool = first ? pool->hh.next : pool->next_touched)
                write_entry(writer, set, pool);
        pack_sealed(out, contents);
}

void record_write(struct record_writer *writer, struct series_set *set, const struct record_head *head,
                  struct buffer *out)
{
        if (writer->length == 0 || head->start < writer->last_start || writer->last_start < block_of(head)) {
                writer->chain++;
                writer->length = writer->n_series = 0;
        }
        writer->last_start = head->start;
        write_record(writer, set, head, out);
}

void record_write_alone(struct series_set *set, const struct record_head *head, struct buffer *out)
{
        struct record_writer writer = { 0 };

        write_record(&writer, set, head, out);
        buffer_done(&writer.scratch);
}

void records_done(struct records *records)
{
        buffer_done(&records->bytes);
        free(records->items);
        *records = (struct records){ 0 };
}

struct link {
        size_t last; /* of its records */
        uint64_t length;
};

struct chains {
        struct link *items;
        size_t capacity;
};

static void chains_done(struct chains *chains)
{
        free(chains->items);
}

/* Returns 1 if the record has its place: at the start of a chain, or at the end of its block's latest. */
static int link_up(struct records *records, struct chains *chains, struct record *record, uint64_t position)
{
        size_t chain = records->n_chains;

        if (position == 0) {
                if (ARRAY_RESERVE(chains->items, chains->capacity, chain + 1) < 0)
                        return -ENOMEM;
                records->n_chains++;
        } else {
                struct record *before;
                do {
                        if (chain-- == 0)
                                return 0;
                        before = &records->items[chains->items[chain].last];
                } while (before->head.rolled_up != record->head.rolled_up ||
                         block_of(&before->head) != block_of(&record->head));
                if (chains->items[chain].length != position || before->head.start > record->head.start)
                        return 0;
                before->ends_chain = false;
        }
        chains->items[chain] = (struct link){ records->count, position + 1 };
        record->chain = chain;
        record->ends_chain = true;
        return 1;
}

static int by_time(const void *left, const void *right)
{
        const struct record *a = left, *b = right;

        if (a->head.start != b->head.start)
                return a->head.start < b->head.start ? -1 : 1;
        return a->entries.at < b->entries.at ? -1 : 1;
}

int records_parse(struct records *records)
{
        _cleanup_(chains_done) struct chains chains = { 0 };

        if (records->bytes.failed || ARRAY_RESERVE(chains.items, chains.capacity, 1) < 0)
                return -ENOMEM;
        records->count = records->n_chains = 0;
        for (struct unpacker in = unpacker_of(records->bytes.data, records->bytes.length);
             unpacker_left(&in) > 0;) {
                struct record record = { .entries = unpack_sealed(&in) };
                struct unpacker *fields = &record.entries;

                uint64_t position = unpack_number(fields, UINT32_MAX);
                record.head.rolled_up = unpack_number(fields, true);
                record.head.start = (int64_t) unpack_number(fields, MOMENT_MAX);
                record.head.end = record.head.start + (int64_t) unpack_number(fields, MINUTE);
                record.time = unpack_number(fields, UINT64_MAX);
                record.status = (uint32_t) unpack_number(fields, UINT32_MAX);
                record.n_sources = unpack_number(fields, SOURCES_MAX);
                if (fields->failed)
                        return -EBADMSG;

                int r = ARRAY_RESERVE(records->items, records->capacity, records->count + 1)
                                ?: link_up(records, &chains, &record, position);
                if (r < 0)
                        return r;
                if (r > 0)
                        records->items[records->count++] = record;
        }
        if (records->count > 1)
                qsort(records->items, records->count, sizeof(*records->items), by_time);
        return 0;
}
