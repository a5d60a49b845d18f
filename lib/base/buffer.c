#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"

void buffer_done(struct buffer *buffer)
{
        free(buffer->data);
        *buffer = (struct buffer){ 0 };
}

void buffer_clear(struct buffer *buffer)
{
        buffer->length = 0;
        buffer->failed = false;
        if (buffer->data)
                buffer->data[0] = '\0';
}

void buffer_grow(struct buffer *buffer, size_t size)
{
        if (ARRAY_RESERVE(buffer->data, buffer->capacity, MAX(buffer->length + size + 1, 64)) < 0)
                buffer->failed = true;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
        for (size_t room = 63;;) {
                char *end = buffer_reserve(buffer, room);
                if (!end)
                        return;

                va_list arguments;
                va_start(arguments, format);
                int length = vsnprintf(end, room + 1, format, arguments);
                va_end(arguments);
                if (length < 0) {
                        buffer->failed = true;
                        return;
                }
                if ((size_t) length <= room) {
                        buffer_advance(buffer, (size_t) length);
                        return;
                }
                room = (size_t) length;
        }
}
