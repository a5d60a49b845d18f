/* A table of typed cells. Every output of threadperf is a rendering of one. */
#pragma once

#include <math.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/error.h"

enum unit {
        UNIT_NONE,
        UNIT_COUNT,
        UNIT_NANOSECONDS,
        UNIT_PER_SECOND,
        UNIT_NANOSECONDS_PER_SECOND,
        UNIT_PERCENT,
};

enum column_kind {
        COLUMN_TEXT,      /* a label: watch, pool, ... */
        COLUMN_ID,        /* a numeric label: pid, tid */
        COLUMN_TIMESTAMP, /* time_utc; the cell's count is nanoseconds since the epoch */
        COLUMN_THREADS,
        COLUMN_TOTAL,  /* an event that only grows and adds up over rows */
        COLUMN_GAUGE,  /* any other number: a rate, a percentile, a formula */
        COLUMN_TIME,   /* the window's length */
        COLUMN_STATUS, /* the cell's count holds enum status bits */
        /* A histogram, for prometheus alone: columns of one name, with rising bounds and then the sum. */
        COLUMN_BUCKET,
        COLUMN_BUCKET_SUM,
};

enum status {
        STATUS_NA = 1 << 0,
        STATUS_SCALED = 1 << 1,
        STATUS_POLLED = 1 << 2,
        STATUS_LOST = 1 << 3,
        STATUS_GAP = 1 << 4,
};

#define COLUMN_NO_ID INT32_MIN

struct column {
        const char *name;
        enum column_kind kind;
        enum unit unit;
        int32_t id;       /* the event id, or COLUMN_NO_ID */
        uint16_t width;   /* in printf; 0 for the usual width */
        bool per_thread;  /* the unit is divided by the row's threads */
        uint64_t bound;   /* a bucket counts all spans up to this many nanoseconds; UINT64_MAX in the last */
        const char *help; /* static; NULL for the usual words */
};

enum cell_kind {
        CELL_NA,    /* not counted */
        CELL_BLANK, /* does not apply, as the pid of a folded row */
        CELL_TEXT,
        CELL_COUNT,
        CELL_REAL,
};

struct cell {
        enum cell_kind kind;
        float share; /* of a scaled value: the part of the time that was counted. Else 0. */
        union {
                const char *text; /* borrowed, or from sheet_keep() */
                wide_t count;
                double real;
        };
};

enum format {
        FORMAT_PRINTF,
        FORMAT_CSV,
        FORMAT_JSON,
        FORMAT_PROMETHEUS,
};

enum sheet_part {
        SHEET_HEAD = 1 << 0,
        SHEET_RESULT = 1 << 1,
        SHEET_WHOLE = SHEET_HEAD | SHEET_RESULT,
};

struct sheet_style {
        enum format format;
        bool decimal_comma;
        bool bom;
        bool milliseconds; /* in timestamps */
        bool fit;          /* printf: size the columns to the rows, for tables with no separate head */
};

struct sheet;

/* Given an initializer, or a narrower member of the union, gcc builds the cell on the stack in pieces and
 * copies it whole, which stalls the CPU. This way it stays in registers. */
static inline struct cell cell_of(enum cell_kind kind, const void *value, size_t size)
{
        wide_t bits = 0;
        struct cell cell;

        memcpy(&bits, value, size);
        cell.kind = kind;
        cell.share = 0;
        cell.count = bits;
        return cell;
}

static inline struct cell cell_text(const char *text)
{
        return cell_of(CELL_TEXT, &text, sizeof(text));
}

static inline struct cell cell_count(wide_t count)
{
        return cell_of(CELL_COUNT, &count, sizeof(count));
}

static inline struct cell cell_real(double real)
{
        return cell_of(CELL_REAL, &real, sizeof(real));
}

/* Converting 128 bits is a library call, and they are rarely all needed. */
static inline double wide_to_double(wide_t value)
{
        return value <= INT64_MAX ? (double) (int64_t) value : (double) value;
}

/* NaN for a cell that holds no number. */
static inline double cell_number(const struct cell *cell)
{
        if (cell->kind == CELL_COUNT)
                return wide_to_double(cell->count);
        return cell->kind == CELL_REAL ? cell->real : NAN;
}

struct sheet *sheet_new(void);
void sheet_free(struct sheet *sheet);
DEFINE_CLEANUP(struct sheet *, sheet_free)

/* All columns come before the first row. The name is copied. */
int sheet_add_column(struct sheet *sheet, const struct column *column);
/* Adds the column `status`. */
int sheet_add_status(struct sheet *sheet);
/* A row of NA cells to fill in, valid until the next call; NULL when out of memory. */
struct cell *sheet_add_row(struct sheet *sheet);
/* A copy of the text that lives as long as the sheet's rows; NULL when out of memory. */
const char *sheet_keep(struct sheet *sheet, const char *text);
void sheet_clear_rows(struct sheet *sheet);

size_t sheet_column_count(const struct sheet *sheet);
size_t sheet_row_count(const struct sheet *sheet);
const struct column *sheet_column(const struct sheet *sheet, size_t index);
const struct column *sheet_columns(const struct sheet *sheet);
const struct cell *sheet_row(const struct sheet *sheet, size_t index);
/* The same, for a loop over all rows: it starts loading those that come next, and their texts. */
const struct cell *sheet_walk(const struct sheet *sheet, size_t index);
/* By name or event id. */
int sheet_find_column(const struct sheet *sheet, const char *name, size_t *ret, struct error *error);
/* The first of that kind, or SIZE_MAX. */
size_t sheet_column_of_kind(const struct sheet *sheet, enum column_kind kind);

/* Sorts by a column's name or event id, or with NULL by the first event: numbers largest first, NA
 * last, labels ascending; ties go by the labels. Then keeps at most `limit` rows: SIZE_MAX for all. */
int sheet_sort(struct sheet *sheet, const char *column, size_t limit, struct error *error);

/* Keeps the first `limit` rows, in the order that they have. */
void sheet_truncate(struct sheet *sheet, size_t limit);

/* One bare number, or NA. */
void cell_render_bare(const struct cell *cell, struct buffer *out);
/* A number with its unit and digit grouping, as in printf; or NA. */
void cell_render_quantity(const struct cell *cell, enum unit unit, struct buffer *out);
/* "nanoseconds", "percent" and so on; NULL for UNIT_NONE. */
const char *sheet_unit_name(enum unit unit);

/* The rest is in libsheet-formats, which needs json-c. See render.h for printf and csv alone. */

int format_from_name(const char *name, enum format *ret, struct error *error);
/* NULL keeps the style's format. Refuses one that the rest of the style does not suit. */
int sheet_style_set_format(struct sheet_style *style, const char *name, struct error *error);
/* Returns 0 or -ENOMEM. */
int sheet_render(const struct sheet *sheet, const struct sheet_style *style, enum sheet_part part,
                 struct buffer *out);

/* One document from many batches of rows with the same columns. Zero all but the style. */
struct sheet_stream {
        struct sheet_style style;
        bool begun;
        uint64_t rows;
};

/* The first batch, which may be empty, also gives the head. Returns 0 or -ENOMEM, or -EOPNOTSUPP for a
 * second batch of rows in prometheus, where a family's samples must stand together. */
int sheet_stream_add(struct sheet_stream *stream, const struct sheet *batch, struct buffer *out);
int sheet_stream_end(const struct sheet_stream *stream, struct buffer *out);

/* Several sheets as one Prometheus exposition, with each family once. Returns 0 or -ENOMEM. */
int sheet_render_prometheus(const struct sheet *const *sheets, size_t count, struct buffer *out);
