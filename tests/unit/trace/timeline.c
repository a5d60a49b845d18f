#include "tests/support/unit.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "client/trace/audit.h"
#include "client/trace/lines.h"
#include "client/trace/timeline.h"

enum {
        THREADS = 5,
        RUNS_MAX = 4096,
};

static const struct trace_column columns[] = {
        { "clock", TRACE_ADDS_UP | TRACE_IN_RUNS | TRACE_RUN_TIME },
        { "threads", 0 },
};

#define PACK(packer, ...) trace_pack((packer), &(struct trace_record){ __VA_ARGS__ })
#define VALUES(first) ((struct trace_value[2]){ { .kind = TRACE_COUNT, .count = (first) } })

DEFINE_CLEANUP(struct timeline *, timeline_free)
DEFINE_CLEANUP(struct sink *, sink_free)

static struct trace_packer begin(void)
{
        struct trace_packer packer = { 0 };
        PACK(&packer, TRACE_HEAD, .head = { TRACE_OF_RUNS, 1, 1, 1, ELEMENTSOF(columns), columns });
        return packer;
}

static void enter(struct trace_packer *packer, uint64_t span, uint64_t thread, const char *name,
                  uint64_t time)
{
        PACK(packer, TRACE_ENTER,
             .enter = { span, time, thread, 100, (int32_t) thread, 100, { name, "app", name, "" } });
}

static void run(struct trace_packer *packer, struct trace_run run)
{
        PACK(packer, TRACE_RUN, .run = run, .values = VALUES(run.duration));
}

static void step(struct trace_packer *packer, uint64_t start, const char *status, const char *row,
                 uint64_t count)
{
        PACK(packer, TRACE_STEP, .step = { start, 10, streq(status, "gap"), status });
        if (row)
                PACK(packer, TRACE_ROW, .row = row, .values = VALUES(count));
}

static void end(struct trace_packer *packer, uint64_t time, uint64_t total)
{
        PACK(packer, TRACE_END, .end = { .time = time, .unshown = VALUES(0) }, .values = VALUES(total));
}

/* A sink that tells in words what it is given. */
static struct buffer told;

static void tell_nothing(_unused_ struct sink *sink)
{
}

static void tell_enter(_unused_ struct sink *sink, struct stay *stay)
{
        buffer_printf(&told, "[%s@%" PRIu64 " ", stay->labels.thread, stay->start);
}

static void tell_slice(_unused_ struct sink *sink, _unused_ const struct stay *stay,
                       const struct slice *slice)
{
        buffer_printf(&told, "%s%" PRIu64 "+%" PRIu64 " ", slice->values ? "r" : "w", slice->start,
                      slice->duration);
        if (slice->values)
                assert_int_equal(slice->values[0].count, slice->duration);
}

static void tell_leave(_unused_ struct sink *sink, _unused_ const struct stay *stay, uint64_t time)
{
        buffer_printf(&told, "@%" PRIu64 "]", time);
}

static void tell_point(_unused_ struct sink *sink, const struct point *point)
{
        buffer_printf(&told, "%s@%" PRIu64 "=", point->track, point->time);
        buffer_printf(&told, point->value.kind == TRACE_NA ? "NA " : "%" PRIu64 " ", point->value.count);
}

static void tell_status(_unused_ struct sink *sink, const char *words, uint64_t start, uint64_t end)
{
        buffer_printf(&told, "%s:%" PRIu64 "-%" PRIu64 " ", words, start, end);
}

static void tell_end(_unused_ struct sink *sink, _unused_ const struct summary *summary)
{
}

static const struct sink_ops telling = { tell_nothing, tell_nothing, tell_enter,  tell_slice,
                                         tell_leave,   tell_point,   tell_status, tell_end };

static int feed(struct sink *sink, const struct buffer *bytes, size_t piece, uint64_t limit)
{
        _cleanup_(timeline_freep) struct timeline *timeline = timeline_new(sink, limit);
        struct error error;
        int r = 0;

        for (size_t at = 0; at < bytes->length && r >= 0; at += piece)
                r = timeline_feed(timeline, bytes->data + at, MIN(piece, bytes->length - at), &error);
        return r < 0 ? r : timeline_has_ended(timeline);
}

static void expect(struct trace_packer *packer, const char *words)
{
        assert_int_equal(feed(&(struct sink){ .ops = &telling }, &packer->out, 1, TIMELINE_NO_LIMIT), 1);
        assert_string_equal(buffer_text(&told), words);
        buffer_done(&told);
        trace_packer_done(packer);
}

