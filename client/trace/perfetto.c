/* Perfetto's format: packets that are written as they come. It remembers nothing of threads or tracks, as
 * their ids follow from what they are, and to describe one again does no harm. */
#include <math.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "client/trace/facts.h"
#include "client/trace/perfetto.pb-c.h"

#define OWN_TRACK (UINT64_C(1) << 63) /* above every serial */

enum {
        FLUSH_SIZE = 256 * 1024,
        SEQUENCE = 1,
        STATE_CLEARED = 1,
};

enum clock {
        REALTIME = 1,
        MONOTONIC = 3,
        BOOTTIME = 6,
        SINCE_START = 64, /* our own, which makes timestamps short */
};

enum event_type {
        SLICE_BEGIN = 1,
        SLICE_END,
        INSTANT,
        COUNTER,
};

enum {
        UNIT_NS = 1,
        UNIT_COUNT,
};

enum {
        NAME_RUN = 1,
        NAME_WAIT,
};

struct perfetto {
        struct sink sink;
        struct drain drain;
        struct buffer out;
        struct fact *facts;
        Perfetto__Annotation *annotations, **annotation_list;
        bool has_status_track;
};

static void perfetto_free(struct sink *sink)
{
        struct perfetto *perfetto = (struct perfetto *) sink;

        buffer_done(&perfetto->out);
        free(perfetto->facts);
        free(perfetto->annotations);
        free(perfetto->annotation_list);
        free(perfetto);
}

static void add_packet(struct perfetto *perfetto, Perfetto__Packet *packet, size_t size_max)
{
        Perfetto__Trace trace = PERFETTO__TRACE__INIT;
        size_t before = perfetto->out.length;

        packet->has_trusted_packet_sequence_id = true;
        packet->trusted_packet_sequence_id = SEQUENCE;
        trace.packet = packet;
        message_append(&perfetto->out, &trace.base, size_max);
        perfetto->sink.size += perfetto->out.length - before;
        if (perfetto->out.length >= FLUSH_SIZE || perfetto->out.failed)
                drain_buffer(&perfetto->sink, &perfetto->drain, &perfetto->out);
}

static Perfetto__Packet packet_at(uint64_t time)
{
        Perfetto__Packet packet = PERFETTO__PACKET__INIT;

        packet.has_timestamp = true;
        packet.timestamp = time;
        return packet;
}

static void add_track(struct perfetto *perfetto, Perfetto__Track *track, uint64_t uuid, uint64_t time)
{
        Perfetto__Packet packet = packet_at(time);

        track->uuid = uuid;
        packet.track_descriptor = track;
        add_packet(perfetto, &packet, 0);
}

static uint64_t uuid_of(const char *name)
{
        return OWN_TRACK | hash_bytes(name, strlen(name));
}

static void add_named_track(struct perfetto *perfetto, const char *name, Perfetto__Counter *counter,
                            uint64_t time)
{
        Perfetto__Track track = PERFETTO__TRACK__INIT;

        track.name = (char *) name;
        track.counter = counter;
        add_track(perfetto, &track, uuid_of(name), time);
}

static Perfetto__Event event_on(uint64_t uuid, enum event_type type, const char *name)
{
        Perfetto__Event event = PERFETTO__EVENT__INIT;

        event.track_uuid = uuid;
        event.type = type;
        event.name = (char *) name;
        return event;
}

/* With the first `n_facts` of perfetto->facts. */
static void add_event(struct perfetto *perfetto, Perfetto__Event event, uint64_t time, size_t n_facts)
{
        Perfetto__Packet packet = packet_at(time);

        for (size_t i = 0; i < n_facts; i++) {
                const struct fact *fact = &perfetto->facts[i];
                Perfetto__Annotation *annotation = &perfetto->annotations[i];

                annotation->name_iid = fact->name;
                annotation->value_case = fact->text ? PERFETTO__ANNOTATION__VALUE_STRING_VALUE
                                                    : PERFETTO__ANNOTATION__VALUE_UINT_VALUE;
                if (fact->text)
                        annotation->string_value = (char *) fact->text;
                else
                        annotation->uint_value = fact->number;
        }
        event.debug_annotations = perfetto->annotation_list;
        event.n_debug_annotations = n_facts;
        packet.track_event = &event;
        add_packet(perfetto, &packet, event.name ? 0 : message_size_max(n_facts));
}

