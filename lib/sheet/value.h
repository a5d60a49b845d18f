/* Values as text, for every format. None of it goes through printf, which is slow and follows the locale. */
#pragma once

#include "sheet/sheet.h"

enum {
        /* 39 digits, 12 marks between them, a sign, a fraction, and room to write whole words. */
        NUMBER_SIZE = 96
};

struct notation {
        char point;
        char group;          /* between thousands; 0 for none */
        uint8_t significant; /* a real is rounded to this many digits (15 at most), or two decimals if more */
        bool for_people;     /* keeps two decimals in 1.50, and may have three */
};

/* For csv, json and bare numbers. */
#define NOTATION_PLAIN ((struct notation){ .point = '.', .significant = 9 })

/* Infinity and NaN, as from a division by zero, are NA. */
static inline bool cell_has_value(const struct cell *cell)
{
        return cell->kind == CELL_REAL ? isfinite(cell->real)
                                       : cell->kind == CELL_COUNT || cell->kind == CELL_TEXT;
}

static inline bool column_is_label(const struct column *column)
{
        return column->kind == COLUMN_TEXT || column->kind == COLUMN_ID || column->kind == COLUMN_TIMESTAMP;
}

static inline bool column_is_event(const struct column *column)
{
        return column->kind == COLUMN_TOTAL || column->kind == COLUMN_GAUGE;
}

void value_add_count(struct buffer *out, wide_t count, char group);
/* The real must be finite. */
void value_add_real(struct buffer *out, double real, const struct notation *notation);
/* A count, a real, or NA for any other cell. It needs NUMBER_SIZE bytes, and returns the text's end. */
char *value_put_number(char *at, const struct cell *cell, const struct notation *notation);

static inline void value_add_number(struct buffer *out, const struct cell *cell,
                                    const struct notation *notation)
{
        char *at = buffer_reserve(out, NUMBER_SIZE);
        if (at)
                buffer_advance(out, (size_t) (value_put_number(at, cell, notation) - at));
}

void value_add_timestamp(struct buffer *out, uint64_t ns_since_epoch, bool milliseconds);

/* "ok", or a word for each bit. */
void value_add_status(struct buffer *out, uint32_t status);