static void test_runs_are_ordered_and_joined(_unused_ void **state)
{
        struct trace_packer packer = begin();

        enter(&packer, 1, 1, "a", 0);
        run(&packer, (struct trace_run){ 1, 30, 5, 4, .cpu = 1, .continues = true });
        run(&packer, (struct trace_run){ 1, 10, 5, 99, .cpu = 0 });
        PACK(&packer, TRACE_SYNC, .sync = 35);
        run(&packer, (struct trace_run){ 1, 35, 7, .cpu = 1 });
        end(&packer, 50, 17);
        expect(&packer, "[a@0 w0+10 r10+5 w26+4 r30+12 @50]");
}

static void test_a_stay_gives_way_to_its_runs(_unused_ void **state)
{
        struct trace_packer packer = begin();

        enter(&packer, 1, 1, "a", 12);
        PACK(&packer, TRACE_LEAVE, .leave = { 1, 23 });
        enter(&packer, 2, 1, "b", 23);
        PACK(&packer, TRACE_LEAVE, .leave = { 2, 28 });
        run(&packer, (struct trace_run){ 2, 20, 10, .cpu = 0 });
        run(&packer, (struct trace_run){ 1, 10, 10, .continues = true });
        end(&packer, 50, 20);
        expect(&packer, "[a@10 r10+10 @20][b@20 r20+10 @30]");
}

static void test_a_wait_is_split_at_a_rename(_unused_ void **state)
{
        struct trace_packer packer = begin();

        enter(&packer, 1, 1, "a", 0);
        PACK(&packer, TRACE_LEAVE, .leave = { 1, 8 });
        enter(&packer, 2, 1, "\xff", 8);
        PACK(&packer, TRACE_RELEASE, .leave.span = 1);
        run(&packer, (struct trace_run){ 2, 20, 10, .waited = 18 });
        end(&packer, 50, 10);
        expect(&packer, "[a@0 w2+6 @8][\\xff@8 w8+12 r20+10 @50]");
}

static void test_spans_of_one_name_are_one_stay(_unused_ void **state)
{
        struct trace_packer packer = begin();

        enter(&packer, 1, 1, "a", 0);
        PACK(&packer, TRACE_LEAVE, .leave = { 1, 15 });
        enter(&packer, 2, 1, "a", 15);
        run(&packer, (struct trace_run){ 1, 10, 5, .continues = true });
        PACK(&packer, TRACE_RELEASE, .leave.span = 1);
        run(&packer, (struct trace_run){ 2, 15, 5, .cpu = 0 });
        end(&packer, 50, 10);
        expect(&packer, "[a@0 r10+10 @50]");
}

static void test_a_span_told_late_takes_its_place(_unused_ void **state)
{
        struct trace_packer packer = begin();

        enter(&packer, 1, 1, "b", 20);
        enter(&packer, 2, 1, "a", 5);
        PACK(&packer, TRACE_LEAVE, .leave = { 2, 20 });
        run(&packer, (struct trace_run){ 1, 25, 5, .cpu = 0 });
        run(&packer, (struct trace_run){ 2, 10, 5, .cpu = 0 });
        end(&packer, 50, 10);
        expect(&packer, "[a@5 r10+5 @20][b@20 r25+5 @50]");
}

static void test_a_run_too_late_is_counted_as_dropped(_unused_ void **state)
{
        _cleanup_(trace_packer_done) struct trace_packer packer = begin();
        _cleanup_(sink_freep) struct sink *audit = audit_new();

        enter(&packer, 1, 1, "a", 0);
        PACK(&packer, TRACE_LEAVE, .leave = { 1, 20 });
        PACK(&packer, TRACE_RELEASE, .leave.span = 1);
        run(&packer, (struct trace_run){ 1, 10, 5, .cpu = 0 });
        end(&packer, 50, 5);
        assert_int_equal(feed(audit, &packer.out, 64, TIMELINE_NO_LIMIT), 1);
        assert_int_equal(audit_report(audit)->dropped_runs, 1);
        assert_int_equal(audit_report(audit)->runs, 0);
}

static void test_a_gone_pool_is_zero_and_a_gap_is_not(_unused_ void **state)
{
        struct trace_packer packer = begin();

        step(&packer, 0, "", "p", 3);
        step(&packer, 10, "", "q", 0);
        step(&packer, 20, "", "q", 0);
        step(&packer, 30, "gap", NULL, 0);
        step(&packer, 40, "gap", NULL, 0);
        step(&packer, 50, "", "q", 4);
        end(&packer, 60, 7);
        expect(&packer, "p: clock@0=3 q: clock@10=0 p: clock@10=0 q: clock@30=NA gap:30-50 q: clock@50=4 ");
}

