#include "client/trace/facts.h"

#include "base/cleanup.h"

int fact_names(const struct trace_head *head, struct strings *names)
{
        static const char *const fixed[FACT_COLUMNS] = {
                [FACT_CPU] = "cpu",
                [FACT_PID] = "pid",
                [FACT_TID] = "tid",
                [FACT_PROCESS] = "process",
                [FACT_POOL] = "pool",
                [FACT_UNIT] = "unit",
                [FACT_DROPPED_RUNS] = "dropped-runs",
                [FACT_DROPPED_NAMES] = "dropped-names",
        };
        _cleanup_(buffer_done) struct buffer partial = { 0 };
        int r = 0;

        for (size_t name = FACT_CPU; name < FACT_COLUMNS; name++)
                r = r ?: strings_add(names, fixed[name]);
        for (size_t i = 0; i < head->n_columns && r >= 0; i++) {
                const char *tag = head->columns[i].tag;
                buffer_clear(&partial);
                buffer_printf(&partial, "%s" PARTIAL_SUFFIX, tag);
                r = partial.failed ? -ENOMEM : strings_add(names, tag) ?: strings_add(names, partial.data);
        }
        return r;
}

size_t facts_max(const struct trace_head *head)
{
        return FACT_COLUMNS + head->n_columns;
}

size_t facts_of_stay(const struct stay *stay, struct fact *facts)
{
        const struct fact all[] = {
                { FACT_PID, NULL, (uint32_t) stay->pid },  { FACT_TID, NULL, (uint32_t) stay->tid },
                { FACT_PROCESS, stay->labels.process, 0 }, { FACT_POOL, stay->labels.pool, 0 },
                { FACT_UNIT, stay->labels.unit, 0 },
        };

        memcpy(facts, all, sizeof(all));
        return ELEMENTSOF(all) - (stay->labels.unit[0] == '\0');
}

static size_t facts_of_values(const struct trace_head *head, const struct trace_value *values,
                              struct fact *facts)
{
        size_t count = 0;

        for (uint32_t i = 0; values && i < head->n_columns; i++)
                if (values[i].kind >= TRACE_COUNT)
                        facts[count++] =
                                (struct fact){ FACT_COLUMNS + 2 * i + (values[i].kind == TRACE_PARTIAL), NULL,
                                               values[i].count };
        return count;
}

size_t facts_of_slice(const struct trace_head *head, const struct slice *slice, struct fact *facts)
{
        if (!slice->values)
                return 0;
        facts[0] = (struct fact){ FACT_CPU, NULL, slice->cpu };
        return 1 + facts_of_values(head, slice->values, facts + 1);
}

size_t facts_of_summary(const struct trace_head *head, const struct summary *summary, struct fact *facts)
{
        if (!summary->totals)
                return 0;
        facts[0] = (struct fact){ FACT_DROPPED_RUNS, NULL, summary->dropped_runs };
        facts[1] = (struct fact){ FACT_DROPPED_NAMES, NULL, summary->dropped_spans };
        return 2 + facts_of_values(head, summary->totals, facts + 2);
}

void message_append(struct buffer *out, const ProtobufCMessage *message, size_t size_max)
{
        char *end = buffer_reserve(out, size_max ?: protobuf_c_message_get_packed_size(message));
        if (end)
                buffer_advance(out, protobuf_c_message_pack(message, (uint8_t *) end));
}

void drain_buffer(struct sink *sink, const struct drain *drain, struct buffer *bytes)
{
        if (bytes->failed)
                sink_out_of_memory(sink);
        if (sink->failure == 0 && bytes->length > 0)
                sink->failure = drain->write(drain->context, bytes->data, bytes->length, &sink->error);
        buffer_clear(bytes);
}
