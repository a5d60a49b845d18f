/* One step of one watch as bytes. Records form chains: the first names every living pool, and the rest only
 * those that something happened to. A chain stays within one block of time, so a reader can begin at any
 * block, and any block can be deleted. */
#pragma once

#include "base/pack.h"
#include "daemon/watch/series.h"

enum {
        MINUTE = 60,
        HOUR = 3600,
        DAY = 24 * HOUR,
};

/* In the low bits of the number that opens a series' entry. */
enum {
        ENTRY_HAS_COUNTS = 1,
        ENTRY_HAS_CENSUS = 2, /* else its threads were the same throughout */
        ENTRY_INDEX_SHIFT = 2,
};

struct record_head {
        int64_t start, end; /* wall-clock seconds */
        bool rolled_up;     /* a minute, in a block of an hour; else a second, in a block of a minute */
};

struct record {
        struct record_head head;
        uint64_t time;
        uint32_t status;
        size_t n_sources;
        struct unpacker entries;
        size_t chain; /* counted from 0 among those read together */
        bool ends_chain;
};

/* All zeroes is ready for use. */
struct record_writer {
        uint64_t chain;
        uint32_t length; /* set it to 0 to begin another chain */
        uint32_t n_series;
        int64_t last_start;
        struct buffer scratch;
};

struct records {
        struct buffer bytes;
        struct record *items;
        size_t count, capacity, n_chains;
};

static inline int64_t round_down(int64_t moment, int64_t length)
{
        return moment - moment % length;
}

/* Appends the set's step, whose total has been summed up. */
void record_write(struct record_writer *writer, struct series_set *set, const struct record_head *head,
                  struct buffer *out);
/* The same as a chain of its own, which the writer knows nothing of. */
void record_write_alone(struct series_set *set, const struct record_head *head, struct buffer *out);

/* Finds the records in `bytes`, and puts them in the order of time. Those whose chain has lost its beginning
 * are left out. Returns 0, -EBADMSG or -ENOMEM. */
int records_parse(struct records *records);
void records_done(struct records *records);
