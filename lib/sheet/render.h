/* The formats that need no json-c, for the public library. Each returns 0 or -ENOMEM. */
#pragma once

#include "sheet/sheet.h"

int sheet_render_printf(const struct sheet *sheet, const struct sheet_style *style, enum sheet_part part,
                        struct buffer *out);
int sheet_render_csv(const struct sheet *sheet, const struct sheet_style *style, enum sheet_part part,
                     struct buffer *out);
