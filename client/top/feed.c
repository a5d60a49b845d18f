#include "client/top/feed.h"

#include "base/cleanup.h"

void feed_done(struct feed *feed)
{
        link_free(feed->session.link);
        buffer_done(&feed->input);
        trails_done(&feed->trails);
        step_free(feed->newest);
        *feed = (struct feed){ 0 };
}

static int take_output(struct feed *feed, const struct frame *frame, struct error *error)
{
        struct buffer *input = &feed->input;

        buffer_add(input, frame->payload, frame->length);
        if (input->failed)
                return error_memory(error);
        for (size_t size; (size = step_size(input)) > 0;) {
                step_free(TAKE_PTR(feed->newest));
                int r = step_parse(input->data, size, &feed->newest, error);
                if (r < 0)
                        return r;
                if (trails_extend(&feed->trails, ++feed->n_steps, feed->newest) < 0)
                        return error_memory(error);
                input->length -= size;
                memmove(input->data, input->data + size, input->length);
        }
        return 0;
}

/* The message, perhaps a remedy, and the exit status. */
static int take_error(struct feed *feed, struct frame *frame, struct error *error)
{
        struct error ignored;

        error_set(error, -EIO, "%.*s", frame_line_length(frame), frame->payload);
        while (link_read(feed->session.link, frame, &ignored) >= 0) {
                if (frame->kind == FRAME_EXIT)
                        return frame->status == EXIT_USAGE         ? -EINVAL
                               : frame->status == EXIT_UNAVAILABLE ? -ENODATA
                                                                   : -EIO;
                error_remedy(error, -EIO, "%.*s", frame_line_length(frame), frame->payload);
        }
        return -EIO;
}

/* Returns the frame's kind. */
static int take_frame(struct feed *feed, struct strings *notes, struct error *error)
{
        struct frame frame;
        int r = link_read(feed->session.link, &frame, error);
        if (r < 0)
                return r;

        if (frame.kind == FRAME_ERROR)
                return take_error(feed, &frame, error);
        if (frame.kind == FRAME_OUT)
                return take_output(feed, &frame, error) ?: FRAME_OUT;
        if (frame.kind == FRAME_NOTE) {
                _cleanup_free_ char *note = strndup(frame.payload, (size_t) frame_line_length(&frame));
                if (!note || strings_add(notes, note) < 0)
                        return error_memory(error);
        }
        feed->ended = frame.kind == FRAME_EXIT;
        return (int) frame.kind;
}

int feed_read(struct feed *feed, struct strings *notes, struct error *error)
{
        int r;

        do
                r = take_frame(feed, notes, error);
        while (r >= 0 && link_has_input(feed->session.link));
        return MIN(r, 0);
}

int feed_begin(struct feed *feed, struct request *request, struct strings *notes, struct error *error)
{
        int r = session_begin(&feed->session, request, error);

        while (r >= 0 && r != FRAME_BEGUN && !feed->ended)
                r = take_frame(feed, notes, error);
        return r >= 0 && link_has_input(feed->session.link) ? feed_read(feed, notes, error) : MIN(r, 0);
}
