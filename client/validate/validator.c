#include "client/validate/validator.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/parse.h"
#include "base/suggest.h"
#include "client/validate/worker.h"
#include "config/files.h"

enum {
        TRIALS_MAX = 256
};

void validator_done(struct validator *validator)
{
        for (size_t i = 0; i < validator->n_trials; i++) {
                free(validator->trials[i].name);
                buffer_done(&validator->trials[i].events);
                buffer_done(&validator->trials[i].expression);
        }
        free(validator->trials);
        free(validator->name);
        strings_done(&validator->cpus);
        *validator = (struct validator){ 0 };
}

static int parse_workload(const char *value, void *field, struct error *error)
{
        const struct workload **workload = field;

        *workload = workload_find(value, error);
        return *workload ? 0 : -EINVAL;
}

static int parse_expression(const char *value, void *field, struct error *error)
{
        _cleanup_(check_done) struct check check = { 0 };

        return check_parse(value, &check, error) ?: config_parse_text(value, field, error);
}

#define FIELD(type, field, parser) .parse = (parser), .offset = offsetof(struct type, field)

static const struct config_key head_keys[] = {
        { "cpu", VALUE_WORD, .repeats = true, FIELD(validator, cpus, config_parse_strings) },
        { "pass", VALUE_WORD, FIELD(validator, pass, config_parse_count) },
        { "timeline", VALUE_WORD, FIELD(validator, timeline, config_parse_switch) },
        { 0 },
};

static const struct config_key trial_keys[] = {
        { "workload", VALUE_WORD, .required = true, FIELD(trial, workload, parse_workload) },
        { "events", VALUE_LIST, .required = true, FIELD(trial, events, config_parse_text) },
        { "expr", VALUE_FORMULA, .required = true, FIELD(trial, expression, parse_expression) },
        { 0 },
};

static const struct config_kind kinds[] = {
        { "validator", .keys = head_keys },
        { "counter", .named = true, .keys = trial_keys },
        { 0 },
};

int trial_judge_new(const struct trial *trial, struct judge **ret, struct error *error)
{
        char *text = trial->expression.data;

        return judge_new(&(struct judge_spec){ .expressions = { .items = &text, .count = 1 } }, ret, error);
}

static int verify_name(const struct plan *plan, const char *name, struct error *error)
{
        struct suggestion suggestion = { .typed = name };
        bool is_fact = round_fact_find(name) < ROUND_FACTS;

        for (size_t i = 0; i < plan_column_count(plan); i++) {
                const char *tag = plan_column(plan, i)->column.name;
                if (streq(tag, name))
                        return is_fact ? error_set(error, -EINVAL, "the tag '%s' is taken by the workload",
                                                   name)
                                       : 0;
                suggest_consider(&suggestion, tag);
        }
        if (is_fact)
                return 0;
        suggest_consider(&suggestion, "expected");
        error_set(error, -EINVAL, "unknown tag '%.64s' in the expression", name);
        error_remedy(error, -EINVAL,
                     "use a tag of its events, or expected, elapsed, own-time, own-wait or own-switches");
        return suggest_remedy(&suggestion, error, -EINVAL);
}

static int verify_trial(const struct trial *trial, struct error *error)
{
        _cleanup_(judge_freep) struct judge *judge = NULL;
        _cleanup_(plan_freep) struct plan *plan = NULL;
        char *list = trial->events.data;

        int r = plan_new(&(struct plan_spec){ .events = &(struct strings){ .items = &list, .count = 1 } },
                         &plan, error)
                        ?: trial_judge_new(trial, &judge, error);
        for (size_t i = 0; r >= 0 && i < judge_names(judge)->count; i++)
                r = verify_name(plan, judge_names(judge)->items[i], error);
        return r;
}

