/* The known words nearest to a misspelt one.
 *
 *     struct suggestion suggestion = { .typed = word };
 *     for (each known word) suggest_consider(&suggestion, known);
 *     return suggest_remedy(&suggestion, error, code);
 */
#pragma once

#include "base/error.h"

enum {
        SUGGESTIONS_MAX = 3,
        SUGGESTION_SIZE = 64
};

struct suggestion {
        const char *typed;
        size_t distance;
        size_t count;
        char nearest[SUGGESTIONS_MAX][SUGGESTION_SIZE];
};

void suggest_consider(struct suggestion *suggestion, const char *known);
/* Sets the remedy "did you mean ...?" if a word was near, else leaves the remedy alone. Returns `code`. */
int suggest_remedy(const struct suggestion *suggestion, struct error *error, int code);
