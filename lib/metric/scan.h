/* Small steps through typed text. The locale plays no part. */
#pragma once

#include "base/text.h"

#define BLANKS " \t\r\n"

/* A part of some text, kept as pointers so that an error can give its position. */
struct slice {
        const char *start, *end;
};

static inline const char *skip_blanks(const char *at)
{
        return at + strspn(at, BLANKS);
}

static inline size_t slice_length(struct slice slice)
{
        return (size_t) (slice.end - slice.start);
}

/* For "%.*s" in a message. */
static inline int slice_quoted(struct slice slice)
{
        return (int) MIN(slice_length(slice), 64);
}

static inline bool slice_is(struct slice slice, const char *word)
{
        return strlen(word) == slice_length(slice) && memcmp(slice.start, word, slice_length(slice)) == 0;
}

static inline struct slice slice_trimmed(const char *start, const char *end)
{
        while (start < end && is_one_of(*start, BLANKS))
                start++;
        while (start < end && is_one_of(end[-1], BLANKS))
                end--;
        return (struct slice){ start, end };
}

static inline void buffer_add_without_blanks(struct buffer *buffer, struct slice slice)
{
        for (const char *at = slice.start; at < slice.end; at++)
                if (!is_one_of(*at, BLANKS))
                        buffer_putc(buffer, *at);
}
