/* A list of owned strings. All zeroes is the empty list. */
#pragma once

#include "base/macro.h"

struct strings {
        char **items;
        size_t count;
        size_t capacity;
};

void strings_done(struct strings *strings);
/* These copy their input, and return 0 or -ENOMEM. */
int strings_add(struct strings *strings, const char *text);
int strings_add_all(struct strings *strings, const struct strings *more);

bool strings_contain(const struct strings *strings, const char *text);
bool strings_equal(const struct strings *a, const struct strings *b);
