#include "base/suggest.h"

#include <ctype.h>

static bool same_letter(char a, char b)
{
        return tolower((unsigned char) a) == tolower((unsigned char) b);
}

/* Edits from a to b, where swapping two neighbours is one edit. Both are shorter than SUGGESTION_SIZE. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
        uint8_t edits[SUGGESTION_SIZE][SUGGESTION_SIZE];

        for (size_t i = 0; i <= a_length; i++)
                for (size_t j = 0; j <= b_length; j++) {
                        if (i == 0 || j == 0) {
                                edits[i][j] = (uint8_t) (i + j);
                                continue;
                        }
                        int best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
                        best = MIN(best, edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
                        if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                            same_letter(a[i - 2], b[j - 1]))
                                best = MIN(best, edits[i - 2][j - 2] + 1);
                        edits[i][j] = (uint8_t) best;
                }
        return edits[a_length][b_length];
}

void suggest_consider(struct suggestion *suggestion, const char *known)
{
        size_t typed_length = strlen(suggestion->typed), known_length = strlen(known);
        if (typed_length >= SUGGESTION_SIZE || known_length >= SUGGESTION_SIZE)
                return;

        size_t farthest = 1 + typed_length / 4;
        size_t distance = edit_distance(suggestion->typed, typed_length, known, known_length);
        if (typed_length >= 3 && strcasestr(known, suggestion->typed))
                distance = MIN(distance, farthest);
        if (distance > farthest || (suggestion->count > 0 && distance > suggestion->distance))
                return;

        if (distance < suggestion->distance)
                suggestion->count = 0;
        suggestion->distance = distance;
        for (size_t i = 0; i < suggestion->count; i++)
                if (streq(suggestion->nearest[i], known))
                        return;
        if (suggestion->count < SUGGESTIONS_MAX)
                memcpy(suggestion->nearest[suggestion->count++], known, known_length + 1);
}

int suggest_remedy(const struct suggestion *suggestion, struct error *error, int code)
{
        const char(*nearest)[SUGGESTION_SIZE] = suggestion->nearest;

        switch (suggestion->count) {
        case 0:
                return code;
        case 1:
                return error_remedy(error, code, "did you mean '%s'?", nearest[0]);
        case 2:
                return error_remedy(error, code, "did you mean '%s' or '%s'?", nearest[0], nearest[1]);
        default:
                return error_remedy(error, code, "did you mean '%s', '%s' or '%s'?", nearest[0], nearest[1],
                                    nearest[2]);
        }
}
