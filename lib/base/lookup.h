/* A table from texts to numbers. NULL is the empty table. */
#pragma once

#include <stddef.h>
#include <uthash.h>

struct lookup {
        UT_hash_handle hh;
        size_t number;
        char key[]; /* lasts as long as the table */
};

const struct lookup *lookup_find(const struct lookup *table, const char *key, size_t length);
/* Finds the key, or adds it with this number. NULL when out of memory. */
struct lookup *lookup_need(struct lookup **table, const char *key, size_t number);
void lookup_done(struct lookup **table);
