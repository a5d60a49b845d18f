#include "wire/trace.h"

#include <stdlib.h>

#include "base/pack.h"

void trace_packer_done(struct trace_packer *packer)
{
        buffer_done(&packer->out);
        buffer_done(&packer->body);
}

#define PACK_NUMBERS(out, ...)                                 \
        pack_numbers((out), (const uint64_t[]){ __VA_ARGS__ }, \
                     ELEMENTSOF(((const uint64_t[]){ __VA_ARGS__ })))

static void pack_numbers(struct buffer *out, const uint64_t *numbers, size_t count)
{
        for (size_t i = 0; i < count; i++)
                pack_number(out, numbers[i]);
}

/* A real shares its bits with the count. */
static void pack_values(struct buffer *out, const struct trace_value *values, size_t count)
{
        for (size_t i = 0; i < count; i++)
                pack_number(out,
                            values[i].kind == TRACE_NA ? 0 : (wide_t) values[i].count << 2 | values[i].kind);
}

static void pack_head(struct buffer *out, const struct trace_head *head)
{
        PACK_NUMBERS(out, head->source, head->realtime, head->monotonic, head->boottime, head->n_columns);
        for (size_t i = 0; i < head->n_columns; i++) {
                pack_text(out, head->columns[i].tag);
                pack_number(out, head->columns[i].flags);
        }
}

static void pack_enter(struct buffer *out, const struct trace_enter *enter)
{
        PACK_NUMBERS(out, enter->span, enter->time, enter->thread, enter->process, (uint32_t) enter->tid,
                     (uint32_t) enter->pid);
        pack_text(out, enter->labels.thread);
        pack_text(out, enter->labels.process);
        pack_text(out, enter->labels.pool);
        pack_text(out, enter->labels.unit);
}

void trace_pack(struct trace_packer *packer, const struct trace_record *record)
{
        const struct trace_run *run = &record->run;
        const struct trace_end *end = &record->end;
        struct buffer *body = &packer->body;

        buffer_clear(body);
        switch (record->kind) {
        case TRACE_HEAD:
                packer->n_columns = record->head.n_columns;
                pack_head(body, &record->head);
                break;
        case TRACE_ENTER:
                pack_enter(body, &record->enter);
                break;
        case TRACE_LEAVE:
                PACK_NUMBERS(body, record->leave.span, record->leave.time);
                break;
        case TRACE_RELEASE:
                pack_number(body, record->leave.span);
                break;
        case TRACE_RUN:
                PACK_NUMBERS(body, run->span, run->start, run->duration, run->waited, run->cpu,
                             run->continues);
                break;
        case TRACE_SYNC:
                pack_number(body, record->sync);
                break;
        case TRACE_STEP:
                PACK_NUMBERS(body, record->step.start, record->step.duration, record->step.gap);
                pack_text(body, record->step.status);
                break;
        case TRACE_ROW:
                pack_text(body, record->row);
                break;
        case TRACE_END:
                PACK_NUMBERS(body, end->time, end->dropped_runs, end->dropped_spans, end->lost);
                pack_values(body, end->unshown, packer->n_columns);
                break;
        case TRACE_UNKNOWN:
                break;
        }
        if (record->values)
                pack_values(body, record->values, packer->n_columns);

        packer->out.failed |= body->failed;
        pack_number(&packer->out, record->kind);
        pack_bytes(&packer->out, body->data, body->length);
}

void trace_parser_done(struct trace_parser *parser)
{
        free(parser->columns);
        free(parser->values);
}

int trace_damaged(struct error *error, const char *how)
{
        error_set(error, -EPROTO, "the daemon's timeline is damaged: %s", how);
        return error_remedy(error, -EPROTO, "see that perfctl and threadperfd are of one release");
}

static uint64_t unpack_time(struct unpacker *in)
{
        return unpack_number(in, TRACE_TIME_MAX);
}

static uint64_t unpack_count(struct unpacker *in)
{
        return unpack_number(in, TRACE_COUNT_MAX);
}

static const struct trace_value *unpack_values(struct unpacker *in, struct trace_value *values, size_t count)
{
        for (size_t i = 0; i < count; i++) {
                wide_t number = unpack_wide(in);
                values[i] = (struct trace_value){ .kind = number & 3, .count = (uint64_t) (number >> 2) };
                if (number >> 2 > (values[i].kind == TRACE_REAL ? UINT64_MAX : TRACE_COUNT_MAX))
                        unpacker_fail(in);
        }
        return values;
}