static int add_trial(struct validator *validator, const struct section *section, struct error *error)
{
        int r = section_enabled(section, error);
        if (r <= 0)
                return r;
        if (validator->n_trials == TRIALS_MAX)
                return error_set(error, -EINVAL, "%s has more counters than the limit of %d", section->file,
                                 TRIALS_MAX);

        struct trial *trial = &validator->trials[validator->n_trials++];
        trial->name = strdup(section->name);
        r = trial->name ? section_fill(section, trial, error) : error_memory(error);
        if (r < 0)
                return r;

        r = verify_trial(trial, error);
        return r < 0 ? section_blame(section, section->line, r, error) : 0;
}

static int settle_threshold(struct validator *validator, const char *path, struct error *error)
{
        size_t count = validator->n_trials + (validator->timeline ? TIMELINE_CHECKS : 0);

        if (count == 0) {
                error_set(error, -EINVAL, "%s has nothing to check", path);
                return error_remedy(error, -EINVAL,
                                    "add a [counter NAME] with a workload, events and an expr");
        }
        if (validator->pass > count) {
                error_set(error, -EINVAL, "%s: %" PRIu64 " checks cannot pass where there are only %zu", path,
                          validator->pass, count);
                return error_remedy(error, -EINVAL, "lower 'pass'; without it, all must");
        }
        validator->pass = validator->pass ?: count;
        return 0;
}

int validator_load(const char *path, struct validator *ret, struct error *error)
{
        _cleanup_(sections_done) struct sections sections = { .kinds = kinds };
        _cleanup_(validator_done) struct validator validator = { 0 };
        _cleanup_(strings_done) struct strings notes = { 0 };

        int r = config_read_file(path, true, &sections, &notes, error);
        if (r == -EACCES || r == -EISDIR)
                return error_remedy(error, r, "name a validator's file that you may read");
        if (r < 0)
                return r;
        /* A counter that another of its name has replaced would never be tried. */
        if (notes.count > 0)
                return error_set(error, -EINVAL, "%s", notes.items[0]);

        const char *name = basename(path), *ending = strrchr(name, '.');
        validator.name = strndup(name, ending && ending > name ? (size_t) (ending - name) : strlen(name));
        validator.trials = calloc(sections.count + 1, sizeof(*validator.trials));
        if (!validator.name || !validator.trials)
                return error_memory(error);

        for (size_t i = 0; r >= 0 && i < sections.count; i++)
                r = sections.items[i].kind->named ? add_trial(&validator, &sections.items[i], error)
                                                  : section_fill(&sections.items[i], &validator, error);
        r = r ?: settle_threshold(&validator, path, error);
        if (r < 0)
                return r;
        *ret = TAKE(validator, (struct validator){ 0 });
        return 0;
}

/* Returns whether there is such a line. */
static bool add_field(const char *cpuinfo, const char *key, const char *before, struct buffer *out)
{
        for (const char *line = cpuinfo; line; line = strchr(line, '\n')) {
                line += *line == '\n';
                const char *value = startswith(line, key);
                if (!value || *(value += strspn(value, " \t")) != ':')
                        continue;
                value += 1 + strspn(value + 1, " ");
                buffer_printf(out, "%s%.*s", before, (int) strcspn(value, "\n"), value);
                return true;
        }
        return false;
}

void cpu_add_name(const char *cpuinfo, struct buffer *out)
{
        if (add_field(cpuinfo, "vendor_id", "", out)) {
                add_field(cpuinfo, "cpu family", "-", out);
                add_field(cpuinfo, "model", "-", out);
        } else if (add_field(cpuinfo, "CPU implementer", "arm-", out))
                add_field(cpuinfo, "CPU part", "-", out);
        else
                buffer_puts(out, "unknown");
}

bool validator_suits(const struct validator *validator, const char *cpu)
{
        for (size_t i = 0; i < validator->cpus.count; i++)
                if (fnmatch(validator->cpus.items[i], cpu, 0) == 0)
                        return true;
        return validator->cpus.count == 0;
}
