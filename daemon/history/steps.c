#include "daemon/history/steps.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "daemon/history/merge.h"
#include "daemon/history/source.h"
#include "daemon/watch/filter.h"
#include "daemon/watch/window.h"

enum {
        WORK_IN_A_CALL = 4096,             /* entries: well under a millisecond */
        SECONDS_BY_DEFAULT_MAX = 3 * HOUR, /* more than is ever stored by the second, but for gaps */
};

struct steps {
        struct watch *watch;
        struct steps_query query;
        struct row_filter filter;
        int64_t asked_since, first_second; /* the latter of the watch's history */
        struct record_source *source;
        struct merge merge;
        int64_t loaded_until;

        bool in_step;
        int64_t position; /* where the step begins, as cut */
        struct step step;
        struct step_row *pools;
        size_t capacity;
};

void steps_free(struct steps *steps)
{
        if (!steps)
                return;
        record_source_free(steps->source);
        merge_done(&steps->merge);
        watch_free(steps->watch);
        row_filter_done(&steps->filter);
        free(steps->pools);
        free(steps);
}

DEFINE_CLEANUP(struct steps *, steps_free)

/* The newest earlier watch of the same name that has steps in the period. */
static const struct entry *find_forerunner(const struct entry *entry, struct period period)
{
        const struct entry *other = entry;

        while ((other = other->hh.prev))
                if (streq(other->info.spec.name, entry->info.spec.name) &&
                    other->coverage.end > period.since && other->coverage.first < period.until)
                        break;
        return other;
}

static int nothing_there(const struct entry *entry, const struct coverage *coverage, struct period period,
                         struct error *error)
{
        const struct entry *forerunner = find_forerunner(entry, period);

        if (coverage->end == 0)
                error_set(error, -ENODATA, "watch '%s' has no history left", entry->info.spec.name);
        else
                error_set(error, -ENODATA,
                          "watch '%s' has nothing in that range: its history is from %s until %s UTC%s",
                          entry->info.spec.name, moment_format(coverage->first).text,
                          moment_format(coverage->end).text,
                          period.since < coverage->rolled_up_until && period.until > coverage->first
                                  ? ", and that part of it in whole minutes"
                                  : "");
        if (forerunner)
                return error_remedy(error, -ENODATA,
                                    "an earlier watch of that name has: ask for it by its id, %" PRIu64,
                                    forerunner->info.id);
        return error_remedy(error, -ENODATA, "choose a range within that; a time without a zone is UTC");
}

static int too_fine(const struct entry *entry, const struct coverage *coverage, struct error *error)
{
        const struct moment_text border = moment_format(coverage->rolled_up_until);

        error_set(error, -ENODATA,
                  "watch '%s' has whole minutes from %s until %s UTC, and seconds only after that",
                  entry->info.spec.name, moment_format(coverage->first).text, border.text);
        return error_remedy(error, -ENODATA, "use a step of whole minutes, such as --step 1m; or --since %s",
                            border.text);
}

static int cut_query(struct steps *steps, const struct history *history, const struct entry *entry,
                     struct error *error)
{
        struct steps_query *query = &steps->query;
        struct period *period = &query->period;
        const struct period asked = *period;
        struct coverage coverage = entry->coverage;

        if (entry->watch && entry->watch->info.running)
                coverage_add(&coverage, open_second(history), open_second(history) + 1);

        /* Minutes from when the clock was far ahead must not hide the seconds of today. */
        if (coverage.rolled_up_until > open_second(history) + DAY)
                coverage.rolled_up_until = round_down(open_second(history) - HOUR, HOUR);

        /* Both down, so that two ranges that meet still add up. */
        if (period->since < coverage.rolled_up_until)
                period->since = round_down(period->since, MINUTE);
        if (period->until < coverage.rolled_up_until)
                period->until = round_down(period->until, MINUTE);
        steps->asked_since = period->since;
        steps->first_second = coverage.first;
        *period = (struct period){ MAX(period->since, coverage.first), MIN(period->until, coverage.end) };
        if (period->since >= period->until)
                return nothing_there(entry, &coverage, asked, error);

