/* XProf's format: one message, in which a thread's events stand together. So they are kept, packed, until
 * the end. */
#include "base/cleanup.h"
#include "base/pack.h"
#include "client/trace/facts.h"
#include "client/trace/lines.h"
#include "client/trace/xplane.pb-c.h"

#define PS_PER_NS 1000
#define TIME_MAX ((uint64_t) INT64_MAX / PS_PER_NS)

/* The keys of the two fields whose contents are put together here. */
enum {
        KEY_PLANE = 1 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
        KEY_LINE = 3 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
};

enum {
        LINE_SIZE = 64, /* beside its events and names */
        NAME_RUN = 1,
        NAME_WAIT,
};

enum own_line {
        LINE_COUNTERS,
        LINE_STATUS,
        LINE_SUMMARY,
        OWN_LINES,
};

/* Of an event; a counter's is also that of its stat. */
struct name {
        UT_hash_handle hh;
        int64_t id, stat_id;
        char text[];
};

struct xplane {
        struct sink sink;
        struct drain drain;
        const char *host;
        bool share_rows;

        struct line *lines;
        struct line own[OWN_LINES];
        struct name *names;
        int64_t n_stat_names;
        struct buffer plane; /* its fields but for the lines */
        struct buffer scratch;
        struct fact *facts;
        Xplane__Stat *stats, **stat_list;
};

static void xplane_free(struct sink *sink)
{
        struct xplane *xplane = (struct xplane *) sink;
        struct line *line = xplane->lines;
        struct name *name = xplane->names;

        HASH_CLEAR(hh, xplane->lines);
        while (line) {
                buffer_done(&line->events);
                free(line->name);
                free(line->pool);
                free(TAKE(line, line->hh.next));
        }
        HASH_CLEAR(hh, xplane->names);
        while (name)
                free(TAKE(name, name->hh.next));
        for (size_t i = 0; i < OWN_LINES; i++)
                buffer_done(&xplane->own[i].events);
        buffer_done(&xplane->plane);
        buffer_done(&xplane->scratch);
        free(xplane->facts);
        free(xplane->stats);
        free(xplane->stat_list);
        free(xplane);
}

static void keep(struct xplane *xplane, struct buffer *out, const ProtobufCMessage *message, size_t size_max)
{
        size_t before = out->length;

        message_append(out, message, size_max);
        xplane->sink.size += out->length - before;
        if (out->failed)
                sink_out_of_memory(&xplane->sink);
}

static void add_metadata(struct xplane *xplane, struct buffer *out, bool of_event, int64_t id,
                         const char *text)
{
        Xplane__Metadata metadata = XPLANE__METADATA__INIT;
        Xplane__Entry entry = XPLANE__ENTRY__INIT;
        Xplane__Plane plane = XPLANE__PLANE__INIT;

        entry.key = metadata.id = id;
        metadata.name = (char *) text;
        entry.value = &metadata;
        *(of_event ? &plane.event_metadata : &plane.stat_metadata) = &entry;
        keep(xplane, out, &plane.base, 0);
}

static struct name *need_name(struct xplane *xplane, const char *text)
{
        size_t length = strlen(text);
        struct name *name;

        HASH_FIND(hh, xplane->names, text, length, name);
        if (name)
                return name;

        name = calloc(1, sizeof(*name) + length + 1);
        if (name) {
                memcpy(name->text, text, length);
                HASH_ADD_KEYPTR(hh, xplane->names, name->text, length, name);
        }
        if (!name || !name->hh.tbl) {
                free(name);
                sink_out_of_memory(&xplane->sink);
                return NULL;
        }
        name->id = HASH_COUNT(xplane->names);
        add_metadata(xplane, &xplane->plane, true, name->id, text);
        return name;
}

static int64_t name_id(struct xplane *xplane, const char *text)
{
        const struct name *name = need_name(xplane, text);
        return name ? name->id : 0;
}

