/* Growing text. A failed allocation sticks, so a writer checks once, at its end. */
#pragma once

#include "base/macro.h"

struct buffer {
        char *data; /* NUL-terminated, or NULL before the first write */
        size_t length;
        size_t capacity;
        bool failed;
};

void buffer_done(struct buffer *buffer);
/* Empties the buffer and keeps its memory. */
void buffer_clear(struct buffer *buffer);

void buffer_printf(struct buffer *buffer, const char *format, ...) _printf_(2, 3);

/* For buffer_reserve(). The rest is inline, as a sheet is written a few bytes at a time. */
void buffer_grow(struct buffer *buffer, size_t size);

/* Room for `size` bytes at the end, or NULL. Write there, then call buffer_advance(). */
static inline char *buffer_reserve(struct buffer *buffer, size_t size)
{
        if (buffer->length + size >= buffer->capacity)
                buffer_grow(buffer, size);
        return buffer->failed ? NULL : buffer->data + buffer->length;
}

static inline void buffer_advance(struct buffer *buffer, size_t size)
{
        buffer->length += size;
        buffer->data[buffer->length] = '\0';
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
        char *end = buffer_reserve(buffer, size);
        if (!end)
                return;
        if (size > 0)
                memcpy(end, bytes, size);
        buffer_advance(buffer, size);
}

static inline void buffer_puts(struct buffer *buffer, const char *text)
{
        buffer_add(buffer, text, strlen(text));
}

static inline void buffer_putc(struct buffer *buffer, char byte)
{
        buffer_add(buffer, &byte, 1);
}

static inline const char *buffer_text(const struct buffer *buffer)
{
        return buffer->data ? buffer->data : "";
}
