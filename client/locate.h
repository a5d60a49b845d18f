/* The programs that were built or installed together with this one. */
#pragma once

#include <limits.h>

#include "base/error.h"

/* `directory` is where it was configured to go, such as SBINDIR. The tree may have moved since. */
int locate_program(const char *directory, const char *name, char ret[PATH_MAX], struct error *error);