        bool rolled_up = period->since < coverage.rolled_up_until;
        if (query->step == STEP_FINEST)
                query->step =
                        rolled_up || period->until - period->since > SECONDS_BY_DEFAULT_MAX ? MINUTE : 1;
        return rolled_up && query->step % MINUTE != 0 ? too_fine(entry, &coverage, error) : 0;
}

static int add_notes(const struct history *history, const struct entry *entry, struct period asked,
                     bool by_name, struct strings *notes)
{
        const struct entry *forerunner = by_name ? find_forerunner(entry, asked) : NULL;
        char note[sizeof(struct error)];

        if (forerunner) {
                (void) snprintf(note, sizeof(note),
                                "this is watch %" PRIu64 "; an earlier '%s' has the id %" PRIu64,
                                entry->info.id, entry->info.spec.name, forerunner->info.id);
                if (strings_add(notes, note) < 0)
                        return -ENOMEM;
        }
        if (!history->in_trouble)
                return 0;
        (void) snprintf(note, sizeof(note), "history is not being saved: %s", history->problem.message);
        return strings_add(notes, note);
}

int steps_new(struct history *history, const char *id_or_name, const struct steps_query *query,
              struct steps **ret, struct strings *notes, struct error *error)
{
        struct entry *entry;
        int r = catalog_find(history, id_or_name, &entry, error);
        if (r < 0)
                return r;

        _cleanup_(steps_freep) struct steps *steps = calloc(1, sizeof(*steps));
        if (!steps)
                return error_memory(error);
        steps->query = *query;
        r = cut_query(steps, history, entry, error);
        if (r < 0)
                return r;
        r = watch_from_definition(entry_definition(entry), false, &steps->watch, error);
        if (r < 0)
                return error_prefix(error, r, "cannot read watch '%s'", entry->info.spec.name);

        steps->watch->info.id = entry->info.id;
        steps->source = record_source_new(history, entry);
        if (!steps->source || merge_init(&steps->merge, steps->watch->plan, query->by_pool) < 0 ||
            add_notes(history, entry, query->period, streq(id_or_name, entry->info.spec.name), notes) < 0)
                return error_memory(error);

        steps_rewind(steps, steps->query.step);
        *ret = TAKE_PTR(steps);
        return 0;
}

void steps_rewind(struct steps *steps, int64_t step)
{
        steps->query.step = step;
        steps->position = steps->query.period.since;
        steps->loaded_until = round_down(steps->position, MINUTE);
        steps->in_step = false;
        steps->merge.next = steps->merge.records.count;
        series_set_next_step(&steps->merge.set);
}

void steps_narrow(struct steps *steps, struct row_filter *filter)
{
        steps->filter = TAKE(*filter, (struct row_filter){ 0 });
}

bool steps_are_narrowed(const struct steps *steps)
{
        return row_filter_names_any(&steps->filter);
}

struct watch *steps_watch(const struct steps *steps)
{
        return steps->watch;
}

const struct steps_query *steps_query(const struct steps *steps)
{
        return &steps->query;
}

uint32_t steps_percent_done(const struct steps *steps)
{
        const struct period period = steps->query.period;
        int64_t done = MAX(steps->position, MIN(steps->merge.covered, steps->loaded_until)) - period.since;

        return (uint32_t) MIN(100, 100 * done / (period.until - period.since));
}

static struct step_row row_of(const struct steps *steps, const struct series *series)
{
        struct step_row row = { .unit = "", .process = "", .pool = "" };

        if (series->labels_size > 0) {
                row.unit = series->labels;
                row.process = row.unit + strlen(row.unit) + 1;
                row.pool = row.process + strlen(row.process) + 1;
        }
        if (!steps->merge.observed)
                return row;

        int64_t threads = steps->query.step == STEP_WHOLE ? series->opening + series->arrivals : 0;
        row.tally = series->tally;
        row.extent = (struct extent){ steps->merge.set.time, (uint64_t) MAX(threads, series->peak),
                                      series->lifetime };
        return row;
}

