#pragma once

#include "client/top/view.h"

/* How many rows fit. */
size_t screen_page(const struct view *view);
/* Draws an arranged view. Returns 0 or -ENOMEM. */
int screen_draw(struct view *view);
