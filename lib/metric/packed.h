/* A tally as bytes. Raw sums and spans are kept, so every option and formula works on what is read back. */
#pragma once

#include "base/pack.h"
#include "metric/tally.h"

void tally_pack(const struct tally *tally, struct buffer *out);
/* Adds to the tally, or with NULL skips. Returns 0 or -ENOMEM; bad bytes fail the unpacker. */
int tally_unpack(struct tally *tally, size_t n_sources, struct unpacker *in);

/* A plan of nameless sources and no columns, for tallies that are only summed and packed. NULL when out of
 * memory. */
struct plan *plan_new_blank(size_t n_sources);
