#include "wire/line.h"

#include <ctype.h>

#include "base/array.h"
#include "base/cleanup.h"

void words_done(struct words *words)
{
        free(words->items);
        *words = (struct words){ 0 };
}

static bool is_blank(char byte)
{
        return byte == ' ' || byte == '\t' || byte == '\r';
}

/* Reads what follows a backslash, and returns the byte that it stands for. */
static int unescape(char **cursor, struct error *error)
{
        const char *text = *cursor;

        if (text[0] && strchr("\\'\" ", text[0])) {
                *cursor += 1;
                return text[0];
        }
        if (text[0] == 'x' && isxdigit((unsigned char) text[1]) && isxdigit((unsigned char) text[2])) {
                long byte = strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
                *cursor += 3;
                if (byte > 0)
                        return (int) byte;
        }
        error_set(error, -EINVAL, "the request has a bad escape");
        return error_remedy(error, -EINVAL, "write \\\\ for a backslash, and \\x01 to \\xff for any byte");
}

/* Leaves the word where it began, and the cursor past it. */
static int unquote_word(char **cursor, struct error *error)
{
        char *to = *cursor, quote = '\0';

        while (**cursor) {
                char byte = *(*cursor)++;
                if (!quote && is_blank(byte))
                        break;

                if (byte == '\\') {
                        int r = unescape(cursor, error);
                        if (r < 0)
                                return r;
                        *to++ = (char) r;
                } else if (byte == quote)
                        quote = '\0';
                else if (!quote && (byte == '\'' || byte == '"'))
                        quote = byte;
                else
                        *to++ = byte;
        }
        if (quote)
                return error_set(error, -EINVAL, "the request lacks a closing %c", quote);

        *to = '\0';
        return 0;
}

int line_split(char *line, size_t length, struct words *words, struct error *error)
{
        words->count = 0;
        if (memchr(line, '\0', length))
                return error_set(error, -EINVAL, "the request holds a NUL byte, and must be a line of text");
        line[length] = '\0';

        for (char *cursor = line;;) {
                while (is_blank(*cursor))
                        cursor++;
                if (!*cursor)
                        return 0;

                if (ARRAY_RESERVE(words->items, words->capacity, words->count + 1) < 0)
                        return error_memory(error);
                words->items[words->count++] = cursor;

                int r = unquote_word(&cursor, error);
                if (r < 0)
                        return r;
        }
}

void line_add_word(struct buffer *line, const char *word)
{
        bool quoted = !*word || strpbrk(word, " \"");

        if (line->length > 0)
                buffer_putc(line, ' ');
        if (quoted)
                buffer_putc(line, '\'');
        for (; *word; word++)
                if ((unsigned char) *word < ' ')
                        buffer_printf(line, "\\x%02x", *word);
                else if (*word == '\\' || *word == '\'')
                        buffer_printf(line, "\\%c", *word);
                else
                        buffer_putc(line, *word);
        if (quoted)
                buffer_putc(line, '\'');
}

bool line_is_stop(const char *line, size_t length)
{
        while (length > 0 && is_blank(line[length - 1]))
                length--;
        return length == strlen(STOP_LINE) - 1 && memcmp(line, STOP_LINE, length) == 0;
}

int line_too_long(struct error *error)
{
        error_set(error, -EINVAL, "the request is longer than the limit of %d KiB", REQUEST_SIZE_MAX / 1024);
        return error_remedy(error, -EINVAL,
                            "use fewer or shorter arguments; one glob can stand for many names");
}
