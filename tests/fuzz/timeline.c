/* The daemon's timeline, as perfctl reads it: into the audit and into both writers. */
#include "tests/fuzz/fuzz.h"

#include "client/trace/audit.h"
#include "client/trace/timeline.h"

static int discard(_unused_ void *context, _unused_ const void *bytes, _unused_ size_t size,
                   _unused_ struct error *error)
{
        return 0;
}

static void read_into(struct sink *sink, const uint8_t *data, size_t size, size_t first_piece)
{
        struct timeline *timeline = timeline_new(sink, 64 * 1024);
        struct error error = { 0 };

        assert(sink && timeline);
        if (fuzz_accepted(timeline_feed(timeline, data, first_piece, &error), &error) &&
            fuzz_accepted(timeline_feed(timeline, data + first_piece, size - first_piece, &error), &error) &&
            fuzz_accepted(timeline_cut(timeline, "cut", &error), &error))
                assert(timeline_has_ended(timeline));
        timeline_free(timeline);
        sink_free(sink);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
        const struct drain drain = { discard, NULL };

        read_into(audit_new(), data, size, size);
        read_into(perfetto_new(drain), data, size, size / 2);
        read_into(xplane_new(drain, "host", size % 2), data, size, size / 3);
        return 0;
}
