/* What stands after a key's '=': quotes, comments and lists. */
#pragma once

#include "base/buffer.h"
#include "config/keys.h"

#define BLANKS " \t\v\f"

/* Cuts the blanks off both ends, in place. */
char *value_trim(char *text);
/* Takes one line's share of a value out of its quotes and comment, in place. */
int value_extract(char *text, enum value_form form, char **ret, struct error *error);
/* Appends one line's share. A list comes out without blanks around commas, and without empty items. */
void value_append(struct buffer *value, enum value_form form, char *text);
