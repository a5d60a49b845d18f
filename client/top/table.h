/* Draws a view's rows, with as many fields as the terminal has room for. */
#pragma once

#include "client/top/view.h"

enum {
        TABLE_HEAD_LINES = 2
};

/* The head starts at line `y`, and `page` rows follow it. Returns 0 or -ENOMEM. */
int table_draw(struct view *view, int y, size_t page);
