/* The terminal, and untrusted text on it. */
#pragma once

#include "base/error.h"

enum look {
        LOOK_PLAIN,
        LOOK_TITLE,
        LOOK_HEAD,
        LOOK_SORTED,
        LOOK_CURSOR,
        LOOK_TRAIL,
        LOOK_WARNING,
        LOOK_COUNT,
};

int paint_begin(struct error *error);
void paint_end(void);

/* In cells, once it has been made printable. */
int paint_width(const char *text);
/* Fills `width` cells; text that is cut ends with a mark. Returns the cells that the text took. */
int paint_text(int y, int x, int width, bool to_right, enum look look, const char *text);
/* Bars scaled to the highest value, or to `least` if that is higher. NaN is left blank. */
void paint_sparkline(int y, int x, enum look look, const float *values, int count, float least);
