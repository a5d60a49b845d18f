/* Most labels repeat those of the row above, so a format copies what it wrote there. */
#pragma once

#include "sheet/value.h"

/* A column's last cell, and where its text stands in the output. All zeroes before the first row. */
struct echo {
        const struct cell *cell;
        size_t start;
        size_t length;
};

static inline bool echo_matches(const struct echo *echo, const struct cell *cell)
{
        if (!echo->cell || cell->kind != echo->cell->kind)
                return false;
        if (cell->kind == CELL_TEXT)
                return cell->text == echo->cell->text || streq(cell->text, echo->cell->text);
        return cell->kind == CELL_COUNT && cell->count == echo->cell->count;
}

/* The cell's text is all that `out` has from `start` on. */
static inline void echo_note(struct echo *echo, const struct cell *cell, size_t start,
                             const struct buffer *out)
{
        *echo = (struct echo){ cell, start, out->length - start };
}

static inline void echo_add(const struct echo *echo, struct buffer *out)
{
        /* Growing moves the buffer, so that comes before taking an address in it. */
        if (buffer_reserve(out, echo->length))
                buffer_add(out, out->data + echo->start, echo->length);
}
