#include "metric/judge.h"

#include <inttypes.h>
#include <uthash.h>

#include "sheet/value.h"

struct record {
        UT_hash_handle hh;
        uint64_t n_steps;
        char *key;                  /* the label, a NUL and the serial; it follows the states */
        struct fold_state states[]; /* of every check's folds */
};

struct judge {
        uint64_t skip, samples, pass;
        struct check *checks;
        size_t n_checks, n_folds;

        struct strings names;
        struct measure *measures; /* by name, as are the next two */
        double *values;
        char **reasons; /* why it was first missing */

        struct step_mark step;
        bool saw_thread; /* the zeroes of a selector that matches nothing prove nothing */
        struct record *records;
        size_t bytes;
        struct buffer key;
};

void judge_free(struct judge *judge)
{
        if (!judge)
                return;

        struct record *record = judge->records;
        HASH_CLEAR(hh, judge->records);
        while (record)
                free(TAKE(record, record->hh.next));
        for (size_t i = 0; i < judge->n_checks; i++)
                check_done(&judge->checks[i]);
        for (size_t i = 0; judge->reasons && i < judge->names.count; i++)
                free(judge->reasons[i]);
        strings_done(&judge->names);
        buffer_done(&judge->key);
        free(judge->checks);
        free(judge->measures);
        free(judge->values);
        free(judge->reasons);
        free(judge);
}

static size_t slot_of(const struct judge *judge, const char *name)
{
        size_t slot = 0;
        while (slot < judge->names.count && !streq(judge->names.items[slot], name))
                slot++;
        return slot;
}

static int add_check(struct judge *judge, const char *text, struct error *error)
{
        struct check *check = &judge->checks[judge->n_checks];
        int r = check_parse(text, check, error);
        if (r < 0)
                return r;

        judge->n_checks++;
        judge->n_folds += check->n_folds;
        for (size_t i = 0; i < check->expression.names.count; i++) {
                const char *name = check->expression.names.items[i];
                size_t slot = slot_of(judge, name);
                if (slot == EXPRESSION_NAMES_MAX)
                        return error_set(error, -EINVAL, "the checks have more names than the limit of %d",
                                         EXPRESSION_NAMES_MAX);
                if (slot == judge->names.count && strings_add(&judge->names, name) < 0)
                        return error_memory(error);
                expression_bind(&check->expression, i, (uint32_t) slot);
        }
        return 0;
}

int judge_new(const struct judge_spec *spec, struct judge **ret, struct error *error)
{
        size_t count = spec->expressions.count;

        if (count > JUDGE_CHECKS_MAX)
                return error_set(error, -EINVAL, "there are more expressions than the limit of %d",
                                 JUDGE_CHECKS_MAX);
        if (spec->pass > count) {
                error_set(error, -EINVAL, "%" PRIu64 " expressions cannot pass where there are only %zu",
                          spec->pass, count);
                return error_remedy(error, -EINVAL, "lower the threshold; without one, all must pass");
        }

        _cleanup_(judge_freep) struct judge *judge = calloc(1, sizeof(*judge));
        if (!judge || !(judge->checks = calloc(count + 1, sizeof(*judge->checks))))
                return error_memory(error);
        judge->skip = spec->skip;
        judge->samples = spec->samples;
        judge->pass = spec->pass ?: count;

        for (size_t i = 0; i < count; i++) {
                int r = add_check(judge, spec->expressions.items[i], error);
                if (r < 0)
                        return r;
        }
        judge->measures = calloc(judge->names.count + 1, sizeof(*judge->measures));
        judge->values = calloc(judge->names.count + 1, sizeof(*judge->values));
        judge->reasons = calloc(judge->names.count + 1, sizeof(*judge->reasons));
        if (!judge->measures || !judge->values || !judge->reasons)
                return error_memory(error);

        *ret = TAKE_PTR(judge);
        return 0;
}

const struct strings *judge_names(const struct judge *judge)
{
        return &judge->names;
}

static int bind_name(struct judge *judge, const struct check *check, size_t index, const struct plan *plan,
                     struct error *error)
{
        const char *name = check->expression.names.items[index];
        struct measure *measure = &judge->measures[slot_of(judge, name)];
        struct error cause;

        if (streq(name, "threads")) {
                measure->column.kind = COLUMN_THREADS;
                return 0;
        }
        if (plan_query(plan, name, measure, &cause) >= 0)
                return 0;
        error_at(error, check->text, expression_name_offset(&check->expression, index), "%s", cause.message);
        return error_remedy(error, -EINVAL, "%s", cause.remedy);
}

int judge_bind(struct judge *judge, const struct plan *plan, struct error *error)
{
        int r = 0;

        for (const struct check *check = judge->checks; check < judge->checks + judge->n_checks; check++)
                for (size_t i = 0; r >= 0 && i < check->expression.names.count; i++)
                        r = bind_name(judge, check, i, plan, error);
        return r;
}

void judge_begin_step(struct judge *judge, uint64_t start)
{
        judge->step.number++;
        judge->step.start = start;
}

static int find_record(struct judge *judge, const char *label, uint64_t serial, struct record **ret,
                       struct error *error)
{
        struct buffer *key = &judge->key;

        buffer_clear(key);
        buffer_add(key, label, strlen(label) + 1);
        buffer_add(key, &serial, sizeof(serial));
        if (key->failed)
                return error_memory(error);
        HASH_FIND(hh, judge->records, key->data, (unsigned) key->length, *ret);
        if (*ret)
                return 0;

