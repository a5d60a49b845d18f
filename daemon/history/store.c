#include "daemon/history/store.h"

#include "base/array.h"
#include "base/moment.h"

enum {
        READ_SIZE = 64 * 1024,
        NAMESAKES_MAX = 16,
};

void batch_done(struct batch *batch)
{
        free(batch->changes);
        buffer_done(&batch->bytes);
        *batch = (struct batch){ 0 };
}

void batch_add(struct batch *batch, struct change change)
{
        change.size = batch->bytes.length - change.offset;
        if (ARRAY_RESERVE(batch->changes, batch->capacity, batch->count + 1) < 0)
                batch->bytes.failed = true;
        if (!batch->bytes.failed)
                batch->changes[batch->count++] = change;
}

struct unpacker batch_data(const struct batch *batch, const struct change *change)
{
        return unpacker_of(batch->bytes.data + change->offset, change->size);
}

void coverage_add(struct coverage *coverage, int64_t start, int64_t end)
{
        coverage->first = coverage->end > 0 ? MIN(coverage->first, start) : start;
        coverage->end = MAX(coverage->end, end);
}

static int write_step(struct database *database, const struct change *change, struct unpacker data,
                      struct error *error)
{
        _query_ insert = QUERY(database, error, "INSERT INTO seconds VALUES (?, ?, ?, ?)", change->id,
                               (int64_t) change->watch, round_down(change->second, MINUTE));

        query_bind(&insert, 4, data);
        return query_run(&insert);
}

static int write_watch(struct database *database, const struct change *change, struct unpacker data,
                       struct error *error)
{
        _query_ insert = QUERY(database, error,
                               "INSERT OR REPLACE INTO watches (id, present, name, definition)"
                               " VALUES (?, ?, CAST(? AS TEXT), ?)",
                               (int64_t) change->watch, change->kind == CHANGE_WATCH);
        struct unpacker sealed = data, definition = unpack_sealed(&sealed);
        const char *name = unpack_text(&definition);

        query_bind(&insert, 3, unpacker_of(name, strlen(name)));
        query_bind(&insert, 4, data);
        return query_run(&insert);
}

static int write_window(struct database *database, const struct change *change, struct unpacker data,
                        struct error *error)
{
        _query_ insert = QUERY(database, error, "INSERT INTO windows (watch, data) VALUES (?, ?)",
                               (int64_t) change->watch);

        query_bind(&insert, 2, data);
        return query_run(&insert);
}

static int write_change(struct database *database, const struct change *change, struct unpacker data,
                        struct error *error)
{
        int r = 0;

        if (change->kind == CHANGE_STEP)
                return write_step(database, change, data, error);
        if (change->kind == CHANGE_PAST_WATCH || change->kind == CHANGE_WHOLE_WINDOW)
                r = query_one(QUERY(database, error, "DELETE FROM windows WHERE watch = ?",
                                    (int64_t) change->watch),
                              NULL);
        if (change->kind == CHANGE_WATCH || change->kind == CHANGE_PAST_WATCH)
                return r ?: write_watch(database, change, data, error);
        return r ?: write_window(database, change, data, error);
}

int store_write(struct database *database, const struct batch *batch, const struct store_counters *counters,
                struct error *error)
{
        int r = batch->bytes.failed ? error_memory(error) : database_begin(database, error);
        if (r < 0)
                return r;

        if (counters)
                r = query_one(QUERY(database, error, "UPDATE format SET run = ?, last_watch = ?",
                                    counters->run, counters->last_watch),
                              NULL);
        for (size_t i = 0; r >= 0 && i < batch->count; i++)
                r = write_change(database, &batch->changes[i], batch_data(batch, &batch->changes[i]), error);
        return database_end(database, r, error);
}

int store_read_counters(struct database *database, struct store_counters *ret, struct error *error)
{
        *ret = (struct store_counters){ 0 };
        if (database->is_empty)
                return 0;
        return query_one(QUERY(database, error, "SELECT run FROM format"), &ret->run)
                       ?: query_one(QUERY(database, error, "SELECT last_watch FROM format"), &ret->last_watch)
                       ?: query_one(QUERY(database, error, "SELECT max(id) FROM seconds"), &ret->last_step)
 ?: query_one(QUERY(database, error, "SELECT max(end) FROM (SELECT max(minute) + ? AS end FROM seconds"
 " UNION ALL SELECT max(hour) + ? FROM minutes)", MINUTE, HOUR), &ret->end);
}

static int read_watches(struct query rows, const struct watch_reader *reader)
{
        int r = 0;

        while (r >= 0 && query_next(&rows))
                r = reader->take(
                        reader->context,
                        &(struct stored_watch){ (uint64_t) query_number(&rows, 0), query_bytes(&rows, 1) },
                        rows.error);
        query_done(&rows);
        return r ?: rows.code;
}

int store_read_present(struct database *database, const struct watch_reader *reader, struct error *error)
{
        if (database->is_empty)
                return 0;
        return read_watches(
                QUERY(database, error, "SELECT id, definition FROM watches WHERE present ORDER BY id"),
                reader);
}

