#include "daemon/engine/bpf/records.h"

_Static_assert((int) SPANS_ON_CPU == LATENCY_ON_CPU && (int) SPANS_RUNQUEUE == LATENCY_RUNQUEUE &&
                       (int) SPANS_OFF_CPU == LATENCY_OFF_CPU,
               "a cell's kind is passed on as it is");

/* A record, or the part of one that lies between two changes of identity. */
struct piece {
        const struct record *record;
        const struct layout *layout;
        uint64_t start, clock;
        const struct counted *counters;
        bool first, last;
};

static uint64_t builtin_value(const struct piece *piece, enum builtin builtin)
{
        const struct record *record = piece->record;

        switch (builtin) {
        case BUILTIN_CONTEXT_SWITCHES:
                return piece->last ? record->switches : 0;
        case BUILTIN_VOLUNTARY_SWITCHES:
                return piece->last ? record->voluntary : 0;
        case BUILTIN_INVOLUNTARY_SWITCHES:
                return piece->last ? record->switches - record->voluntary : 0;
        case BUILTIN_CPU_MIGRATIONS:
                return piece->first ? record->migrations : 0;
        case BUILTIN_RUNQUEUE_WAIT:
                return piece->first ? record->waited : 0;
        default:
                return piece->clock;
        }
}

static void add_latencies(const struct piece *piece, struct sample *sample, struct latency_cell *cells)
{
        const struct latencies *latencies =
                (const void *) &piece->record->counters[piece->layout->n_counters];

        for (size_t kind = 0; kind < SPAN_KINDS; kind++)
                sample->longest[kind] = latencies->longest[kind];
        for (size_t i = 0; i < LATENCY_CELLS; i++) {
                uint32_t key = latencies->cells[i].key;
                if (key > 0)
                        cells[sample->n_latencies++] =
                                (struct latency_cell){ (key - 1) % SPAN_KINDS, (key - 1) / SPAN_KINDS,
                                                       latencies->cells[i].count };
        }
        sample->latencies = cells;
}

/* Outside a cut slice, nothing else makes a counter that is never multiplexed miss any time. */
static bool was_unreadable(const struct piece *piece, const struct feed *feed)
{
        uint8_t kind = piece->layout->kinds[feed->counter];
        return !(piece->record->flags & RECORD_CUT) && (kind == COUNTER_PLAIN || kind == COUNTER_FAULTS);
}

static void deliver(const struct piece *piece, const struct feeds *feeds, struct tracker *tracker,
                    struct span *span)
{
        if (!span->members)
                return;

        const struct record *record = piece->record;
        struct reading readings[SLOTS_MAX];
        bool frozen = record->flags & RECORD_FROZEN;
        for (const struct feed *feed = feeds->items; feed < feeds->items + feeds->count; feed++) {
                struct counted counted = { .missed = piece->clock };
                if (feed->builtin != BUILTIN_NONE)
                        counted = (struct counted){ .value = builtin_value(piece, feed->builtin) };
                else if (feed->counter < piece->layout->n_counters)
                        counted = piece->counters[feed->counter];

                uint64_t running = piece->clock - MIN(counted.missed, piece->clock);
                readings[feed->slot] = (struct reading){ counted.value, piece->clock, running };
                frozen |= running < piece->clock && feeds->incomplete[feed->counter];
                /* That may last for good, so earlier work is no guide to it. With next to no time to scale
                 * over, a row keeps its count, and one that has none is NA. */
                if (running < piece->clock && was_unreadable(piece, feed)) {
                        readings[feed->slot].enabled = running + TIME_UNSEEN;
                        frozen = true;
                }
        }

        struct latency_cell cells[LATENCY_CELLS];
        struct sample sample = {
                .readings = readings,
                .cpu = piece->layout->per_cpu || piece->layout->runs ? record->cpu : -1,
                .start = piece->start,
                .duration = piece->clock,
                .waited = piece->first ? record->waited : 0,
                .frozen = frozen,
                .merged = record->slices - 1,
                .continues = !piece->last || (record->flags & RECORD_CONTINUES),
        };
        if (piece->layout->latencies && piece->last)
                add_latencies(piece, &sample, cells);
        tracker_count(tracker, span, &sample);
}

static uint64_t share_of(uint64_t value, uint64_t part, uint64_t whole)
{
        return whole > 0 ? (uint64_t) ((wide_t) value * part / whole) : 0;
}

