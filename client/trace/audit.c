#include "client/trace/audit.h"

#include <inttypes.h>
#include <uthash.h>

#include "base/cleanup.h"

struct track {
        uint64_t thread;
        uint64_t reached;
        bool open;
        UT_hash_handle hh;
};

struct sums {
        wide_t of_runs, of_points;
        bool runs_partial, points_partial;
};

struct audit {
        struct sink sink;
        struct audit_report report;
        struct track *tracks;
        struct sums *sums; /* by column */
        struct error nesting_fault, totals_fault;
};

static void audit_free(struct sink *sink)
{
        struct audit *audit = (struct audit *) sink;
        struct track *track = audit->tracks;

        HASH_CLEAR(hh, audit->tracks);
        while (track)
                free(TAKE(track, track->hh.next));
        free(audit->sums);
        free(audit);
}

static void audit_begin(struct sink *sink)
{
        struct audit *audit = (struct audit *) sink;

        audit->report.has_runs = sink->head->source == TRACE_OF_RUNS;
        audit->sums = calloc(sink->head->n_columns + 1, sizeof(*audit->sums));
        if (!audit->sums)
                sink_out_of_memory(sink);
}

/* The thread's next event is at `time`, with a stay open or not. */
static void reach(struct audit *audit, const struct stay *stay, uint64_t time, bool open)
{
        struct track *track = stay->data;

        if (!track)
                return;
        if ((time < track->reached || track->open != open) && audit->report.misnested++ == 0)
                error_set(&audit->nesting_fault, -EBADMSG,
                          "the slices of thread %d overlap at %" PRIu64 " ns", stay->tid, time);
        track->reached = time;
}

static void audit_enter(struct sink *sink, struct stay *stay)
{
        struct audit *audit = (struct audit *) sink;
        struct track *track;

        HASH_FIND(hh, audit->tracks, &stay->thread, sizeof(stay->thread), track);
        if (!track && (track = calloc(1, sizeof(*track)))) {
                track->thread = stay->thread;
                HASH_ADD(hh, audit->tracks, thread, sizeof(track->thread), track);
                if (!track->hh.tbl)
                        free(TAKE_PTR(track));
                audit->report.threads++;
        }
        stay->data = track;
        if (!track) {
                sink_out_of_memory(sink);
                return;
        }
        audit->report.stays++;
        reach(audit, stay, stay->start, false);
        track->open = true;
}

static void audit_slice(struct sink *sink, const struct stay *stay, const struct slice *slice)
{
        struct audit *audit = (struct audit *) sink;

        reach(audit, stay, slice->start, true);
        reach(audit, stay, slice->start + slice->duration, true);
        if (!slice->values) {
                audit->report.waits++;
                return;
        }

        audit->report.runs++;
        audit->report.run_time += slice->duration;
        for (size_t i = 0; i < sink->head->n_columns; i++) {
                audit->sums[i].of_runs += slice->values[i].count;
                audit->sums[i].runs_partial |= slice->values[i].kind != TRACE_COUNT;
        }
}

static void audit_leave(struct sink *sink, const struct stay *stay, uint64_t time)
{
        struct track *track = stay->data;

        reach((struct audit *) sink, stay, time, true);
        if (track)
                track->open = false;
}

static void audit_point(struct sink *sink, const struct point *point)
{
        struct audit *audit = (struct audit *) sink;
        struct sums *sums = &audit->sums[point->column - sink->head->columns];

        audit->report.counter_tracks += point->first;
        sums->of_points += point->value.count;
        sums->points_partial |= point->value.kind != TRACE_COUNT;
}

static void audit_status(_unused_ struct sink *sink, _unused_ const char *words, _unused_ uint64_t start,
                         _unused_ uint64_t end)
{
}

static void compare(struct audit *audit, const char *what, const char *tag, wide_t sum, uint64_t total)
{
        audit->report.totals_compared++;
        if (sum != total && audit->report.totals_wrong++ == 0)
                error_set(&audit->totals_fault, -EBADMSG, "%s add up to %" PRIu64 " of %s, not %" PRIu64,
                          what, (uint64_t) sum, tag, total);
}

static void audit_end(struct sink *sink, const struct summary *summary)
{
        struct audit *audit = (struct audit *) sink;

        audit->report.ended = true;
        audit->report.dropped_runs = summary->dropped_runs;
        for (const struct track *track = audit->tracks; track; track = track->hh.next)
                if (track->open && audit->report.misnested++ == 0)
                        error_set(&audit->nesting_fault, -EBADMSG, "a thread's outer slice never ends");

        for (size_t i = 0; summary->totals && i < sink->head->n_columns; i++) {
                const struct trace_column *column = &sink->head->columns[i];
                const struct sums *sums = &audit->sums[i];
                uint64_t total = summary->totals[i].count;
                wide_t unshown = summary->unshown[i].count;

                if (summary->totals[i].kind != TRACE_COUNT)
                        continue;
                if (!sums->points_partial)
                        compare(audit, "the counter tracks", column->tag, sums->of_points, total);
                if ((column->flags & TRACE_IN_RUNS) && !sums->runs_partial)
                        compare(audit, "the runs", column->tag, sums->of_runs + unshown, total);
                if (column->flags & TRACE_RUN_TIME)
                        compare(audit, "the runs' lengths", column->tag, audit->report.run_time + unshown,
                                total);
        }
}

struct sink *audit_new(void)
{
        static const struct sink_ops ops = { audit_free,  audit_begin, audit_enter,  audit_slice,
                                             audit_leave, audit_point, audit_status, audit_end };
        struct audit *audit = calloc(1, sizeof(*audit));

        if (audit)
                audit->sink.ops = &ops;
        return (struct sink *) audit;
}

const struct audit_report *audit_report(const struct sink *sink)
{
        return &((const struct audit *) sink)->report;
}

int audit_check_tracks(const struct sink *sink, struct error *error)
{
        const struct audit_report *report = audit_report(sink);

        if (!report->ended)
                return error_set(error, -EBADMSG, "the timeline has no end");
        if (report->counter_tracks == 0)
                return error_set(error, -EBADMSG, "the timeline has no counter track");
        if (report->has_runs && report->runs == 0)
                return error_set(error, -EBADMSG, "the timeline has no thread that ran");
        return 0;
}

int audit_check_nesting(const struct sink *sink, struct error *error)
{
        if (audit_report(sink)->misnested == 0)
                return 0;
        *error = ((const struct audit *) sink)->nesting_fault;
        return -EBADMSG;
}

int audit_check_totals(const struct sink *sink, struct error *error)
{
        if (audit_report(sink)->totals_compared == 0)
                return error_set(error, -EBADMSG, "the timeline has no exact total to add up to");
        if (audit_report(sink)->totals_wrong == 0)
                return 0;
        *error = ((const struct audit *) sink)->totals_fault;
        return -EBADMSG;
}
