/* Numbers and text as compact bytes, the same on every machine. A number is unsigned LEB128. */
#pragma once

#include "base/buffer.h"

enum {
        PACKED_NUMBER_MAX = 19
};

void pack_number(struct buffer *out, wide_t number);
void pack_signed(struct buffer *out, int64_t number);
/* Their number comes first. */
void pack_bytes(struct buffer *out, const void *bytes, size_t size);
void pack_text(struct buffer *out, const char *text);

/* A failure sticks, and all that follows is empty or 0, so a reader checks once, at its end. */
struct unpacker {
        const uint8_t *at, *end;
        bool failed;
};

static inline struct unpacker unpacker_of(const void *bytes, size_t size)
{
        return (struct unpacker){ .at = bytes, .end = bytes ? (const uint8_t *) bytes + size : NULL };
}

static inline size_t unpacker_left(const struct unpacker *in)
{
        return (size_t) (in->end - in->at);
}

static inline void unpacker_fail(struct unpacker *in)
{
        in->failed = true;
        in->at = in->end;
}

wide_t unpack_wide(struct unpacker *in);
/* Fails past `max`. */
uint64_t unpack_number(struct unpacker *in, uint64_t max);
int64_t unpack_signed(struct unpacker *in);
/* These borrow from the input. */
struct unpacker unpack_bytes(struct unpacker *in);
const char *unpack_text(struct unpacker *in);

/* Bytes with a checksum, so that damage on a disk never reads as a number. */
void pack_sealed(struct buffer *out, const struct buffer *contents);
struct unpacker unpack_sealed(struct unpacker *in);