int store_read_past(struct database *database, const struct watch_reader *reader, struct error *error)
{
        if (database->is_empty)
                return 0;
        return read_watches(
                QUERY(database, error, "SELECT id, definition FROM watches WHERE NOT present AND " HAS_STEPS),
                reader);
}

int store_read_namesakes(struct database *database, int64_t id, const char *name,
                         const struct watch_reader *reader, struct error *error)
{
        if (database->is_empty)
                return 0;

        struct query rows =
                QUERY(database, error,
                      "SELECT id, definition FROM watches WHERE NOT present AND id <= ?1"
                      " AND name = coalesce((SELECT name FROM watches WHERE id = ?1), CAST(?3 AS TEXT))"
                      " ORDER BY id DESC LIMIT ?2",
                      id, NAMESAKES_MAX);
        query_bind(&rows, 3, unpacker_of(name, strlen(name)));
        return read_watches(rows, reader);
}

static int append_all(struct query rows, struct buffer *out)
{
        while (query_next(&rows))
                query_append(&rows, 0, out);
        query_done(&rows);
        return rows.code ?: out->failed ? error_memory(rows.error) : 0;
}

int store_read_window(struct database *database, uint64_t watch, struct buffer *out, struct error *error)
{
        return append_all(QUERY(database, error, "SELECT data FROM windows WHERE watch = ? ORDER BY id",
                                (int64_t) watch),
                          out);
}

/* Stops between two minutes once it has `enough` bytes. */
static int read_seconds(struct database *database, struct block_range *range, size_t enough,
                        struct buffer *out, struct error *error)
{
        _query_ rows =
                QUERY(database, error,
                      "SELECT data, minute FROM seconds"
                      " WHERE watch = ? AND minute >= ? AND minute < ? AND +id < ? ORDER BY minute, id",
                      (int64_t) range->watch, range->from, range->until, range->step_limit);

        for (int64_t minute = range->from; query_next(&rows);) {
                if (TAKE(minute, query_number(&rows, 1)) != minute && out->length >= enough) {
                        range->until = minute;
                        break;
                }
                query_append(&rows, 0, out);
        }
        return rows.code ?: out->failed ? error_memory(error) : 0;
}

int store_read_seconds(struct database *database, const struct block_range *range, struct buffer *out,
                       struct error *error)
{
        struct block_range all = *range;
        return read_seconds(database, &all, SIZE_MAX, out, error);
}

static int read_hour(struct database *database, uint64_t watch, int64_t hour, struct buffer *out,
                     struct error *error)
{
        return append_all(QUERY(database, error,
                                "SELECT data FROM minutes WHERE watch = ? AND hour = ? ORDER BY id",
                                (int64_t) watch, hour),
                          out);
}

int store_read_blocks(struct database *database, struct block_range *range, struct buffer *out,
                      struct error *error)
{
        int64_t hour = MOMENT_MAX;

        if (database->is_empty)
                return 0;
        int r = query_one(QUERY(database, error,
                                "SELECT min(hour) FROM minutes WHERE watch = ? AND hour >= ?",
                                (int64_t) range->watch, round_down(range->from, HOUR)),
                          &hour);
        if (r < 0)
                return r;
        if (hour > range->from) {
                range->until = MIN(range->until, hour);
                return read_seconds(database, range, READ_SIZE, out, error);
        }
        /* An hour that was rolled up gains seconds only if the clock is set back into it. */
        range->until = MIN(range->until, hour + HOUR);
        return read_hour(database, range->watch, hour, out, error)
                       ?: store_read_seconds(database, range, out, error);
}

int store_read_coverage(struct database *database, uint64_t watch, struct coverage *ret, struct error *error)
{
        _cleanup_(records_done) struct records records = { 0 };
        _query_ ends = QUERY(database, error,
                             "SELECT (SELECT min(hour) FROM minutes WHERE watch = ?1),"
                             " (SELECT max(hour) FROM minutes WHERE watch = ?1),"
                             " (SELECT min(minute) FROM seconds WHERE watch = ?1),"
                             " (SELECT max(minute) FROM seconds WHERE watch = ?1)",
                             (int64_t) watch);
        if (!query_next(&ends))
                return ends.code;

        int r = 0;
        for (int i = 0; i < 4 && r >= 0; i++) {
                int64_t block = query_number(&ends, i);
                r = i < 2 ? read_hour(database, watch, block, &records.bytes, error)
                          : store_read_seconds(database,
                                               &(struct block_range){ watch, block, block + 1, INT64_MAX },
                                               &records.bytes, error);
        }
        if (r < 0)
                return r;
        r = records_parse(&records);
        if (r < 0)
                return database_blame(database, r, error);

        *ret = (struct coverage){ 0 };
        for (const struct record *record = records.items; record < records.items + records.count; record++) {
                coverage_add(ret, record->head.start, record->head.end);
                if (record->head.rolled_up)
                        ret->rolled_up_until = round_down(record->head.start, HOUR) + HOUR;
        }
        return 0;
}