        size_t size = sizeof(struct record) + judge->n_folds * sizeof(struct fold_state) + key->length;
        if (judge->bytes + size > JUDGE_BYTES_MAX) {
                error_set(error, -E2BIG, "%u rows fill the limit of %d MiB for a check",
                          HASH_COUNT(judge->records), JUDGE_BYTES_MAX >> 20);
                return error_remedy(error, -E2BIG, "use a coarser --by, fewer expressions or a shorter time");
        }
        _cleanup_free_ struct record *record = calloc(1, size);
        if (!record)
                return error_memory(error);
        record->key = memcpy(&record->states[judge->n_folds], key->data, key->length);
        HASH_ADD_KEYPTR(hh, judge->records, record->key, (unsigned) key->length, record);
        if (!record->hh.tbl)
                return error_memory(error);

        judge->bytes += size;
        *ret = TAKE_PTR(record);
        return 0;
}

static int add_step(struct judge *judge, const char *label, uint64_t serial, uint64_t length,
                    const double *values, struct error *error)
{
        struct record *record = NULL;

        if (judge->step.number <= judge->skip)
                return 0;
        int r = find_record(judge, label, serial, &record, error);
        if (!record)
                return r;

        struct fold_state *states = record->states;
        record->n_steps++;
        judge->step.length = length;
        for (size_t i = 0; i < judge->n_checks; states += judge->checks[i++].n_folds)
                check_add_step(&judge->checks[i], states, &judge->step, values);
        return 0;
}

int judge_add_values(struct judge *judge, uint64_t length, const double *values, struct error *error)
{
        judge->saw_thread = true;
        return add_step(judge, "", 0, length, values, error);
}

static int measure_row(const struct judged_row *row, const struct measure *measure, struct cell *ret,
                       struct error *reason)
{
        if (!row->tally || (row->status & STATUS_GAP))
                return error_set(reason, -ENODATA, "the watch was not counting for all of the step");
        if (row->status & STATUS_LOST)
                return error_set(reason, -ENODATA, "counts were lost; see 'perfctl doctor'");
        if (measure->column.kind != COLUMN_THREADS)
                return tally_measure(row->tally, &row->extent, measure, ret, reason);
        *ret = cell_count(row->extent.threads);
        return 0;
}

int judge_add_row(struct judge *judge, const struct judged_row *row, struct error *error)
{
        if (judge->step.number <= judge->skip)
                return 0;

        judge->saw_thread |= row->extent.threads > 0 || row->extent.lifetime > 0 ||
                             (row->tally && !tally_is_empty(row->tally));
        for (size_t i = 0; i < judge->names.count; i++) {
                struct cell cell = { 0 };
                struct error reason;
                int r = measure_row(row, &judge->measures[i], &cell, &reason);

                judge->values[i] = r < 0 ? NAN : cell_number(&cell);
                if (r < 0 && !judge->reasons[i] && !(judge->reasons[i] = strdup(reason.message)))
                        return error_memory(error);
        }
        return add_step(judge, row->label, row->serial, row->extent.time, judge->values, error);
}

static enum verdict record_verdict(const struct judge *judge, const struct check *check,
                                   const struct record *record, size_t first_fold)
{
        enum verdict verdict = check_verdict(check, record->states + first_fold);

        if (record->n_steps < judge->samples || (verdict == VERDICT_PASSED && !judge->saw_thread))
                return VERDICT_MISSING;
        return verdict;
}

static int explain_missing(const struct judge *judge, const struct check *check, struct finding *finding)
{
        if (!judge->records && judge->step.number > 0 && judge->step.number <= judge->skip)
                return finding_add_reason(finding, "no step is left of %" PRIu64 " after skipping %" PRIu64,
                                          judge->step.number, judge->skip);
        if (!judge->records)
                return finding_add_reason(finding,
                                          judge->step.number > 0 ? "there is no row" : "there is no step");
        if (!judge->saw_thread && finding_add_reason(finding, "no thread was counted") < 0)
                return -ENOMEM;

        for (size_t i = 0; i < check->expression.names.count; i++) {
                const char *reason = judge->reasons[slot_of(judge, check->expression.names.items[i])];
                if (reason && finding_add_reason(finding, "%s", reason) < 0)
                        return -ENOMEM;
        }
        return 0;
}

static int conclude_check(const struct judge *judge, const struct check *check, size_t first_fold,
                          struct finding *finding)
{
        finding->verdict = judge->records ? VERDICT_PASSED : VERDICT_MISSING;
        for (const struct record *record = judge->records; record; record = record->hh.next) {
                enum verdict verdict = record_verdict(judge, check, record, first_fold);
                finding->rows[verdict]++;
                finding->verdict = MAX(finding->verdict, verdict);
        }

        size_t shown = 0;
        for (const struct record *record = judge->records; record && shown < FINDING_ROWS_MAX;
             record = record->hh.next) {
                if (record_verdict(judge, check, record, first_fold) != finding->verdict)
                        continue;
                shown++;
                if (finding_add_row(finding, record->key, record->n_steps, check,
                                    record->states + first_fold) < 0 ||
                    (record->n_steps < judge->samples &&
                     finding_add_reason(finding, "fewer steps than the %" PRIu64 " samples demanded",
                                        judge->samples) < 0))
                        return -ENOMEM;
        }
        return finding->verdict == VERDICT_MISSING ? explain_missing(judge, check, finding) : 0;
}

int judge_conclude(const struct judge *judge, struct findings *findings)
{
        size_t first_fold = 0;

        findings->needed = judge->pass;
        for (const struct check *check = judge->checks; check < judge->checks + judge->n_checks; check++) {
                struct finding *finding = findings_add(findings, check->text);
                if (!finding || conclude_check(judge, check, first_fold, finding) < 0)
                        return -ENOMEM;
                first_fold += check->n_folds;
        }
        findings->verdict = findings_weigh(findings);
        return 0;
}
