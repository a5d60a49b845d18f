/* What the history writes to its database, and reads from it. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/history/database.h"
#include "daemon/history/record.h"

/* The seconds that a watch has records for. All zeroes is none. */
struct coverage {
        int64_t first, end;
        int64_t rolled_up_until;
};

enum change_kind {
        CHANGE_STEP,
        CHANGE_WATCH,
        CHANGE_PAST_WATCH,
        CHANGE_WHOLE_WINDOW,
        CHANGE_WINDOW,
};

/* Changes, to be saved all or none. All zeroes is the empty batch. */
struct batch {
        struct change {
                enum change_kind kind;
                uint64_t watch;
                int64_t id, second; /* of a step */
                size_t offset, size;
        } * changes;
        size_t count, capacity;
        struct buffer bytes;
};

struct store_counters {
        int64_t run, last_watch, last_step;
        int64_t end; /* of the last block that was there at the start, or 0 */
};

/* One row of `watches`. The bytes last for the call. */
struct stored_watch {
        uint64_t id;
        struct unpacker definition;
};

struct watch_reader {
        int (*take)(void *context, const struct stored_watch *watch, struct error *error);
        void *context;
};

/* SQL, of a row of `watches`. */
#define HAS_STEPS                                                  \
        "(EXISTS (SELECT 1 FROM seconds WHERE watch = watches.id)" \
        " OR EXISTS (SELECT 1 FROM minutes WHERE watch = watches.id))"

void batch_done(struct batch *batch);
/* The change's data is what was added to the batch's bytes from its `offset` on. */
void batch_add(struct batch *batch, struct change change);
struct unpacker batch_data(const struct batch *batch, const struct change *change);

void coverage_add(struct coverage *coverage, int64_t start, int64_t end);

/* With `counters`, stores those too. */
int store_write(struct database *database, const struct batch *batch, const struct store_counters *counters,
                struct error *error);

int store_read_counters(struct database *database, struct store_counters *ret, struct error *error);
int store_read_present(struct database *database, const struct watch_reader *reader, struct error *error);
/* Those that still have steps. */
int store_read_past(struct database *database, const struct watch_reader *reader, struct error *error);
/* The last few past watches up to `id` that have its name, or else this one. */
int store_read_namesakes(struct database *database, int64_t id, const char *name,
                         const struct watch_reader *reader, struct error *error);
int store_read_window(struct database *database, uint64_t watch, struct buffer *out, struct error *error);
int store_read_coverage(struct database *database, uint64_t watch, struct coverage *ret, struct error *error);

struct block_range {
        uint64_t watch;
        int64_t from, until; /* `from` is a whole minute */
        int64_t step_limit;  /* steps from this id on are left out */
};

/* Appends the records of the next few blocks, and lowers `until` to where those end. */
int store_read_blocks(struct database *database, struct block_range *range, struct buffer *out,
                      struct error *error);
/* Every second in the range. */
int store_read_seconds(struct database *database, const struct block_range *range, struct buffer *out,
                       struct error *error);