/* Makes stats of the first `count` of xplane->facts. */
static size_t set_stats(struct xplane *xplane, size_t count)
{
        for (size_t i = 0; i < count; i++) {
                const struct fact *fact = &xplane->facts[i];
                Xplane__Stat *stat = &xplane->stats[i];

                stat->metadata_id = fact->name;
                stat->value_case =
                        fact->text ? XPLANE__STAT__VALUE_STR_VALUE : XPLANE__STAT__VALUE_UINT64_VALUE;
                if (fact->text)
                        stat->str_value = (char *) fact->text;
                else
                        stat->uint64_value = fact->number;
        }
        return count;
}

static void add_event(struct xplane *xplane, struct line *line, struct buffer *out, int64_t name,
                      uint64_t start, uint64_t end, size_t n_stats)
{
        Xplane__Event event = XPLANE__EVENT__INIT;
        Xplane__Line piece = XPLANE__LINE__INIT;
        struct sink *sink = &xplane->sink;

        if (end > TIME_MAX && sink->failure == 0) {
                error_set(&sink->error, -ERANGE, "an XPlane's limit is 106 days");
                sink->failure =
                        error_remedy(&sink->error, -ERANGE, "narrow it with --since, or use -f perfetto");
        }
        if (sink->failure < 0)
                return;

        start = MAX(start, line->start);
        line->end = MAX(line->end, MAX(start, end));
        event.metadata_id = name;
        event.offset_ps = (int64_t) ((start - line->start) * PS_PER_NS);
        event.duration_ps = (int64_t) ((MAX(start, end) - start) * PS_PER_NS);
        event.stats = xplane->stat_list;
        event.n_stats = n_stats;
        piece.event = &event;
        keep(xplane, out, &piece.base, out == &line->events ? message_size_max(n_stats) : 0);
}

static void add_own_event(struct xplane *xplane, enum own_line which, int64_t name, uint64_t start,
                          uint64_t end, size_t n_stats)
{
        add_event(xplane, &xplane->own[which], &xplane->own[which].events, name, start, end, n_stats);
}

static void xplane_begin(struct sink *sink)
{
        struct xplane *xplane = (struct xplane *) sink;
        _cleanup_(strings_done) struct strings names = { 0 };
        size_t count = facts_max(sink->head);

        xplane->facts = calloc(count, sizeof(*xplane->facts));
        xplane->stats = calloc(count, sizeof(*xplane->stats));
        xplane->stat_list = calloc(count, sizeof(Xplane__Stat *));
        if (!xplane->facts || !xplane->stats || !xplane->stat_list || fact_names(sink->head, &names) < 0) {
                sink_out_of_memory(sink);
                return;
        }
        for (size_t i = 0; i < count; i++)
                xplane__stat__init(xplane->stat_list[i] = &xplane->stats[i]);

        Xplane__Plane plane = XPLANE__PLANE__INIT;
        plane.name = "/host:CPU";
        keep(xplane, &xplane->plane, &plane.base, 0);
        for (size_t i = 0; i < names.count; i++)
                add_metadata(xplane, &xplane->plane, false, ++xplane->n_stat_names, names.items[i]);
        need_name(xplane, RUN_NAME);
        need_name(xplane, WAIT_NAME);
}

static struct line *need_line(struct xplane *xplane, const struct stay *stay)
{
        struct line *line;

        HASH_FIND(hh, xplane->lines, &stay->thread, sizeof(stay->thread), line);
        if (line)
                return line;
        line = malloc(sizeof(*line));
        if (!line)
                return NULL;

        *line = (struct line){ stay->thread, stay->pid, stay->tid, .start = stay->start, .end = stay->start };
        HASH_ADD(hh, xplane->lines, thread, sizeof(line->thread), line);
        if (!line->hh.tbl)
                free(TAKE_PTR(line));
        return line;
}

static size_t line_size(const struct line *line)
{
        return line->name ? LINE_SIZE + strlen(line->name) + strlen(line->pool) : 0;
}

static void xplane_enter(struct sink *sink, struct stay *stay)
{
        const struct trace_labels *labels = &stay->labels;
        struct line *line = stay->data = need_line((struct xplane *) sink, stay);
        _cleanup_(buffer_done) struct buffer pool = { 0 };
        _cleanup_free_ char *name = strdup(labels->thread);

        buffer_printf(&pool, "%s%s%s / %s", labels->unit, labels->unit[0] ? " / " : "", labels->process,
                      labels->pool);
        _cleanup_free_ char *pool_name = pool.failed ? NULL : strdup(pool.data);
        if (!line || !name || !pool_name) {
                sink_out_of_memory(sink);
                return;
        }

        sink->size -= line_size(line);
        name = TAKE(line->name, name);
        pool_name = TAKE(line->pool, pool_name);
        sink->size += line_size(line);
        line->stay_at = line->events.length;
}

