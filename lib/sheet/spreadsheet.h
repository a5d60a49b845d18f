#pragma once

#include <stdbool.h>

/* Whether a spreadsheet would run the text, or turn it into a number, date, truth value or error. */
bool spreadsheet_would_convert(const char *text);
