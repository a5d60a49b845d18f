/* A request line, as the daemon reads it; and the same bytes as a reply, as perfctl reads it. */
#include "tests/fuzz/fuzz.h"

#include "wire/frame.h"
#include "wire/request.h"

static void read_frames(const char *bytes, size_t size)
{
        struct frame frame;

        for (int taken; (taken = frame_parse(bytes, size, &frame)) > 0; bytes += taken) {
                assert((size_t) taken <= size);
                size -= (size_t) taken;
        }
}

/* What perfctl would send for a request must mean the same request. */
static void send_again(const struct request *request)
{
        _cleanup_(request_done) struct request again = { 0 };
        _cleanup_(buffer_done) struct buffer line = { 0 };
        struct error error = { 0 };

        if (!fuzz_accepted(request_to_line(request, &line, &error), &error))
                return;
        int r = request_from_line(line.data, line.length - 1, &again, &error);
        assert(r >= 0 && again.verb == request->verb && again.operands.count == request->operands.count);

        for (size_t i = 0; i < again.operands.count; i++)
                assert(streq(again.operands.items[i], request->operands.items[i]));
        for (size_t i = 0; i < OPTION_COUNT; i++)
                if (request->values[i] && !(option_table[i].flags & OPTION_CLIENT_ONLY))
                        assert(again.values[i] && streq(again.values[i], request->values[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
        _cleanup_(request_done) struct request request = { 0 };
        _cleanup_free_ char *line = fuzz_text(data, size);
        struct error error = { 0 };

        read_frames((const char *) data, size);

        const char *newline = memchr(line, '\n', size);
        size_t length = newline ? (size_t) (newline - line) : size;
        if (fuzz_accepted(request_from_line(line, length, &request, &error), &error) && request.verb)
                send_again(&request);
        return 0;
}