static void xplane_slice(struct sink *sink, const struct stay *stay, const struct slice *slice)
{
        struct xplane *xplane = (struct xplane *) sink;
        struct line *line = stay->data;

        if (line)
                add_event(xplane, line, &line->events, slice->values ? NAME_RUN : NAME_WAIT, slice->start,
                          slice->start + slice->duration,
                          set_stats(xplane, facts_of_slice(sink->head, slice, xplane->facts)));
}

/* The outer event goes in before those that it holds. */
static void xplane_leave(struct sink *sink, const struct stay *stay, uint64_t time)
{
        struct xplane *xplane = (struct xplane *) sink;
        struct buffer *outer = &xplane->scratch;
        struct line *line = stay->data;

        if (!line)
                return;
        buffer_clear(outer);
        add_event(xplane, line, outer, name_id(xplane, stay->labels.thread), stay->start, time,
                  set_stats(xplane, facts_of_stay(stay, xplane->facts)));
        if (sink->failure < 0 || !buffer_reserve(&line->events, outer->length)) {
                sink_out_of_memory(sink);
                return;
        }

        char *at = line->events.data + line->stay_at;
        memmove(at + outer->length, at, line->events.length - line->stay_at);
        memcpy(at, outer->data, outer->length);
        buffer_advance(&line->events, outer->length);
}

static void xplane_point(struct sink *sink, const struct point *point)
{
        struct xplane *xplane = (struct xplane *) sink;
        struct name *name = point->value.kind == TRACE_NA ? NULL : need_name(xplane, point->track);

        if (!name)
                return;
        if (name->stat_id == 0)
                add_metadata(xplane, &xplane->plane, false, name->stat_id = ++xplane->n_stat_names,
                             name->text);

        /* A real shares its bits with the count, here as there. */
        xplane->stats[0].metadata_id = name->stat_id;
        xplane->stats[0].uint64_value = point->value.count;
        xplane->stats[0].value_case = point->value.kind == TRACE_REAL ? XPLANE__STAT__VALUE_DOUBLE_VALUE
                                                                      : XPLANE__STAT__VALUE_UINT64_VALUE;
        add_own_event(xplane, LINE_COUNTERS, name->id, point->time, point->time, 1);
}

static void xplane_status(struct sink *sink, const char *words, uint64_t start, uint64_t end)
{
        struct xplane *xplane = (struct xplane *) sink;
        add_own_event(xplane, LINE_STATUS, name_id(xplane, words), start, end, 0);
}

/* What goes before the line's events. */
static void pack_line_start(const struct xplane *xplane, const struct line *line, int64_t id,
                            struct buffer *out)
{
        _cleanup_(buffer_done) struct buffer title = { 0 };
        Xplane__Line fields = XPLANE__LINE__INIT;

        if (!line->pool)
                buffer_puts(&title, line->name);
        else if (xplane->share_rows)
                buffer_puts(&title, line->pool);
        else
                buffer_printf(&title, "%s (%d/%d)", line->name, line->pid, line->tid);

        fields.has_id = fields.has_display_id = fields.has_timestamp_ns = fields.has_duration_ps = true;
        fields.id = id;
        fields.display_id = (int64_t) line->row;
        fields.name = line->name;
        fields.display_name = title.data;
        fields.timestamp_ns = (int64_t) line->start;
        fields.duration_ps = (int64_t) ((line->end - line->start) * PS_PER_NS);

        out->failed |= title.failed;
        pack_number(out, KEY_LINE);
        pack_number(out, protobuf_c_message_get_packed_size(&fields.base) + line->events.length);
        message_append(out, &fields.base, 0);
}