static void add_end(struct perfetto *perfetto, uint64_t uuid, uint64_t time)
{
        add_event(perfetto, event_on(uuid, SLICE_END, NULL), time, 0);
}

/* A live timeline is on the clock of other traces of this machine. History outlasts a boot. */
static void add_clocks(struct perfetto *perfetto)
{
        const struct trace_head *head = perfetto->sink.head;
        const uint64_t readings[][2] = {
                { SINCE_START, 0 },
                { REALTIME, head->realtime },
                { MONOTONIC, head->monotonic },
                { BOOTTIME, head->boottime },
        };
        bool live = head->source != TRACE_OF_HISTORY;
        Perfetto__Clock clocks[ELEMENTSOF(readings)], *list[ELEMENTSOF(readings)];

        for (size_t i = 0; i < ELEMENTSOF(readings); i++) {
                perfetto__clock__init(list[i] = &clocks[i]);
                clocks[i].clock_id = (uint32_t) readings[i][0];
                clocks[i].timestamp = readings[i][1];
        }

        Perfetto__ClockSnapshot snapshot = PERFETTO__CLOCK_SNAPSHOT__INIT;
        Perfetto__Packet packet = PERFETTO__PACKET__INIT;
        snapshot.clocks = list;
        snapshot.n_clocks = live ? ELEMENTSOF(readings) : 2;
        snapshot.has_primary_trace_clock = true;
        snapshot.primary_trace_clock = live ? BOOTTIME : REALTIME;
        packet.clock_snapshot = &snapshot;
        add_packet(perfetto, &packet, 0);
}

static void intern(struct perfetto *perfetto, bool of_event, uint64_t iid, const char *text)
{
        Perfetto__Name name = PERFETTO__NAME__INIT, *list = &name;
        Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
        Perfetto__Packet packet = packet_at(0);

        name.iid = iid;
        name.name = (char *) text;
        data.event_names = data.debug_annotation_names = &list;
        data.n_event_names = of_event;
        data.n_debug_annotation_names = !of_event;
        packet.interned_data = &data;
        add_packet(perfetto, &packet, 0);
}

static void perfetto_begin(struct sink *sink)
{
        struct perfetto *perfetto = (struct perfetto *) sink;
        _cleanup_(strings_done) struct strings names = { 0 };
        size_t count = facts_max(sink->head);

        perfetto->facts = calloc(count, sizeof(*perfetto->facts));
        perfetto->annotations = calloc(count, sizeof(*perfetto->annotations));
        perfetto->annotation_list = calloc(count, sizeof(Perfetto__Annotation *));
        if (!perfetto->facts || !perfetto->annotations || !perfetto->annotation_list ||
            fact_names(sink->head, &names) < 0) {
                sink_out_of_memory(sink);
                return;
        }
        for (size_t i = 0; i < count; i++)
                perfetto__annotation__init(perfetto->annotation_list[i] = &perfetto->annotations[i]);

        add_clocks(perfetto);

        Perfetto__Defaults defaults = PERFETTO__DEFAULTS__INIT;
        Perfetto__Packet packet = PERFETTO__PACKET__INIT;
        defaults.has_timestamp_clock_id = true;
        defaults.timestamp_clock_id = SINCE_START;
        packet.defaults = &defaults;
        packet.has_sequence_flags = true;
        packet.sequence_flags = STATE_CLEARED;
        add_packet(perfetto, &packet, 0);

        intern(perfetto, true, NAME_RUN, RUN_NAME);
        intern(perfetto, true, NAME_WAIT, WAIT_NAME);
        for (size_t i = 0; i < names.count; i++)
                intern(perfetto, false, i + 1, names.items[i]);
}

static void add_process(struct perfetto *perfetto, const struct stay *stay, const char *name, uint64_t time)
{
        Perfetto__Track track = PERFETTO__TRACK__INIT;
        Perfetto__Process process = PERFETTO__PROCESS__INIT;

        process.pid = stay->pid;
        process.process_name = (char *) name;
        track.process = &process;
        add_track(perfetto, &track, stay->process, time);
}

