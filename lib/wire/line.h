/* A request travels as one line of words, of which the first is the protocol's version. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define PROTOCOL_VERSION "v1"
#define STOP_LINE PROTOCOL_VERSION " stop\n"

enum {
        REQUEST_SIZE_MAX = 64 * 1024 /* without the newline */
};

/* Pointers into a line. All zeroes is the empty list. */
struct words {
        char **items;
        size_t count;
        size_t capacity;
};

void words_done(struct words *words);

/* Unquotes in place, and replaces the list. The line comes without its newline, but that byte is written to.
 */
int line_split(char *line, size_t length, struct words *words, struct error *error);
/* Appends a word, with a space before all but the first, and in quotes if it needs them. */
void line_add_word(struct buffer *line, const char *word);
/* Whether a line, without its newline, asks a lasting reply to end. */
bool line_is_stop(const char *line, size_t length);
/* Refuses a request past REQUEST_SIZE_MAX. */
int line_too_long(struct error *error);
