#pragma once

#include "sheet/sheet.h"

/* Ends an object that json_add_start() began with SHEET_RESULT, or without. */
#define JSON_END_ROWS "]}\n"
#define JSON_END_HEAD "}\n"

/* Untrusted text as a string. Check out->failed afterwards. */
void json_add_text(const char *text, struct buffer *out);

/* Begins the object, and leaves its list of rows open if the part has one. These return 0 or -ENOMEM. */
int json_add_start(const struct sheet *sheet, enum sheet_part part, struct buffer *out);
int json_add_rows(const struct sheet *sheet, const struct sheet_style *style, bool follows_rows,
                  struct buffer *out);