static void perfetto_enter(struct sink *sink, struct stay *stay)
{
        struct perfetto *perfetto = (struct perfetto *) sink;
        Perfetto__Track of_thread = PERFETTO__TRACK__INIT;
        Perfetto__Thread thread = PERFETTO__THREAD__INIT;

        add_process(perfetto, stay, NULL, stay->start);
        thread.pid = stay->pid;
        thread.tid = stay->tid;
        thread.thread_name = (char *) stay->labels.thread;
        of_thread.thread = &thread;
        add_track(perfetto, &of_thread, stay->thread, stay->start);

        add_event(perfetto, event_on(stay->thread, SLICE_BEGIN, stay->labels.thread), stay->start,
                  facts_of_stay(stay, perfetto->facts));
}

static void perfetto_slice(struct sink *sink, const struct stay *stay, const struct slice *slice)
{
        struct perfetto *perfetto = (struct perfetto *) sink;
        Perfetto__Event begin = event_on(stay->thread, SLICE_BEGIN, NULL);

        begin.has_name_iid = true;
        begin.name_iid = slice->values ? NAME_RUN : NAME_WAIT;
        add_event(perfetto, begin, slice->start, facts_of_slice(sink->head, slice, perfetto->facts));
        add_end(perfetto, stay->thread, slice->start + slice->duration);
}

/* The reader keeps a process's first name, which after a fork is its parent's. So it is told only now. */
static void perfetto_leave(struct sink *sink, const struct stay *stay, uint64_t time)
{
        if (stay->last)
                add_process((struct perfetto *) sink, stay, stay->labels.process, time);
        add_end((struct perfetto *) sink, stay->thread, time);
}

static void perfetto_point(struct sink *sink, const struct point *point)
{
        struct perfetto *perfetto = (struct perfetto *) sink;
        Perfetto__Event event = event_on(uuid_of(point->track), COUNTER, NULL);

        if (point->first) {
                Perfetto__Counter counter = PERFETTO__COUNTER__INIT;
                counter.has_unit = (point->column->flags & (TRACE_NANOSECONDS | TRACE_ADDS_UP)) != 0;
                counter.unit = point->column->flags & TRACE_NANOSECONDS ? UNIT_NS : UNIT_COUNT;
                add_named_track(perfetto, point->track, &counter, point->time);
        }
        if (point->value.kind >= TRACE_COUNT) {
                event.value_case = PERFETTO__EVENT__VALUE_COUNTER_VALUE;
                event.counter_value = (int64_t) point->value.count;
        } else {
                event.value_case = PERFETTO__EVENT__VALUE_DOUBLE_COUNTER_VALUE;
                event.double_counter_value = point->value.kind == TRACE_REAL ? point->value.real : NAN;
        }
        add_event(perfetto, event, point->time, 0);
}

static void perfetto_status(struct sink *sink, const char *words, uint64_t start, uint64_t end)
{
        struct perfetto *perfetto = (struct perfetto *) sink;

        if (!TAKE(perfetto->has_status_track, true))
                add_named_track(perfetto, STATUS_TRACK, NULL, start);
        add_event(perfetto, event_on(uuid_of(STATUS_TRACK), SLICE_BEGIN, words), start, 0);
        add_end(perfetto, uuid_of(STATUS_TRACK), end);
}

static void perfetto_end(struct sink *sink, const struct summary *summary)
{
        struct perfetto *perfetto = (struct perfetto *) sink;
        uint64_t uuid = uuid_of(SUMMARY_TRACK);

        add_named_track(perfetto, SUMMARY_TRACK, NULL, 0);
        add_event(perfetto, event_on(uuid, SLICE_BEGIN, SUMMARY_NAME), 0,
                  facts_of_summary(sink->head, summary, perfetto->facts));
        for (size_t i = 0; i < summary->warnings.count; i++)
                add_event(perfetto, event_on(uuid, INSTANT, summary->warnings.items[i]), 0, 0);
        add_end(perfetto, uuid, summary->time);
        drain_buffer(sink, &perfetto->drain, &perfetto->out);
}

struct sink *perfetto_new(struct drain drain)
{
        static const struct sink_ops ops = { perfetto_free,  perfetto_begin, perfetto_enter,  perfetto_slice,
                                             perfetto_leave, perfetto_point, perfetto_status, perfetto_end };
        struct perfetto *perfetto = malloc(sizeof(*perfetto));

        if (perfetto)
                *perfetto = (struct perfetto){ .sink.ops = &ops, .drain = drain };
        return (struct sink *) perfetto;
}
