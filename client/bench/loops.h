/* The timed loops. Each makes one pass over a piece of memory, which may have any alignment. */
#pragma once

#include "client/bench/spec.h"

struct piece {
        const uint8_t *source; /* for a read or a copy */
        uint8_t *target;       /* for a write or a copy */
        size_t size;
        size_t stride; /* of the random order, in bytes; below `size` */
};

struct loops {
        const char *name;
        /* Returns a sum. In order, that of the aligned 64-bit words, in which bytes outside the piece count
         * as 0; in random order, that of the elements, where one of 16 bytes counts as two words. */
        uint64_t (*read)(const struct piece *piece);
        void (*write)(const struct piece *piece, uint8_t value);
        void (*copy)(const struct piece *piece);
};

enum stores {
        STORES_CACHED,
        STORES_STRING,    /* the CPU's own, which fill a cache line without fetching it first */
        STORES_STREAMING, /* past the caches */
        STORES_KINDS,
};

/* The loops in order that this CPU can run, widest first; NULL past the last. Where it lacks that kind of
 * stores, they are cached. */
const struct loops *loops_in_order(size_t index, enum stores stores);
const struct loops *loops_random(uint32_t element);

/* The fastest for that many workers, who together cover `size` bytes. */
const struct loops *loops_for(const struct combination *combination, uint64_t size, size_t workers,
                              const struct resources *resources);
