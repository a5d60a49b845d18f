#pragma once

#include "sheet/sheet.h"

/* The indexes of all rows, the first `limit` in the order that sheet_sort() describes. The caller frees them.
 */
int order_rows(const struct sheet *sheet, const char *column, size_t limit, size_t **ret,
               struct error *error);
