/* Traces a thread that sleeps a known number of times, and audits the result. */
#include <inttypes.h>

#include "client/trace/audit.h"
#include "client/trace/timeline.h"
#include "client/validate/trials.h"

enum {
        SLEEPS = 100
};

static int check_tracks(const struct sink *audit, struct error *error)
{
        const struct audit_report *report = audit_report(audit);

        int r = audit_check_tracks(audit, error);
        /* A sleep that is over before the thread has left its CPU ends no run. */
        if (r < 0 || !report->has_runs || (report->threads == 1 && report->runs >= SLEEPS / 2))
                return r;
        return error_set(error, -EBADMSG,
                         "one thread slept %d times, and the timeline has %" PRIu64 " runs of %" PRIu64
                         " threads",
                         SLEEPS, report->runs, report->threads);
}

static int check_nesting(const struct sink *audit, struct error *error)
{
        if (!audit_report(audit)->has_runs)
                return error_set(error, -ENODATA,
                                 "this engine sees no single runs, so its timelines have no slices");
        return audit_check_nesting(audit, error);
}

static const struct subject {
        const char *name, *claim;
        int (*check)(const struct sink *audit, struct error *error);
} subjects[TIMELINE_CHECKS] = {
        { "timeline-tracks", "the expected tracks exist", check_tracks },
        { "timeline-nesting", "slices nest", check_nesting },
        { "timeline-totals", "slices and counter tracks add up to the totals", audit_check_totals },
};

/* Without an audit, the round's messages say why. `damage` is what kept the timeline from being read. */
static int add_finding(struct findings *findings, const struct subject *subject, const struct round *round,
                       const struct sink *audit, const struct error *damage)
{
        struct finding *finding = findings_add(findings, subject->claim);
        if (!finding || !(finding->name = strdup(subject->name)))
                return -ENOMEM;
        if (!audit)
                return finding_add_notes(finding, round);

        struct error reason;
        int r = damage ? -EBADMSG : subject->check(audit, &reason);
        if (r != -ENODATA)
                finding->verdict = r < 0 ? VERDICT_FAILED : VERDICT_PASSED;
        return r < 0 ? finding_add_reason(finding, "%s", (damage ?: &reason)->message) : 0;
}

DEFINE_CLEANUP(struct sink *, sink_free)
DEFINE_CLEANUP(struct timeline *, timeline_free)

int timeline_try(struct meter *meter, struct findings *findings, struct error *error)
{
        _cleanup_(sink_freep) struct sink *audit = audit_new();
        _cleanup_(timeline_freep) struct timeline *timeline =
                audit ? timeline_new(audit, TIMELINE_NO_LIMIT) : NULL;
        _cleanup_(round_done) struct round round = { .verb = VERB_TRACE,
                                                     .events = "task-clock,context-switches,page-faults:u",
                                                     .workload = workload_find("sleeps", error),
                                                     .amount = SLEEPS };

        int r = timeline ? meter->measure(meter, &round, error) : error_memory(error);
        if (r < 0)
                return r;

        struct error damage;
        bool traced = round.status == EXIT_SUCCESS;
        bool damaged = traced && timeline_feed(timeline, round.output.data, round.output.length, &damage) < 0;
        for (size_t i = 0; i < ELEMENTSOF(subjects); i++)
                if (add_finding(findings, &subjects[i], &round, traced ? audit : NULL,
                                damaged ? &damage : NULL) < 0)
                        return error_memory(error);
        return 0;
}
