/* Untrusted bytes as valid UTF-8. The locale plays no part. */
#pragma once

#include "base/buffer.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool is_one_of(char byte, const char *set)
{
        return byte != '\0' && strchr(set, byte);
}

/* Decodes one character and returns its length in bytes, or 0 if the bytes there are not valid UTF-8. */
size_t text_decode(const char *text, uint32_t *ret_character);

/* Appends the text with invalid bytes as \xNN. */
void text_add_valid(struct buffer *buffer, const char *text);
/* The same, and so too whatever would steer a terminal: control and bidirectional characters. */
void text_add_printable(struct buffer *buffer, const char *text);
/* The same, but tabs and line ends stay, for formats that quote them. */
void text_add_printable_lines(struct buffer *buffer, const char *text);
