#include "daemon/watch/rows.h"

#include <assert.h>
#include <utlist.h>

#include "base/array.h"

_Static_assert(offsetof(struct row, labels) - offsetof(struct row, ids) == offsetof(struct row_key, labels),
               "a row's key is hashed in place");

static void row_free(struct row *row)
{
        if (row)
                tally_free(row->tally);
        free(row);
}

static struct row *row_new(struct rows *rows, const struct row_key *key)
{
        struct row *row = calloc(1, sizeof(*row) + key->labels_size);
        if (!row)
                return NULL;

        row->serial = ++rows->last_serial;
        row->ids = key->ids;
        memcpy(row->labels, key->labels, key->labels_size);
        row->tally = tally_new(rows->plan);
        if (row->tally)
                return row;
        free(row);
        return NULL;
}

int rows_init(struct rows *rows, const struct plan *plan, size_t live_limit)
{
        static const struct row_key no_key;

        *rows = (struct rows){ .plan = plan, .live_limit = live_limit };
        for (size_t i = 0; i < plan_source_count(plan); i++)
                rows->lifetime_shows |= plan_source(plan, i)->builtin == BUILTIN_OFF_CPU;
        rows->exited = row_new(rows, &no_key);
        rows->other = row_new(rows, &no_key);
        return rows->exited && rows->other ? 0 : -ENOMEM;
}

void rows_done(struct rows *rows)
{
        struct row *row = rows->by_key;

        HASH_CLEAR(hh, rows->by_key);
        while (row) {
                struct row *next = row->hh.next;
                row_free(row);
                row = next;
        }
        row_free(rows->exited);
        row_free(rows->other);
        free(rows->changed);
        buffer_done(&rows->forgotten);
        *rows = (struct rows){ 0 };
}

void row_key_add(struct row_key *key, const char *label)
{
        size_t length = strnlen(label, sizeof(key->labels) - key->labels_size - 1);

        memcpy(key->labels + key->labels_size, label, length);
        key->labels[key->labels_size + length] = '\0';
        key->labels_size += length + 1;
}

const char *row_label(const struct row *row, size_t index)
{
        const char *label = row->labels;
        while (index-- > 0)
                label += strlen(label) + 1;
        return label;
}

static struct row *find_or_add(struct rows *rows, const struct row_key *key)
{
        size_t size = sizeof(key->ids) + key->labels_size;
        struct row *row;

        HASH_FIND(hh, rows->by_key, key, size, row);
        if (row && row->references == 0) {
                DL_DELETE(rows->dead, row);
                rows->n_dead--;
        }
        if (row || HASH_COUNT(rows->by_key) - rows->n_dead >= rows->live_limit)
                return row;

        row = row_new(rows, key);
        if (!row)
                return NULL;
        HASH_ADD_KEYPTR(hh, rows->by_key, (char *) row + offsetof(struct row, ids), size, row);
        if (row->hh.tbl)
                return row;
        row_free(row);
        return NULL;
}

struct row *rows_acquire(struct rows *rows, const struct row_key *key)
{
        struct row *row = find_or_add(rows, key) ?: rows->other;
        row->references++;
        rows_mark_changed(rows, row);
        return row;
}

static void forget(struct rows *rows, struct row *row)
{
        if (row->changed_at > 0) {
                struct row *last = rows->changed[--rows->n_changed];
                rows->changed[row->changed_at - 1] = last;
                last->changed_at = row->changed_at;
        }
        if (row->saved && rows->tracks_changes)
                row_pack_key(row, &rows->forgotten);
        assert(rows->by_key);
        HASH_DEL(rows->by_key, row);
        row_free(row);
}

static bool is_worth_showing(const struct rows *rows, const struct row *row)
{
        return row->threads > 0 || row->worked ||
               (rows->lifetime_shows && (row->lifetime > 0 || row->present > 0));
}

void rows_release(struct rows *rows, struct row *row)
{
        if (--row->references > 0 || row == rows->other)
                return;

        if (is_worth_showing(rows, row)) {
                DL_APPEND(rows->dead, row);
                rows->n_dead++;
        } else
                forget(rows, row);
}

wide_t row_lifetime(const struct row *row, uint64_t now)
{
        return row->lifetime + (wide_t) row->present * (now - row->lifetime_at);
}

static void advance(struct row *row, uint64_t time)
{
        row->lifetime = row_lifetime(row, time);
        row->lifetime_at = time;
}

void row_enter(struct row *row, bool as_thread, uint64_t time)
{
        advance(row, time);
        row->present++;
        row->alive += as_thread;
        row->peak = MAX(row->peak, row->alive);
}

void row_leave(struct row *row, bool as_thread, uint64_t time)
{
        advance(row, time);
        row->present--;
        row->alive -= as_thread;
}

