/* Messages on stderr. */
#pragma once

#include "base/error.h"

/* Untrusted text, on a line of its own. */
void report_text(const char *text);
/* The message and the remedy. Returns the exit status for `code`. */
int report_error(int code, const struct error *error);
