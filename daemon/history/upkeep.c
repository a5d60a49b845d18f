#include "daemon/history/upkeep.h"

#include "base/moment.h"
#include "daemon/history/merge.h"
#include "metric/packed.h"

void upkeep_done(struct upkeep *upkeep)
{
        free(TAKE_PTR(upkeep->watches));
        upkeep->n_watches = 0;
}

static void note_watch(struct upkeep *upkeep, uint64_t watch)
{
        for (size_t i = 0; i < upkeep->n_watches; i++)
                upkeep->watches[i].changed |= upkeep->watches[i].watch == watch;
}

struct roll_up {
        struct plan *plan;
        struct merge merge;
        struct record_writer writer;
        struct buffer minutes;
};

static void roll_up_done(struct roll_up *roll_up)
{
        merge_done(&roll_up->merge);
        plan_freep(&roll_up->plan);
        buffer_done(&roll_up->writer.scratch);
        buffer_done(&roll_up->minutes);
}

/* To a reader, a pool that a record leaves out lives on. */
static void mention_vanished(struct series_set *set)
{
        for (struct series *pool = set->pools; pool; pool = pool->hh.next) {
                if (pool->touched)
                        continue;
                pool->census = (struct census){ 0 };
                if (pool->written.census.present > 0)
                        series_touch(set, pool);
        }
}

static int roll_up_minute(struct roll_up *roll_up, struct records *seconds)
{
        struct merge *merge = &roll_up->merge;

        int r = records_parse(seconds);
        if (r < 0 || seconds->count == 0)
                return r;
        if (!roll_up->plan) {
                roll_up->plan = plan_new_blank(seconds->items[0].n_sources);
                if (!roll_up->plan || merge_init(merge, roll_up->plan, true) < 0)
                        return -ENOMEM;
        }

        int64_t start = seconds->items[0].head.start;
        merge_begin_step(merge, start);
        r = merge_load(merge, seconds);
        while (r >= 0 && merge_peek(merge))
                r = merge_take(merge, true);
        if (r < 0)
                return r;

        merge_end_step(merge, merge->covered);
        mention_vanished(&merge->set);
        record_write(&roll_up->writer, &merge->set, &(struct record_head){ start, merge->covered, true },
                     &roll_up->minutes);
        return roll_up->minutes.failed ? -ENOMEM : 0;
}

static int replace_hour(struct database *database, int64_t watch, int64_t hour, struct error *error)
{
        _cleanup_(roll_up_done) struct roll_up roll_up = { 0 };

        for (int64_t minute = hour; minute < hour + HOUR; minute += MINUTE) {
                _cleanup_(records_done) struct records seconds = { 0 };
                const struct block_range range = { (uint64_t) watch, minute, minute + MINUTE, INT64_MAX };

                int r = store_read_seconds(database, &range, &seconds.bytes, error);
                if (r < 0)
                        return r;
                r = roll_up_minute(&roll_up, &seconds);
                if (r < 0)
                        return database_blame(database, r, error);
        }

        int r = query_one(QUERY(database, error,
                                "DELETE FROM seconds WHERE watch = ? AND minute >= ? AND minute < ?", watch,
                                hour, hour + HOUR),
                          NULL);
        if (r < 0 || roll_up.minutes.length == 0)
                return r;

        _query_ insert = QUERY(database, error, "INSERT INTO minutes (watch, hour, data) VALUES (?, ?, ?)",
                               watch, hour);
        query_bind(&insert, 3, unpacker_of(roll_up.minutes.data, roll_up.minutes.length));
        return query_run(&insert);
}

/* Returns 1 if there is one from this watch on, which it then names. */
static int find_old_hour(struct database *database, int64_t before, int64_t *watch, int64_t *ret_hour,
                         struct error *error)
{
        _query_ oldest = QUERY(database, error,
                               "SELECT watch, minute FROM seconds WHERE watch >= ? AND minute < ?"
                               " ORDER BY watch, minute LIMIT 1",
                               *watch, round_down(before, HOUR));

        if (!query_next(&oldest))
                return oldest.code;
        *watch = query_number(&oldest, 0);
        *ret_hour = round_down(query_number(&oldest, 1), HOUR);
        return 1;
}

