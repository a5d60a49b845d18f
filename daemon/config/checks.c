#include "daemon/config/checks.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "config/section.h"
#include "daemon/config/verify.h"

enum {
        WINDOW_DEFAULT = 5 * 60,
        /* Each step is then read this many times in all, however long the window is. */
        JUDGMENTS_IN_A_WINDOW = 30,
};

void check_spec_done(struct check_spec *spec)
{
        free(spec->name);
        free(spec->watch);
        judge_spec_done(&spec->judge);
        *spec = (struct check_spec){ 0 };
}

static int parse_expression(const char *value, void *field, struct error *error)
{
        _cleanup_(check_done) struct check check = { 0 };

        return check_parse(value, &check, error) ?: config_parse_strings(value, field, error);
}

static int parse_watch(const char *value, void *field, struct error *error)
{
        char **name = field;

        *name = strdup(value);
        return *name ? 0 : error_memory(error);
}

static int parse_seconds(const char *value, void *field, struct error *error)
{
        uint64_t nanoseconds;
        int r = parse_duration(value, &nanoseconds, error);
        if (r < 0)
                return r;
        if (nanoseconds == 0 || nanoseconds % NSEC_PER_SEC != 0) {
                error_set(error, -EINVAL, "'%.64s' is not a whole number of seconds above 0", value);
                return error_remedy(error, -EINVAL, "write a time such as 10s or 5m");
        }
        *(uint64_t *) field = nanoseconds / NSEC_PER_SEC;
        return 0;
}

static int parse_by(const char *value, void *field, struct error *error)
{
        bool *by_pool = field;

        *by_pool = strcasecmp(value, "pool") == 0;
        if (*by_pool || strcasecmp(value, "total") == 0)
                return 0;
        error_set(error, -EINVAL, "a check cannot go by '%.64s'", value);
        return error_remedy(error, -EINVAL, "choose total or pool");
}

#define FIELD(field, parser) .parse = (parser), .offset = offsetof(struct check_spec, field)

const struct config_key check_keys[] = {
        { "watch", VALUE_WORD, .required = true, FIELD(watch, parse_watch) },
        { "expr", VALUE_FORMULA, .required = true, .repeats = true,
          FIELD(judge.expressions, parse_expression) },
        { "window", VALUE_WORD, FIELD(window, parse_seconds) },
        { "step", VALUE_WORD, FIELD(step, parse_seconds) },
        { "every", VALUE_WORD, FIELD(every, parse_seconds) },
        { "by", VALUE_WORD, FIELD(by_pool, parse_by) },
        { "skip", VALUE_WORD, FIELD(judge.skip, config_parse_count) },
        { "samples", VALUE_WORD, FIELD(judge.samples, config_parse_count) },
        { "pass", VALUE_WORD, FIELD(judge.pass, config_parse_count) },
        { 0 },
};

static const struct watch_spec *find_watch(const struct config *config, const char *name, struct error *error)
{
        struct suggestion suggestion = { .typed = name };

        for (size_t i = 0; i < config->n_watches; i++) {
                if (streq(config->watches[i].name, name))
                        return &config->watches[i];
                suggest_consider(&suggestion, config->watches[i].name);
        }
        error_set(error, -EINVAL, "the config has no enabled watch '%.64s'", name);
        error_remedy(error, -EINVAL, "name a [watch] section, or turn the check off with enabled = no");
        suggest_remedy(&suggestion, error, -EINVAL);
        return NULL;
}

static int verify_expression(const char *text, const struct plan *plan, struct error *error)
{
        _cleanup_(judge_freep) struct judge *judge = NULL;
        const struct judge_spec spec = { .expressions = { .items = (char **) &text, .count = 1 } };

        return judge_new(&spec, &judge, error) ?: judge_bind(judge, plan, error);
}

static int verify_names(const struct section *section, const struct check_spec *spec,
                        const struct config *config, struct error *error)
{
        _cleanup_(plan_freep) struct plan *plan = NULL;
        const struct watch_spec *watch = find_watch(config, spec->watch, error);
        const struct entry *entry = section->entries, *end = entry + section->n_entries;

        int r = watch ? compile_plan(watch, &config->metrics, &plan, error) : -EINVAL;
        for (; entry < end; entry++) {
                if (plan && entry->key->form == VALUE_FORMULA)
                        r = verify_expression(entry->value, plan, error);
                if (r < 0 && (plan || entry->key->parse == parse_watch))
                        return section_blame(section, entry->line, r, error);
        }
        return r;
}

static int verify_whole(const struct check_spec *spec, const struct config *config, struct error *error)
{
        _cleanup_(judge_freep) struct judge *judge = NULL;
        uint64_t n_steps = spec->window / MAX(spec->step, 1),
                 wanted = spec->judge.skip + MAX(spec->judge.samples, 1);

        if (!config->history.enabled) {
                error_set(error, -EINVAL, "a check is judged on history, which is turned off");
                return error_remedy(error, -EINVAL, "turn [history] on, or use 'perfctl check --for'");
        }
        if (n_steps < wanted) {
                error_set(error, -EINVAL, "the window holds %" PRIu64 " steps, and the check needs %" PRIu64,
                          n_steps, wanted);
                return error_remedy(error, -EINVAL, "lengthen the window, or lower step, skip or samples");
        }
        return judge_new(&spec->judge, &judge, error);
}

int apply_check(const struct section *section, struct config *config, struct error *error)
{
        if (!config->checks && !(config->checks = calloc(CONFIG_CHECKS_MAX, sizeof(*config->checks))))
                return error_memory(error);
        struct check_spec *spec = &config->checks[config->n_checks++];
        *spec = (struct check_spec){ .name = strdup(section->name), .window = WINDOW_DEFAULT };
        if (!spec->name)
                return error_memory(error);

        int r = section_fill(section, spec, error) ?: verify_names(section, spec, config, error);
        if (r < 0)
                return r;
        spec->every = spec->every ?: MAX(spec->window / JUDGMENTS_IN_A_WINDOW, MAX(spec->step, 1));

        r = verify_whole(spec, config, error);
        return r < 0 ? section_blame(section, section->line, r, error) : 0;
}