/* Returns the size of the lines. Only with `write` do they go out. */
static uint64_t pass_lines(struct xplane *xplane, struct line *const *lines, size_t count, bool write)
{
        struct buffer *out = &xplane->scratch;
        uint64_t size = 0;

        buffer_clear(out);
        for (size_t i = 0; i < count; i++) {
                size_t before = out->length;
                pack_line_start(xplane, lines[i], (int64_t) i + 1, out);
                size += out->length - before + lines[i]->events.length;
                if (write) {
                        drain_buffer(&xplane->sink, &xplane->drain, out);
                        drain_buffer(&xplane->sink, &xplane->drain, &lines[i]->events);
                }
        }
        return size;
}

static void add_environment(struct xplane *xplane, const struct summary *summary, struct buffer *out)
{
        _cleanup_(buffer_done) struct buffer fields = { 0 };
        uint64_t start = xplane->sink.head->realtime;
        Xplane__Plane plane = XPLANE__PLANE__INIT;
        Xplane__Space space = XPLANE__SPACE__INIT;
        char *host = (char *) xplane->host;

        xplane->facts[0] = (struct fact){ 1, NULL, start };
        xplane->facts[1] = (struct fact){ 2, NULL, start + summary->time };
        plane.has_id = true;
        plane.id = 1;
        plane.name = "Task Environment";
        plane.stats = xplane->stat_list;
        plane.n_stats = set_stats(xplane, 2);
        keep(xplane, &fields, &plane.base, 0);
        add_metadata(xplane, &fields, false, 1, "profile_start_time");
        add_metadata(xplane, &fields, false, 2, "profile_stop_time");
        pack_number(out, KEY_PLANE);
        pack_bytes(out, fields.data, fields.length);

        space.warnings = summary->warnings.items;
        space.n_warnings = summary->warnings.count;
        space.hostnames = &host;
        space.n_hostnames = 1;
        message_append(out, &space.base, 0);
}

static void xplane_end(struct sink *sink, const struct summary *summary)
{
        static const char *const own_names[OWN_LINES] = { "_counters_", STATUS_TRACK, SUMMARY_TRACK };
        struct xplane *xplane = (struct xplane *) sink;
        size_t n_threads = HASH_COUNT(xplane->lines), count = 0;
        _cleanup_free_ struct line **lines = calloc(n_threads + OWN_LINES, sizeof(struct line *));

        add_own_event(xplane, LINE_SUMMARY, name_id(xplane, SUMMARY_NAME), 0, summary->time,
                      set_stats(xplane, facts_of_summary(sink->head, summary, xplane->facts)));
        for (size_t i = 0; i < summary->warnings.count; i++)
                add_own_event(xplane, LINE_SUMMARY, name_id(xplane, summary->warnings.items[i]), 0, 0, 0);

        for (struct line *line = xplane->lines; lines && line; line = line->hh.next)
                lines[count++] = line;
        if (sink->failure < 0 || !lines || lines_arrange(lines, count, xplane->share_rows) < 0) {
                sink_out_of_memory(sink);
                return;
        }
        for (size_t i = 0; i < OWN_LINES; i++) {
                xplane->own[i].name = (char *) own_names[i];
                xplane->own[i].row = n_threads + i + 1;
                if (xplane->own[i].events.length > 0)
                        lines[count++] = &xplane->own[i];
        }

        struct buffer *out = &xplane->scratch;
        uint64_t size = xplane->plane.length + pass_lines(xplane, lines, count, false);
        buffer_clear(out);
        pack_number(out, KEY_PLANE);
        pack_number(out, size);
        drain_buffer(sink, &xplane->drain, out);
        drain_buffer(sink, &xplane->drain, &xplane->plane);
        pass_lines(xplane, lines, count, true);
        add_environment(xplane, summary, out);
        drain_buffer(sink, &xplane->drain, out);
}

struct sink *xplane_new(struct drain drain, const char *host, bool share_rows)
{
        static const struct sink_ops ops = { xplane_free,  xplane_begin, xplane_enter,  xplane_slice,
                                             xplane_leave, xplane_point, xplane_status, xplane_end };
        struct xplane *xplane = malloc(sizeof(*xplane));

        if (xplane)
                *xplane = (struct xplane){
                        .sink.ops = &ops, .drain = drain, .host = host, .share_rows = share_rows
                };
        return (struct sink *) xplane;
}
