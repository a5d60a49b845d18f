/* Where a verb's output goes. A file is replaced whole, or not at all. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

struct output;

/* Without a path, writes to `standard_fd`. "-" is standard output. */
int output_open(const char *path, int standard_fd, struct output **ret, struct error *error);
/* Drops what was not committed. */
void output_free(struct output *output);
DEFINE_CLEANUP(struct output *, output_free)

int output_write(struct output *output, const void *bytes, size_t size, struct error *error);
int output_commit(struct output *output, struct error *error);
/* Keeps an unfinished file beside the one that it would have replaced. Returns its path, or NULL. */
const char *output_salvage(struct output *output);

/* Whether it is a terminal, and the user has nothing against colour. */
bool output_takes_color(int fd);
