#include "wire/frame.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "base/text.h"

static const char *const kind_names[FRAME_UNKNOWN] = {
        [FRAME_OUT] = "out",           [FRAME_NOTE] = "note",     [FRAME_ERROR] = "error",
        [FRAME_DENIED] = "denied",     [FRAME_BEGUN] = "begun",   [FRAME_EXIT] = "exit",
        [FRAME_PROGRESS] = "progress", [FRAME_REPORT] = "report",
};

static size_t format_head(char head[FRAME_HEAD_MAX], enum frame_kind kind, size_t length)
{
        return (size_t) snprintf(head, FRAME_HEAD_MAX, "%s %zu\n", kind_names[kind], length);
}

void frame_add(struct buffer *out, enum frame_kind kind, const char *payload, size_t length)
{
        do {
                size_t part = MIN(length, FRAME_PAYLOAD_MAX);
                char head[FRAME_HEAD_MAX];
                buffer_add(out, head, format_head(head, kind, part));
                buffer_add(out, payload, part);
                payload += part;
                length -= part;
        } while (length > 0);
}

void frame_move(struct buffer *out, enum frame_kind kind, struct buffer *payload)
{
        char head[FRAME_HEAD_MAX];
        size_t left = payload->length, n_full = left > 0 ? (left - 1) / FRAME_PAYLOAD_MAX : 0;
        size_t part = left - n_full * FRAME_PAYLOAD_MAX;
        size_t more = out->length + n_full * format_head(head, kind, FRAME_PAYLOAD_MAX) +
                      format_head(head, kind, part);

        if (out->failed || !buffer_reserve(payload, more)) {
                out->failed = true;
                buffer_done(payload);
                return;
        }
        buffer_advance(payload, more);

        /* From the end, so that no part lands on one that has yet to move. */
        char *at = payload->data + payload->length;
        for (size_t i = 0; i <= n_full; i++, part = FRAME_PAYLOAD_MAX) {
                size_t head_size = format_head(head, kind, part);
                left -= part;
                at -= head_size + part;
                memmove(at + head_size, payload->data + left, part);
                memcpy(at, head, head_size);
        }
        memcpy(payload->data, buffer_text(out), out->length);
        buffer_done(out);
        *out = TAKE(*payload, (struct buffer){ 0 });
}

void frame_add_line(struct buffer *out, enum frame_kind kind, const char *text)
{
        _cleanup_(buffer_done) struct buffer line = { 0 };

        text_add_printable(&line, text);
        buffer_putc(&line, '\n');
        if (line.failed)
                out->failed = true;
        else
                frame_add(out, kind, buffer_text(&line), line.length);
}

void frame_add_error(struct buffer *out, enum frame_kind kind, const struct error *error)
{
        frame_add_line(out, kind, error->message);
        if (error->remedy[0])
                frame_add_line(out, kind, error->remedy);
}

void frame_add_exit(struct buffer *out, int status)
{
        buffer_printf(out, "%s %d\n", kind_names[FRAME_EXIT], status);
}

int frame_parse(const char *bytes, size_t size, struct frame *ret)
{
        const char *newline = memchr(bytes, '\n', MIN(size, FRAME_HEAD_MAX));
        if (!newline)
                return size < FRAME_HEAD_MAX ? 0 : -EPROTO;

        char head[FRAME_HEAD_MAX] = "";
        size_t head_size = (size_t) (newline - bytes) + 1;
        memcpy(head, bytes, head_size - 1);
        char *space = strchr(head, ' ');
        if (!space)
                return -EPROTO;
        *space = '\0';

        enum frame_kind kind = FRAME_OUT;
        while (kind < FRAME_UNKNOWN && !streq(head, kind_names[kind]))
                kind++;

        uint64_t number;
        struct error ignored;
        if (parse_unsigned(space + 1, kind == FRAME_EXIT ? UINT8_MAX : FRAME_PAYLOAD_MAX, &number, &ignored) <
            0)
                return -EPROTO;

        size_t length = kind == FRAME_EXIT ? 0 : number;
        if (size - head_size < length)
                return 0;

        *ret = (struct frame){
                .kind = kind,
                .payload = bytes + head_size,
                .length = length,
                .status = kind == FRAME_EXIT ? (int) number : 0,
        };
        return (int) (head_size + length);
}
