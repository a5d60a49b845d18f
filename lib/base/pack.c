#include "base/pack.h"

#include <endian.h>

void pack_number(struct buffer *out, wide_t number)
{
        uint8_t *bytes = (uint8_t *) buffer_reserve(out, PACKED_NUMBER_MAX);
        size_t size = 0;

        if (!bytes)
                return;
        for (; number >= 0x80; number >>= 7)
                bytes[size++] = (uint8_t) (number | 0x80);
        bytes[size++] = (uint8_t) number;
        buffer_advance(out, size);
}

void pack_signed(struct buffer *out, int64_t number)
{
        pack_number(out, number < 0 ? ~(uint64_t) number << 1 | 1 : (uint64_t) number << 1);
}

void pack_bytes(struct buffer *out, const void *bytes, size_t size)
{
        pack_number(out, size);
        if (size > 0)
                buffer_add(out, bytes, size);
}

void pack_text(struct buffer *out, const char *text)
{
        pack_bytes(out, text, strlen(text) + 1);
}

wide_t unpack_wide(struct unpacker *in)
{
        const uint8_t *at = in->at;
        uint64_t low = 0;
        wide_t high = 0;

        for (unsigned shift = 0; at < in->end && shift < 128; shift += 7) {
                uint8_t byte = *at++;
                if (shift < 63)
                        low |= (uint64_t) (byte & 0x7f) << shift;
                else
                        high |= (wide_t) (byte & 0x7f) << shift;
                if (byte < 0x80) {
                        in->at = at;
                        return high | low;
                }
        }
        unpacker_fail(in);
        return 0;
}

uint64_t unpack_number(struct unpacker *in, uint64_t max)
{
        wide_t number = unpack_wide(in);
        if (number <= max)
                return (uint64_t) number;
        unpacker_fail(in);
        return 0;
}

int64_t unpack_signed(struct unpacker *in)
{
        uint64_t number = unpack_number(in, UINT64_MAX);
        return (int64_t) (number & 1 ? ~(number >> 1) : number >> 1);
}

static struct unpacker take(struct unpacker *in, size_t size)
{
        if (size > unpacker_left(in))
                unpacker_fail(in);
        if (in->failed)
                return *in;
        in->at += size;
        return unpacker_of(in->at - size, size);
}

struct unpacker unpack_bytes(struct unpacker *in)
{
        return take(in, unpack_number(in, SIZE_MAX));
}

const char *unpack_text(struct unpacker *in)
{
        const struct unpacker text = unpack_bytes(in);

        if (unpacker_left(&text) > 0 && text.end[-1] == '\0')
                return (const char *) text.at;
        unpacker_fail(in);
        return "";
}

/* FNV-1a, little-endian. */
static uint32_t checksum(struct unpacker bytes)
{
        uint32_t hash = 2166136261U;

        while (bytes.at < bytes.end)
                hash = (hash ^ *bytes.at++) * 16777619U;
        return htole32(hash);
}

void pack_sealed(struct buffer *out, const struct buffer *contents)
{
        uint32_t sum = checksum(unpacker_of(contents->data, contents->length));

        out->failed |= contents->failed;
        pack_bytes(out, contents->data, contents->length);
        buffer_add(out, &sum, sizeof(sum));
}

struct unpacker unpack_sealed(struct unpacker *in)
{
        const struct unpacker contents = unpack_bytes(in), stored = take(in, sizeof(uint32_t));
        uint32_t sum = checksum(contents);

        if (!in->failed && memcmp(stored.at, &sum, sizeof(sum)) == 0)
                return contents;
        unpacker_fail(in);
        return *in;
}