/* An hour moves in one transaction, so every moment is in just one of the two tables. */
static int roll_up_old(struct upkeep *upkeep, struct database *database, struct error *error)
{
        int64_t watch = 0, hour = 0;
        int r;

        while ((r = find_old_hour(database, upkeep->roll_up_before, &watch, &hour, error)) > 0) {
                note_watch(upkeep, (uint64_t) watch);
                r = database_begin(database, error)
                            ?: database_end(database, replace_hour(database, watch, hour, error), error);
                if (r < 0)
                        break;
        }
        return r;
}

static int note_deleted(struct upkeep *upkeep, struct query deletion)
{
        while (query_next(&deletion))
                note_watch(upkeep, (uint64_t) query_number(&deletion, 0));
        query_done(&deletion);
        return deletion.code;
}

/* Whole blocks that end by then, and the past watches that they leave with nothing. */
static int delete_before(struct upkeep *upkeep, struct database *database, int64_t moment,
                         struct error *error)
{
        int r = database_begin(database, error);
        if (r < 0)
                return r;

        r = note_deleted(upkeep, QUERY(database, error,
                                       "DELETE FROM minutes WHERE watch IN (SELECT id FROM watches) AND hour <= ?"
                                       " RETURNING watch",
                                       moment - HOUR))
                    ?: note_deleted(upkeep, QUERY(database, error,
                                                  "DELETE FROM seconds WHERE watch IN (SELECT id FROM watches)"
                                                  " AND minute <= ? RETURNING watch",
                                                  moment - MINUTE))
                    ?: query_one(QUERY(database, error, "DELETE FROM watches WHERE NOT present AND NOT " HAS_STEPS), NULL);
        return database_end(database, r, error);
}

static int measure(struct database *database, uint64_t *ret_file, uint64_t *ret_used, struct error *error)
{
        int64_t pages = 0, free_pages = 0, page_size = 0;

        int r = query_one(QUERY(database, error, "PRAGMA page_count"), &pages)
                        ?: query_one(QUERY(database, error, "PRAGMA freelist_count"), &free_pages)
                        ?: query_one(QUERY(database, error, "PRAGMA page_size"), &page_size);
        *ret_file = (uint64_t) (pages * page_size);
        *ret_used = (uint64_t) ((pages - free_pages) * page_size);
        return r;
}

/* Returns 1 if there was any. */
static int delete_oldest_block(struct upkeep *upkeep, struct database *database, struct error *error)
{
        int64_t end = MOMENT_MAX;

        int r = query_one(
                QUERY(database, error,
                      "SELECT min(end) FROM ("
                      "SELECT (SELECT min(hour) FROM minutes WHERE watch = watches.id) + ?1 AS end FROM "
                      "watches"
                      " UNION ALL "
                      "SELECT (SELECT min(minute) FROM seconds WHERE watch = watches.id) + ?2 FROM watches)",
                      HOUR, MINUTE),
                &end);
        if (r < 0 || end > upkeep->now)
                return r;
        return delete_before(upkeep, database, end, error) ?: 1;
}

/* The rest of max_size is for the log, and for what is written before the next look. */
static int fit(struct upkeep *upkeep, struct database *database, struct error *error)
{
        uint64_t budget = upkeep->max_size - 4 * database->log_size - upkeep->max_size / 32, used;
        int r;

        while ((r = measure(database, &upkeep->size, &used, error)) >= 0 && used > budget &&
               (r = delete_oldest_block(upkeep, database, error)) > 0)
                ;
        if (r < 0 || upkeep->size <= MIN(budget, 2 * used + database->log_size) || upkeep->size == used)
                return r;

        _query_ shrink = QUERY(database, error, "PRAGMA incremental_vacuum");
        r = query_run(&shrink);
        sqlite3_wal_checkpoint_v2(database->connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
        return r ?: measure(database, &upkeep->size, &used, error);
}

int upkeep_run(struct upkeep *upkeep, struct database *database, struct error *error)
{
        struct error later;

        int r = upkeep->delete_before > 0 ? delete_before(upkeep, database, upkeep->delete_before, error) : 0;
        if (r >= 0 && upkeep->roll_up_before > 0)
                r = roll_up_old(upkeep, database, error);
        r = r ?: fit(upkeep, database, error);

        /* Even after a failure, some have changed. */
        for (size_t i = 0; i < upkeep->n_watches; i++) {
                struct upkept *kept = &upkeep->watches[i];
                if (!kept->changed)
                        continue;

                int read =
                        store_read_coverage(database, kept->watch, &kept->coverage, r < 0 ? &later : error);
                if (read < 0) {
                        upkeep->n_watches = i;
                        return r ?: read;
                }
        }
        return r;
}