static int describe_step(struct steps *steps, struct error *error)
{
        const struct merge *merge = &steps->merge;
        struct step *step = &steps->step;

        step->observed = merge->observed;
        step->status = merge->observed ? merge->set.status : STATUS_GAP;
        step->total = row_of(steps, merge->set.total);
        step->n_pools = 0;
        for (const struct series *pool = merge->set.touched; pool; pool = pool->next_touched) {
                const struct step_row row = row_of(steps, pool);
                if ((!merge->observed && pool->census.present == 0) ||
                    !row_filter_passes(&steps->filter, row.unit, row.process, row.pool))
                        continue;
                if (ARRAY_RESERVE(steps->pools, steps->capacity, step->n_pools + 1) < 0)
                        return error_memory(error);
                steps->pools[step->n_pools++] = row;
        }
        step->pools = steps->pools;
        return STEPS_READY;
}

static void begin_step(struct steps *steps)
{
        int64_t length = steps->query.step, until = steps->query.period.until;
        int64_t start = length == STEP_WHOLE ? steps->position : round_down(steps->position, length);

        steps->step.start = MAX(start, steps->asked_since);
        steps->step.end = length == STEP_WHOLE ? until : MIN(start + length, until);
        steps->in_step = true;
        merge_begin_step(&steps->merge, steps->position);
}

/* Returns 1 if it has. */
static int load_more(struct steps *steps, struct error *error)
{
        _cleanup_(records_done) struct records records = { 0 };

        int r = record_source_read(steps->source, steps->loaded_until, steps->query.period.until, &records,
                                   &steps->loaded_until, error);
        return r > 0 && merge_load(&steps->merge, &records) < 0 ? error_memory(error) : r;
}

static int take_record(struct steps *steps, const struct record *record, struct error *error)
{
        const struct record_head *head = &record->head;
        bool counts = head->start >= steps->position;

        if (head->end > (counts ? steps->step.end : steps->position)) {
                error_set(error, -ENODATA, "the history around %s UTC is in whole minutes",
                          moment_format(head->start).text);
                return error_remedy(error, -ENODATA, "use a range and a step of whole minutes");
        }

        /* A range that begins while the daemon was held up lacks that work, which an earlier second has. */
        if (counts && steps->query.step == STEP_WHOLE && !steps->merge.observed && record->time == 0 &&
            head->start > steps->first_second)
                steps->merge.gap = true;
        int r = merge_take(&steps->merge, counts);
        if (r == -EBADMSG)
                return error_set(error, r, "the history of %s is damaged", moment_format(head->start).text);
        return r < 0 ? error_memory(error) : r;
}

/* Its time is in the step before: see close_steps(). */
static bool is_empty(const struct steps *steps)
{
        const struct series_set *set = &steps->merge.set;

        return steps->merge.observed && set->time == 0 && tally_is_empty(set->total->tally);
}

/* Returns whether the step is one to give out. */
static bool end_step(struct steps *steps)
{
        bool whole = steps->query.step == STEP_WHOLE;

        steps->position = steps->step.end;
        steps->in_step = false;
        if (whole && steps->merge.gap && is_empty(steps))
                steps->merge.observed = false;
        return whole || steps->merge.gap || !is_empty(steps);
}

int steps_next(struct steps *steps, const struct step **ret, struct error *error)
{
        for (int work = 0, r; work < WORK_IN_A_CALL; work += r) {
                if (steps->position >= steps->query.period.until)
                        return STEPS_END;
                if (!steps->in_step)
                        begin_step(steps);

                const struct record *record = merge_peek(&steps->merge);
                if (record && record->head.start < steps->step.end)
                        r = take_record(steps, record, error);
                else if (!record && steps->loaded_until < steps->step.end)
                        r = load_more(steps, error);
                else {
                        r = merge_end_step(&steps->merge, steps->step.end);
                        *ret = &steps->step;
                        if (end_step(steps))
                                return describe_step(steps, error);
                }
                if (r <= 0)
                        return r ?: STEPS_WAIT;
        }
        return STEPS_BUSY;
}
