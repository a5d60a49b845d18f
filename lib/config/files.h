/* Finding and opening files in the config's syntax. */
#pragma once

#include <dirent.h>

#include "config/section.h"

/* A filter for scandir(). */
int config_is_drop_in(const struct dirent *entry);
/* Unless `required`, a missing file reads as an empty one. */
int config_read_file(const char *path, bool required, struct sections *sections, struct strings *notes,
                     struct error *error);
/* Names the cause and the remedy. Returns the code. */
int config_cannot_read(const char *path, int code, struct error *error);
