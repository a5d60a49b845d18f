/* A set of names, for formats in which no two may be alike. NULL is the empty set. */
#pragma once

#include "base/buffer.h"

struct names;

void names_done(struct names **names);
/* Takes the stem and the suffix or, if that is taken, the first free name with the separator and a number
 * from 2 up between them. The result lives as long as the set; NULL when out of memory. */
const char *names_take(struct names **names, const char *stem, const char *separator, const char *suffix);
/* How often this very name has been asked for, this time included; 0 when out of memory. */
size_t names_count(struct names **names, const char *name);
