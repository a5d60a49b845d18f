#include "base/text.h"

size_t text_decode(const char *text, uint32_t *ret_character)
{
        static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
        const uint8_t *bytes = (const uint8_t *) text;

        if (bytes[0] < 0x80) {
                *ret_character = bytes[0];
                return 1;
        }
        if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
                return 0;

        size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
        uint32_t character = bytes[0] & (0x7fU >> length);
        for (size_t i = 1; i < length; i++) {
                if ((bytes[i] & 0xc0) != 0x80)
                        return 0;
                character = character << 6 | (bytes[i] & 0x3fU);
        }
        if (character < smallest[length] || character > 0x10ffff ||
            (character >= 0xd800 && character < 0xe000))
                return 0;

        *ret_character = character;
        return length;
}

static bool steers_terminal(uint32_t character)
{
        return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
               (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

static bool steers_beyond_layout(uint32_t character)
{
        return steers_terminal(character) && character != '\t' && character != '\n' && character != '\r';
}

static void add_escaped(struct buffer *buffer, const char *text, bool (*unwanted)(uint32_t))
{
        const char *plain = text;

        while (*text) {
                if (*text >= ' ' && *text <= '~') {
                        text++;
                        continue;
                }

                uint32_t character;
                size_t length = text_decode(text, &character);
                if (length > 0 && !(unwanted && unwanted(character))) {
                        text += length;
                        continue;
                }
                buffer_add(buffer, plain, (size_t) (text - plain));
                buffer_printf(buffer, "\\x%02x", (uint8_t) *text);
                plain = ++text;
        }
        buffer_add(buffer, plain, (size_t) (text - plain));
}

void text_add_valid(struct buffer *buffer, const char *text)
{
        add_escaped(buffer, text, NULL);
}

void text_add_printable(struct buffer *buffer, const char *text)
{
        add_escaped(buffer, text, steers_terminal);
}

void text_add_printable_lines(struct buffer *buffer, const char *text)
{
        add_escaped(buffer, text, steers_beyond_layout);
}