static void test_damage_is_refused(_unused_ void **state)
{
        for (int kind = 0; kind < 5; kind++) {
                struct trace_packer packer = kind == 0 ? (struct trace_packer){ 0 } : begin();
                if (kind <= 1)
                        run(&packer, (struct trace_run){ .span = 7 });
                if (kind == 2)
                        buffer_add(&packer.out, "\x05\x01\x01", 3);
                if (kind == 3)
                        buffer_add(&packer.out, "\x05\xff\xff\xff\x7f", 5);
                if (kind == 4)
                        PACK(&packer, TRACE_ROW, .row = "p", .values = VALUES(1));
                end(&packer, 1, 0);
                assert_int_equal(feed(&(struct sink){ .ops = &telling }, &packer.out, 3, TIMELINE_NO_LIMIT),
                                 -EPROTO);
                trace_packer_done(&packer);
        }
}

static void test_the_audit_finds_each_fault(_unused_ void **state)
{
        _cleanup_(trace_packer_done) struct trace_packer packer = begin();
        _cleanup_(sink_freep) struct sink *audit = audit_new();
        struct error error;

        enter(&packer, 1, 1, "a", 0);
        run(&packer, (struct trace_run){ 1, 10, 5, .cpu = 0 });
        PACK(&packer, TRACE_LEAVE, .leave = { 1, 20 });
        PACK(&packer, TRACE_RELEASE, .leave.span = 1);
        enter(&packer, 2, 1, "a", 12);
        end(&packer, 50, 6);
        assert_int_equal(feed(audit, &packer.out, 64, TIMELINE_NO_LIMIT), 1);
        assert_int_equal(audit_check_tracks(audit, &error), -EBADMSG);
        assert_int_equal(audit_check_nesting(audit, &error), -EBADMSG);
        assert_contains(error.message, "thread 1 overlap at 12 ns");
        assert_int_equal(audit_check_totals(audit, &error), -EBADMSG);
        assert_contains(error.message, "not 6");
}

static uint64_t below(uint64_t limit)
{
        return (uint64_t) random() % limit;
}

/* Threads as an engine reports them: moves a little late, runs shuffled, waits too long, releases later. */
struct world {
        struct trace_packer packer;
        struct actor {
                uint64_t span, time, moved, unreleased[RUNS_MAX];
                size_t n_unreleased;
                bool on_cpu;
        } actors[THREADS];
        uint64_t spans, whole_runs, total;
        struct trace_run runs[RUNS_MAX];
        size_t n_runs;
};

static void act(struct world *world, struct actor *actor, uint64_t thread)
{
        static const char *const names[] = { "a", "b", "c" };
        bool renames = actor->span == 0 || below(5) == 0, continues = below(3) == 0;

        if (renames) {
                uint64_t late = actor->time + below(4);
                actor->moved = MAX(actor->moved, late);
                if (actor->span > 0) {
                        PACK(&world->packer, TRACE_LEAVE, .leave = { actor->span, actor->moved });
                        actor->unreleased[actor->n_unreleased++] = actor->span;
                }
                actor->span = ++world->spans;
                enter(&world->packer, actor->span, thread, names[below(3)], actor->moved);
        }

        actor->time += actor->on_cpu ? 0 : below(20);
        const struct trace_run run = { actor->span, actor->time, 1 + below(10), actor->on_cpu ? 0 : below(30),
                                       0,           continues };
        size_t at = below(++world->n_runs);
        world->runs[world->n_runs - 1] = world->runs[at];
        world->runs[at] = run;
        world->total += run.duration;
        world->whole_runs += !continues;
        actor->time += run.duration;
        actor->on_cpu = continues;
}

static void play(struct world *world, uint64_t collections)
{
        for (uint64_t collection = 0; collection < collections; collection++) {
                size_t releasable[THREADS];
                uint64_t before = world->total;

                for (size_t i = 0; i < THREADS; i++) {
                        releasable[i] = world->actors[i].n_unreleased;
                        for (uint64_t left = below(12) + (collection == 0); left > 0; left--)
                                act(world, &world->actors[i], i + 1);
                }
                while (world->n_runs > 0)
                        run(&world->packer, world->runs[--world->n_runs]);
                for (size_t i = 0; i < THREADS; i++)
                        for (size_t k = 0; k < releasable[i]; k++)
                                if (world->actors[i].unreleased[k] > 0)
                                        PACK(&world->packer, TRACE_RELEASE,
                                             .leave.span = TAKE(world->actors[i].unreleased[k], 0));
                PACK(&world->packer, TRACE_SYNC, .sync = 0);
                step(&world->packer, collection * 10, "", below(2) ? "p" : "q", world->total - before);
        }
        end(&world->packer, 0, world->total);
}

static struct world *world_new(unsigned seed, uint64_t collections)
{
        struct world *world = calloc(1, sizeof(*world));

        srandom(seed);
        world->packer = begin();
        play(world, collections);
        return world;
}