void rows_step_opened(struct rows *rows, struct row *row)
{
        if (row->step_open)
                return;
        row->step_open = true;
        row->next_open = rows->open;
        rows->open = row;
}

static void drop_oldest_dead(struct rows *rows)
{
        struct row *row = rows->dead;

        DL_DELETE(rows->dead, row);
        rows->n_dead--;
        forget(rows, row);
}

int rows_settle(struct rows *rows)
{
        for (; rows->open; rows->open = rows->open->next_open) {
                tally_close_step(rows->open->tally);
                rows->open->step_open = false;
        }
        if (rows->n_dead <= DEAD_ROWS_KEPT)
                return 0;

        struct row *exited = rows->exited;
        int r = 0;
        while (rows->dead && rows->n_dead > DEAD_ROWS_KEPT) {
                const struct row *row = rows->dead;
                if (tally_merge(exited->tally, row->tally) < 0)
                        r = -ENOMEM;
                exited->threads += row->threads;
                exited->peak = MAX(exited->peak, row->peak);
                exited->lifetime += row->lifetime;
                exited->worked |= row->worked;
                drop_oldest_dead(rows);
        }
        tally_close_step(exited->tally);
        return r;
}

void row_restart(struct row *row, uint64_t time)
{
        tally_clear(row->tally);
        row->threads = row->peak = row->alive;
        row->lifetime = 0;
        row->lifetime_at = time;
        row->worked = false;
}

void rows_restart(struct rows *rows, uint64_t time)
{
        rows_track_changes(rows, false);
        while (rows->dead)
                drop_oldest_dead(rows);
        for (struct row *row = rows->by_key; row; row = row->hh.next)
                row_restart(row, time);
        row_restart(rows->other, time);
        row_restart(rows->exited, time);
}

static const struct row *following(const struct rows *rows, const struct row *row)
{
        if (row == rows->exited)
                return NULL;
        if (row == rows->other)
                return rows->exited;
        const struct row *next = row ? row->hh.next : rows->by_key;
        return next ?: rows->other;
}

const struct row *rows_next(const struct rows *rows, const struct row *row)
{
        do
                row = following(rows, row);
        while (row && !is_worth_showing(rows, row));
        return row;
}

void rows_track_changes(struct rows *rows, bool track)
{
        while (rows->n_changed > 0)
                rows->changed[--rows->n_changed]->changed_at = 0;
        buffer_done(&rows->forgotten);
        rows->tracks_changes = track;
}

void rows_add_changed(struct rows *rows, struct row *row)
{
        /* That one is in every save. */
        if (row == rows->other)
                return;
        if (array_reserve(&rows->changed, &rows->changed_capacity, rows->n_changed + 1,
                          sizeof(struct row *)) < 0) {
                rows_track_changes(rows, false);
                return;
        }
        rows->changed[rows->n_changed++] = row;
        row->changed_at = (uint32_t) rows->n_changed;
}

void row_pack_key(const struct row *row, struct buffer *out)
{
        pack_number(out, row->ids.serial);
        pack_number(out, (uint32_t) row->ids.pid);
        pack_number(out, (uint32_t) row->ids.tid);
        pack_number(out, row->ids.start_time);
        pack_bytes(out, row->labels, row->hh.keylen - sizeof(row->ids));
}

void row_unpack_key(struct unpacker *in, struct row_key *ret)
{
        ret->ids.serial = unpack_number(in, UINT64_MAX);
        ret->ids.pid = (int32_t) unpack_number(in, INT32_MAX);
        ret->ids.tid = (int32_t) unpack_number(in, INT32_MAX);
        ret->ids.start_time = unpack_number(in, UINT64_MAX);

        const struct unpacker labels = unpack_bytes(in);
        ret->labels_size = unpacker_left(&labels);
        if (ret->labels_size == 0 || ret->labels_size > sizeof(ret->labels))
                unpacker_fail(in);
        else
                memcpy(ret->labels, labels.at, ret->labels_size);
}

int rows_renumber(struct rows *rows, struct row *row, uint64_t serial)
{
        char *bytes = (char *) row + offsetof(struct row, ids);
        size_t size = row->hh.keylen;
        struct row_key key;
        struct row *twin;

        memcpy(&key, bytes, size);
        key.ids.serial = serial;
        HASH_FIND(hh, rows->by_key, &key, size, twin);
        if (twin)
                return 0;

        assert(rows->by_key);
        HASH_DEL(rows->by_key, row);
        row->ids.serial = serial;
        HASH_ADD_KEYPTR(hh, rows->by_key, bytes, size, row);
        return row->hh.tbl ? 0 : -ENOMEM;
}
