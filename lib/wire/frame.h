/* A reply is a series of frames: "KIND LENGTH\n" and that many bytes, until "exit STATUS\n". */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
        FRAME_PAYLOAD_MAX = 64 * 1024,
        FRAME_HEAD_MAX = 32
};

enum frame_kind {
        FRAME_OUT,      /* part of the output */
        FRAME_NOTE,     /* a line for the user */
        FRAME_ERROR,    /* the same, and the output is not to be trusted */
        FRAME_DENIED,   /* an error: this user may not use this daemon */
        FRAME_BEGUN,    /* a lasting reply has started to count */
        FRAME_PROGRESS, /* a line with the percentage that a long reply has reached */
        FRAME_REPORT,   /* text for stderr, as it is: the checks of a reply whose output is a sheet */
        FRAME_EXIT,
        FRAME_UNKNOWN, /* of a later release: skip it */
};

struct frame {
        enum frame_kind kind;
        const char *payload; /* borrowed, and not NUL-terminated */
        size_t length;
        int status; /* of FRAME_EXIT */
};

/* Of a frame that holds a line, without its newline: for "%.*s". */
static inline int frame_line_length(const struct frame *frame)
{
        return (int) MAX(frame->length, 1) - 1;
}

/* Splits a long payload over several frames. */
void frame_add(struct buffer *out, enum frame_kind kind, const char *payload, size_t length);
/* The same, and empties `payload`. `out` takes over its memory, since faulting in a second copy of a large
 * one is slow. */
void frame_move(struct buffer *out, enum frame_kind kind, struct buffer *payload);
/* One line of untrusted text, made safe for a terminal. */
void frame_add_line(struct buffer *out, enum frame_kind kind, const char *text);
/* The message and the remedy, a line each. */
void frame_add_error(struct buffer *out, enum frame_kind kind, const struct error *error);
void frame_add_exit(struct buffer *out, int status);

/* Returns the size of the first frame, 0 if it has not all arrived, or -EPROTO. */
int frame_parse(const char *bytes, size_t size, struct frame *ret);
