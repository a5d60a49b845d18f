#include "tests/support/unit.h"

#include "base/cleanup.h"
#include "wire/frame.h"

static void frames_are_text(_unused_ void **state)
{
        _cleanup_(buffer_done) struct buffer reply = { 0 };

        frame_add(&reply, FRAME_BEGUN, "", 0);
        frame_add(&reply, FRAME_OUT, "42\n", 3);
        frame_add_error(&reply, FRAME_ERROR, &(struct error){ "a\n\033[2Jb", "retry" });
        frame_add_exit(&reply, 3);
        assert_string_equal(reply.data,
                            "begun 0\nout 3\n42\nerror 14\na\\x0a\\x1b[2Jb\nerror 6\nretry\nexit 3\n");
}

static void a_frame_counts_only_once_it_is_whole(_unused_ void **state)
{
        const char reply[] = "out 7\nexit 1\nexit 2\n";
        const size_t first = strlen("out 7\nexit 1\n");
        struct frame frame;

        for (size_t size = 0; size < first; size++)
                assert_int_equal(frame_parse(reply, size, &frame), 0);

        assert_int_equal(frame_parse(reply, strlen(reply), &frame), first);
        assert_int_equal(frame.kind, FRAME_OUT);
        assert_int_equal(frame.length, 7);
        assert_memory_equal(frame.payload, "exit 1\n", 7);

        assert_int_equal(frame_parse(reply + first, strlen(reply + first), &frame), 7);
        assert_int_equal(frame.kind, FRAME_EXIT);
        assert_int_equal(frame.status, 2);
}

static void long_output_is_split(_unused_ void **state)
{
        static char payload[2 * FRAME_PAYLOAD_MAX + 1];
        _cleanup_(buffer_done) struct buffer reply = { 0 }, joined = { 0 };
        size_t frames = 0;

        for (size_t i = 0; i < sizeof(payload); i++)
                payload[i] = (char) (i % 251);
        frame_add(&reply, FRAME_OUT, payload, sizeof(payload));

        for (size_t at = 0; at < reply.length; frames++) {
                struct frame frame;
                int size = frame_parse(reply.data + at, reply.length - at, &frame);
                assert_true(size > 0);
                buffer_add(&joined, frame.payload, frame.length);
                at += (size_t) size;
        }
        assert_int_equal(frames, 3);
        assert_int_equal(joined.length, sizeof(payload));
        assert_memory_equal(joined.data, payload, sizeof(payload));
}

static void moving_gives_the_same_bytes_as_adding(_unused_ void **state)
{
        const size_t full = FRAME_PAYLOAD_MAX,
                     sizes[] = { 0, 1, full - 1, full, full + 1, 3 * full, 3 * full + 10 };

        for (size_t i = 0; i < 2 * ELEMENTSOF(sizes); i++) {
                _cleanup_(buffer_done) struct buffer added = { 0 }, moved = { 0 }, payload = { 0 };

                for (size_t k = 0; k < sizes[i / 2]; k++)
                        buffer_putc(&payload, (char) (k % 251));
                if (i % 2) {
                        frame_add_line(&added, FRAME_NOTE, "earlier");
                        frame_add_line(&moved, FRAME_NOTE, "earlier");
                }
                frame_add(&added, FRAME_OUT, buffer_text(&payload), payload.length);
                frame_move(&moved, FRAME_OUT, &payload);
                assert_int_equal(payload.length, 0);
                assert_int_equal(moved.length, added.length);
                assert_memory_equal(moved.data, added.data, added.length + 1);
        }
}

static void an_unknown_kind_can_be_skipped(_unused_ void **state)
{
        struct frame frame;

        assert_int_equal(frame_parse("hint 2\nabexit 0\n", 16, &frame), 9);
        assert_int_equal(frame.kind, FRAME_UNKNOWN);
}

static void rubbish_is_refused(_unused_ void **state)
{
        const char *bad[] = { "\n",
                              "out\n",
                              "out -1\n",
                              "out 65537\n",
                              "exit 256\n",
                              "HTTP/1.1 400 Bad Request\r\n",
                              "a head that goes on and on and never ends" };
        struct frame frame;

        for (size_t i = 0; i < ELEMENTSOF(bad); i++)
                assert_int_equal(frame_parse(bad[i], strlen(bad[i]), &frame), -EPROTO);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(frames_are_text),
                cmocka_unit_test(a_frame_counts_only_once_it_is_whole),
                cmocka_unit_test(long_output_is_split),
                cmocka_unit_test(moving_gives_the_same_bytes_as_adding),
                cmocka_unit_test(an_unknown_kind_can_be_skipped),
                cmocka_unit_test(rubbish_is_refused),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