/* What one counter did in the last `clock` of `rest`. `faults` is the task's own count over that time. */
static struct counted counted_after(const struct piece *rest, size_t index, uint64_t clock,
                                    const struct cut *cut, const uint32_t *faults)
{
        const struct counted *whole = &rest->counters[index];

        /* A cut is read a moment after its mark, and that moment must not pass for time counted. */
        if (whole->value == 0 && whole->missed >= rest->clock)
                return (struct counted){ .missed = clock };
        if (cut && index < cut->n_counters)
                return (struct counted){ whole->value - MIN(cut->counters[index].value, whole->value),
                                         whole->missed - MIN(cut->counters[index].missed, whole->missed) };

        /* The change came from another CPU, which could not read this one's counters. */
        uint64_t missed = share_of(whole->missed, clock, rest->clock);
        if (faults)
                return (struct counted){ MIN(*faults, whole->value), missed };
        if (whole->value > 0 && (rest->record->flags & RECORD_UNWATCHED))
                return (struct counted){ .missed = clock };
        return (struct counted){ share_of(whole->value, clock, rest->clock), missed };
}

/* Where the counters hold another thread's work too, or were frozen, the task's own count gives its faults.
 */
static void mend(const struct record *record, const struct feeds *feeds, struct counted *counters,
                 size_t count)
{
        uint32_t faults = record->faults - record->faults_before;

        for (size_t i = 0; i < count; i++)
                if (feeds->counts_faults[i] && !(record->flags & RECORD_NO_FAULTS_BEFORE))
                        counters[i] = (struct counted){
                                counters[i].missed > 0 ? faults : MIN(counters[i].value, faults), 0
                        };
                else if (counters[i].value > 0 && (record->flags & RECORD_UNSEEN))
                        counters[i] = (struct counted){ .missed = record->clock };
}

/* Gives each identity that the thread had during one slice its own part, last first. */
static void deliver_cut(struct piece rest, const struct feeds *feeds, struct tracker *tracker,
                        const struct timeline *timeline, size_t index)
{
        const struct record *record = rest.record;
        struct counted remaining[COUNTERS_MAX], after[COUNTERS_MAX];
        size_t n_counters = rest.layout->n_counters;
        size_t first = record->flags & RECORD_UNWATCHED ? timeline_locate(timeline, &record->entered) : 0;
        uint32_t faults_at_end = record->faults;
        struct span *span = timeline->segments[index].span;

        memcpy(remaining, record->counters, n_counters * sizeof(*remaining));
        if (record->flags & (RECORD_UNSEEN | RECORD_FROZEN))
                mend(record, feeds, remaining, n_counters);
        rest.counters = remaining;
        for (const struct segment *segment = &timeline->segments[index];
             segment->began > rest.start && (segment->execing || segment > &timeline->segments[first]);
             segment--) {
                const struct cut *cut =
                        segment->cut && segment->cut->start == record->start ? segment->cut : NULL;
                uint64_t clock_before = MIN(segment->began - rest.start, rest.clock);
                uint32_t faults = segment->faults_known ? faults_at_end - segment->faults : 0;

                struct piece piece = rest;
                piece.start += clock_before;
                piece.clock -= clock_before;
                piece.counters = after;
                piece.first = false;
                for (size_t i = 0; i < n_counters; i++) {
                        after[i] = counted_after(&rest, i, piece.clock, cut,
                                                 segment->faults_known && feeds->counts_faults[i] ? &faults
                                                                                                  : NULL);
                        remaining[i].value -= after[i].value;
                        remaining[i].missed -= MIN(after[i].missed, remaining[i].missed);
                }
                deliver(&piece, feeds, tracker, span);

                faults_at_end -= faults;
                rest.clock = clock_before;
                rest.last = false;
                span = segment->execing ?: segment[-1].span;
                if (segment->execing)
                        break;
        }
        if (!(record->flags & RECORD_UNWATCHED))
                deliver(&rest, feeds, tracker, span);
}

bool record_deliver(const struct record *record, const struct layout *layout, const struct feeds *feeds,
                    struct timeline *timeline, struct tracker *tracker)
{
        timeline->seen |= record->switches > 0;

        const struct piece whole = { record,           layout, record->start, record->clock,
                                     record->counters, true,   true };
        size_t index = timeline_locate(timeline, &record->stamp);
        if (record->flags & RECORD_CUT)
                deliver_cut(whole, feeds, tracker, timeline, index);
        else
                deliver(&whole, feeds, tracker, timeline->segments[index].span);

        return timeline->thread && index == timeline->n_segments - 1 && !timeline->thread->span->members;
}