static void test_any_engine_order_nests_and_adds_up(_unused_ void **state)
{
        for (unsigned seed = 1; seed <= 300; seed++) {
                _cleanup_free_ struct world *world = world_new(seed, 1 + seed % 20);
                _cleanup_(sink_freep) struct sink *audit = audit_new();
                const struct audit_report *report = audit_report(audit);
                struct error error;

                assert_int_equal(feed(audit, &world->packer.out, 1 + below(200), TIMELINE_NO_LIMIT), 1);
                if (audit_check_tracks(audit, &error) < 0 || audit_check_nesting(audit, &error) < 0 ||
                    audit_check_totals(audit, &error) < 0)
                        fail_msg("seed %u: %s", seed, error.message);
                assert_int_equal(report->threads, THREADS);
                assert_int_equal(report->totals_compared, 3);
                assert_in_range(report->runs, world->whole_runs, world->whole_runs + report->stays);
                trace_packer_done(&world->packer);
        }
}

static int count_bytes(void *size, _unused_ const void *bytes, size_t more, _unused_ struct error *error)
{
        *(uint64_t *) size += more;
        return 0;
}

static void test_no_file_passes_its_size_limit(_unused_ void **state)
{
        for (unsigned seed = 1; seed <= 40; seed++) {
                _cleanup_free_ struct world *world = world_new(seed, 200);
                uint64_t size = 0, limit = 65536 + below(65536);
                const struct drain drain = { count_bytes, &size };
                _cleanup_(sink_freep) struct sink *sink =
                        seed % 2 ? perfetto_new(drain) : xplane_new(drain, "host", seed % 4);

                assert_int_equal(feed(sink, &world->packer.out, 4096, limit), 1);
                assert_in_range(size, limit / 2, limit);
                trace_packer_done(&world->packer);
        }
}

static void test_xplane_refuses_more_time_than_it_holds(_unused_ void **state)
{
        _cleanup_(trace_packer_done) struct trace_packer packer = begin();
        uint64_t size = 0;
        _cleanup_(sink_freep) struct sink *sink =
                xplane_new((struct drain){ count_bytes, &size }, "host", false);

        end(&packer, UINT64_C(107) * 86400 * 1000000000, 0);
        assert_int_equal(feed(sink, &packer.out, 64, TIMELINE_NO_LIMIT), -ERANGE);
        assert_int_equal(size, 0);
}

static void test_shared_rows_are_few_and_never_overlap(_unused_ void **state)
{
        for (unsigned seed = 1; seed <= 200; seed++) {
                struct line lines[40], *order[ELEMENTSOF(lines)];
                uint64_t most[2] = { 0 }, rows = 0;

                srandom(seed);
                for (size_t i = 0; i < ELEMENTSOF(lines); i++) {
                        uint64_t start = below(100);
                        lines[i] = (struct line){ .pool = below(2) ? "a" : "b",
                                                  .start = start,
                                                  .end = start + 1 + below(20) };
                        order[i] = &lines[i];
                }
                assert_int_equal(lines_arrange(order, ELEMENTSOF(lines), true), 0);

                for (const struct line *a = lines; a < lines + ELEMENTSOF(lines); a++) {
                        uint64_t at_once = 0;
                        for (const struct line *b = lines; b < lines + ELEMENTSOF(lines); b++) {
                                bool same_pool = streq(a->pool, b->pool),
                                     covers = b->start <= a->start && a->start < b->end;
                                at_once += same_pool && covers;
                                assert_true(a == b || a->row != b->row || (same_pool && !covers));
                        }
                        most[a->pool[0] - 'a'] = MAX(most[a->pool[0] - 'a'], at_once);
                        rows = MAX(rows, a->row);
                }
                assert_int_equal(rows, most[0] + most[1]);
        }
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(test_runs_are_ordered_and_joined),
                cmocka_unit_test(test_a_stay_gives_way_to_its_runs),
                cmocka_unit_test(test_a_wait_is_split_at_a_rename),
                cmocka_unit_test(test_spans_of_one_name_are_one_stay),
                cmocka_unit_test(test_a_span_told_late_takes_its_place),
                cmocka_unit_test(test_a_run_too_late_is_counted_as_dropped),
                cmocka_unit_test(test_a_gone_pool_is_zero_and_a_gap_is_not),
                cmocka_unit_test(test_damage_is_refused),
                cmocka_unit_test(test_the_audit_finds_each_fault),
                cmocka_unit_test(test_any_engine_order_nests_and_adds_up),
                cmocka_unit_test(test_no_file_passes_its_size_limit),
                cmocka_unit_test(test_xplane_refuses_more_time_than_it_holds),
                cmocka_unit_test(test_shared_rows_are_few_and_never_overlap),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