static int unpack_head(struct unpacker *in, struct trace_parser *parser, struct trace_head *head)
{
        head->source = (enum trace_source) unpack_number(in, TRACE_OF_HISTORY);
        head->realtime = unpack_count(in);
        head->monotonic = unpack_time(in);
        head->boottime = unpack_time(in);
        head->n_columns = parser->n_columns = unpack_number(in, TRACE_COLUMNS_MAX);
        head->columns = parser->columns = calloc(head->n_columns + 1, sizeof(*parser->columns));
        parser->values = calloc(2 * head->n_columns + 1, sizeof(*parser->values));
        if (!parser->columns || !parser->values)
                return -ENOMEM;

        for (size_t i = 0; i < head->n_columns; i++) {
                parser->columns[i].tag = unpack_text(in);
                parser->columns[i].flags = (uint32_t) unpack_number(in, UINT32_MAX);
        }
        return 0;
}

static void unpack_enter(struct unpacker *in, struct trace_enter *enter)
{
        enter->span = unpack_count(in);
        enter->time = unpack_time(in);
        enter->thread = unpack_count(in);
        enter->process = unpack_count(in);
        enter->tid = (int32_t) unpack_number(in, INT32_MAX);
        enter->pid = (int32_t) unpack_number(in, INT32_MAX);
        enter->labels.thread = unpack_text(in);
        enter->labels.process = unpack_text(in);
        enter->labels.pool = unpack_text(in);
        enter->labels.unit = unpack_text(in);
}

static void unpack_body(struct unpacker *in, struct trace_parser *parser, struct trace_record *record)
{
        switch (record->kind) {
        case TRACE_ENTER:
                unpack_enter(in, &record->enter);
                return;
        case TRACE_LEAVE:
        case TRACE_RELEASE:
                record->leave.span = unpack_count(in);
                record->leave.time = record->kind == TRACE_LEAVE ? unpack_time(in) : 0;
                return;
        case TRACE_SYNC:
                record->sync = unpack_time(in);
                return;
        case TRACE_STEP:
                record->step.start = unpack_time(in);
                record->step.duration = unpack_time(in);
                record->step.gap = unpack_number(in, true);
                record->step.status = unpack_text(in);
                return;
        case TRACE_RUN:
                record->run.span = unpack_count(in);
                record->run.start = unpack_time(in);
                record->run.duration = unpack_time(in);
                record->run.waited = unpack_number(in, UINT64_MAX);
                record->run.cpu = (uint32_t) unpack_number(in, UINT32_MAX);
                record->run.continues = unpack_number(in, true);
                break;
        case TRACE_ROW:
                record->row = unpack_text(in);
                break;
        case TRACE_END:
                record->end.time = unpack_time(in);
                record->end.dropped_runs = unpack_count(in);
                record->end.dropped_spans = unpack_count(in);
                record->end.lost = unpack_number(in, true);
                record->end.unshown =
                        unpack_values(in, parser->values + parser->n_columns, parser->n_columns);
                break;
        case TRACE_HEAD:
        case TRACE_UNKNOWN:
                return;
        }
        record->values = unpack_values(in, parser->values, parser->n_columns);
}

int trace_parse(struct trace_parser *parser, const char *bytes, size_t size, struct trace_record *ret,
                struct error *error)
{
        struct unpacker in = unpacker_of(bytes, size);
        wide_t kind = unpack_wide(&in), length = unpack_wide(&in);

        if (length > TRACE_RECORD_MAX || (in.failed && size >= 2 * PACKED_NUMBER_MAX))
                return trace_damaged(error, "a record is too long");
        if (in.failed || length > unpacker_left(&in))
                return 0;
        if (kind == 0 || (kind == TRACE_HEAD) == (parser->columns != NULL))
                return trace_damaged(error, "a record is out of place");

        struct unpacker body = unpacker_of(in.at, (size_t) length);
        *ret = (struct trace_record){ .kind = (enum trace_kind) MIN(kind, TRACE_UNKNOWN) };
        if (kind == TRACE_HEAD && unpack_head(&body, parser, &ret->head) < 0)
                return error_memory(error);
        unpack_body(&body, parser, ret);
        if (body.failed)
                return trace_damaged(error, "a record is cut short or out of range");
        return (int) (size - unpacker_left(&in) + length);
}
