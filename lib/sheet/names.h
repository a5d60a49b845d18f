/* A set of names, for formats in which no two may be alike. */
#pragma once

#include "base/buffer.h"
#include "base/lookup.h"

/* Takes the stem and the suffix or, if that is taken, the first free name with the separator and a number
 * from 2 up between them. The result lives as long as the set; NULL when out of memory. */
const char *names_take(struct lookup **names, const char *stem, const char *separator, const char *suffix);
/* How often this very name has been asked for, this time included; 0 when out of memory. */
size_t names_count(struct lookup **names, const char *name);
