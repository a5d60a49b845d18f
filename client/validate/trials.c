#include "client/validate/trials.h"

#include <json-c/json.h>
#include <math.h>
#include <stdio.h>

/* Rounds of different sizes, so that no frozen reading can fit them all. The first does no work: it only
 * finds out whether anything can be counted. */
static const uint64_t scales[] = { 0, 1, 2, 4 };

enum {
        ATTEMPTS_MAX = 3
};

DEFINE_CLEANUP(json_object *, json_object_put)

/* NULL if the sheet has no row that can be trusted. */
static json_object *total_row(json_object *sheet)
{
        json_object *rows = json_object_object_get(sheet, "rows");
        json_object *row =
                json_object_is_type(rows, json_type_array) ? json_object_array_get_idx(rows, 0) : NULL;
        const char *status = json_object_get_string(json_object_object_get(row, "status"));

        return status && !strstr(status, "lost") ? row : NULL;
}

static int judge_round(struct judge *judge, struct round *round, struct error *error)
{
        _cleanup_(json_object_putp) json_object *sheet = json_tokener_parse(buffer_text(&round->output));
        json_object *row = total_row(sheet);
        const struct strings *names = judge_names(judge);
        double values[EXPRESSION_NAMES_MAX];

        if (!row && round->status == EXIT_SUCCESS &&
            strings_add(&round->notes, "counts were lost; see 'perfctl doctor'") < 0)
                return error_memory(error);
        for (size_t i = 0; i < names->count; i++) {
                enum round_fact fact = round_fact_find(names->items[i]);
                json_object *value = json_object_object_get(row, names->items[i]);
                values[i] = fact < ROUND_FACTS ? round->facts[fact]
                            : value            ? json_object_get_double(value)
                                               : NAN;
        }
        judge_begin_step(judge, 0);
        return judge_add_values(judge, (uint64_t) round->facts[ROUND_ELAPSED], values, error);
}

int finding_add_notes(struct finding *finding, const struct round *round)
{
        for (size_t i = 0; i < round->notes.count; i++)
                if (finding_add_reason(finding, "%s", round->notes.items[i]) < 0)
                        return -ENOMEM;
        return 0;
}

/* A loss anywhere on the machine marks the round, and says nothing about the counter: try again. */
static int measure_round(struct meter *meter, struct round *round, struct error *error)
{
        for (int attempt = 1;; attempt++) {
                buffer_clear(&round->output);
                int r = meter->measure(meter, round, error);
                if (r < 0 || round->status != EXIT_SUCCESS || attempt == ATTEMPTS_MAX)
                        return r;

                _cleanup_(json_object_putp) json_object *sheet =
                        json_tokener_parse(buffer_text(&round->output));
                if (total_row(sheet))
                        return 0;
        }
}

/* Returns 1 if every round was counted. `round` gathers the messages of all. */
static int run_rounds(const struct trial *trial, struct meter *meter, struct judge *judge,
                      struct round *round, struct error *error)
{
        for (size_t i = 0; i < ELEMENTSOF(scales); i++) {
                round->amount = scales[i] * trial->workload->amount;

                int r = measure_round(meter, round, error);
                if (r == -ENODATA)
                        return strings_add(&round->notes, error->message) < 0 ? error_memory(error) : 0;
                if (r < 0 || round->status != EXIT_SUCCESS)
                        return r;
                r = round->amount > 0 ? judge_round(judge, round, error) : 0;
                if (r < 0)
                        return r;
        }
        return 1;
}

static int try_counter(const struct trial *trial, struct meter *meter, struct findings *findings,
                       struct error *error)
{
        _cleanup_(judge_freep) struct judge *judge = NULL;
        _cleanup_(round_done) struct round round = { .verb = VERB_STAT,
                                                     .events = trial->events.data,
                                                     .workload = trial->workload };

        int r = trial_judge_new(trial, &judge, error) ?: run_rounds(trial, meter, judge, &round, error);
        if (r < 0)
                return r;
        if (r > 0 ? judge_conclude(judge, findings) < 0 : !findings_add(findings, trial->expression.data))
                return error_memory(error);

        /* Where nothing could be counted, the first message has the cause and the rest is advice. */
        struct finding *finding = &findings->items[findings->count - 1];
        if (round.status == EXIT_UNAVAILABLE)
                while (round.notes.count > 2)
                        free(round.notes.items[--round.notes.count]);
        finding->name = strdup(trial->name);
        if (!finding->name || (finding->verdict != VERDICT_PASSED && finding_add_notes(finding, &round) < 0))
                return error_memory(error);
        return 0;
}

static int prefix_name(struct finding *finding, const char *validator)
{
        char *name;

        if (asprintf(&name, "%s/%s", validator, finding->name) < 0)
                return -ENOMEM;
        free(TAKE(finding->name, name));
        return 0;
}

int validator_run(const struct validator *validator, struct meter *meter, struct findings *findings,
                  enum verdict *ret, struct error *error)
{
        size_t first = findings->count;
        int r = 0;

        for (size_t i = 0; r >= 0 && i < validator->n_trials; i++)
                r = try_counter(&validator->trials[i], meter, findings, error);
        if (r >= 0 && validator->timeline)
                r = timeline_try(meter, findings, error);
        if (r < 0)
                return r;

        const struct findings own = { findings->items + first, findings->count - first,
                                      .needed = validator->pass };
        for (size_t i = 0; i < own.count; i++)
                if (prefix_name(&own.items[i], validator->name) < 0)
                        return error_memory(error);
        *ret = findings_count(&own, VERDICT_FAILED) > 0 ? VERDICT_FAILED : findings_weigh(&own);
        return 0;
}
