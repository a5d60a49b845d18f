/* The rows of one view of one watch. Their number is bounded, and their sum never changes but by work. */
#pragma once

#include <uthash.h>

#include "base/pack.h"
#include "metric/tally.h"

enum {
        ROW_LABELS_SIZE = 4096,
        DEAD_ROWS_KEPT = 2048, /* a short-lived thread has one under its creator's name, too */
};

#define ROW_EXITED "(exited)"
#define ROW_OTHER "(other)"
#define ROW_UNATTRIBUTED "(unattributed)"

/* Of a thread from before the last boot: no living one has it. */
#define NO_START_TIME UINT64_MAX

struct row_ids {
        uint64_t serial; /* of the process or thread */
        int32_t pid, tid;
        uint64_t start_time;
};

struct row_key {
        struct row_ids ids;
        char labels[ROW_LABELS_SIZE]; /* each ends with a NUL */
        size_t labels_size;
};

struct row {
        UT_hash_handle hh;
        uint64_t serial;
        uint64_t pool_serial; /* of a thread's row: that of the pool's row that it was last in */
        struct tally *tally;
        uint64_t threads;
        wide_t lifetime; /* until lifetime_at */
        uint64_t lifetime_at;
        uint32_t present;     /* spans in it now */
        uint32_t alive, peak; /* those of them that count as threads; the most at once */
        uint32_t references;  /* with none, it is dead */
        uint32_t changed_at;  /* 1 + its place among the changed ones, or 0 */
        bool worked, step_open, saved;
        struct row *next_open;
        struct row *prev, *next; /* among the dead, oldest first */
        struct row_ids ids;      /* with the labels, its key */
        char labels[];
};

struct rows {
        const struct plan *plan;
        size_t live_limit;
        bool lifetime_shows; /* in a column, so that a row with nothing else is still worth showing */
        struct row *by_key, *dead;
        size_t n_dead;
        struct row *exited, *other; /* outside by_key */
        struct row *open;           /* those that await tally_close_step() */
        uint64_t last_serial;

        /* Since the last save, so that the next need not visit every row. */
        bool tracks_changes;
        struct row **changed;
        size_t n_changed, changed_capacity;
        struct buffer forgotten; /* the keys of saved rows that are gone */
};

int rows_init(struct rows *rows, const struct plan *plan, size_t live_limit);
void rows_done(struct rows *rows);

void row_key_add(struct row_key *key, const char *label);
const char *row_label(const struct row *row, size_t index);

/* NULL unless it is one of the two that others are folded into, which have no labels. */
static inline const char *rows_folded_name(const struct rows *rows, const struct row *row)
{
        return row == rows->exited ? ROW_EXITED : row == rows->other ? ROW_OTHER : NULL;
}

/* Past the limit, or out of memory, it is `other`. */
struct row *rows_acquire(struct rows *rows, const struct row_key *key);
void rows_release(struct rows *rows, struct row *row);

void row_enter(struct row *row, bool as_thread, uint64_t time);
void row_leave(struct row *row, bool as_thread, uint64_t time);
wide_t row_lifetime(const struct row *row, uint64_t now);
void rows_step_opened(struct rows *rows, struct row *row);

/* After a collection: closes the steps, and folds the oldest dead rows. Returns 0 or -ENOMEM. */
int rows_settle(struct rows *rows);
/* From zero, with the threads that are there. */
void rows_restart(struct rows *rows, uint64_t time);
void row_restart(struct row *row, uint64_t time);

/* Either way, the changes so far are forgotten. */
void rows_track_changes(struct rows *rows, bool track);
void rows_add_changed(struct rows *rows, struct row *row);

static inline void rows_mark_changed(struct rows *rows, struct row *row)
{
        if (rows->tracks_changes && row->changed_at == 0)
                rows_add_changed(rows, row);
}

void row_pack_key(const struct row *row, struct buffer *out);
void row_unpack_key(struct unpacker *in, struct row_key *ret);
/* Gives it another serial, unless that would make it another row's twin. Returns 0 or -ENOMEM. */
int rows_renumber(struct rows *rows, struct row *row, uint64_t serial);

/* The rows worth showing: NULL gives the first, and follows the last. */
const struct row *rows_next(const struct rows *rows, const struct row *row);
