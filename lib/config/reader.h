/* One config file, read into sections. */
#pragma once

#include <stdio.h>

#include "config/section.h"

enum {
        CONFIG_LINE_MAX = 8192,
        CONFIG_FILE_MAX = 4 << 20,
};

int sections_read(struct sections *sections, FILE *file, const char *path, struct strings *notes,
                  struct error *error);
