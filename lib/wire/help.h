#pragma once

#include "base/buffer.h"
#include "wire/verbs.h"

/* The text of --help: for one verb, or with NULL for perfctl as a whole. */
void help_render(const struct verb *verb, struct buffer *out);
