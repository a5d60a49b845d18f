#include "daemon/config/schema.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/parse.h"
#include "base/user.h"
#include "config/section.h"
#include "daemon/config/checks.h"
#include "daemon/config/verify.h"

static int parse_engine(const char *value, void *field, struct error *error)
{
        return engine_kind_from_name(value, field, error);
}

static int parse_buffer(const char *value, void *field, struct error *error)
{
        uint64_t *size = field;
        int r = parse_size(value, size, error);
        if (r < 0 || (*size >= 1 << 20 && *size <= 1 << 30))
                return r;

        error_set(error, -EINVAL, "a buffer of %.64s is out of range", value);
        return error_remedy(error, -EINVAL, "choose a size from 1M to 1G");
}

static int parse_keep(const char *value, void *field, struct error *error)
{
        uint64_t *keep = field;
        int r = parse_duration(value, keep, error);
        if (r < 0)
                return r;
        /* Taken for seconds, "30" would erase a month. */
        if (*keep >= 60 * NSEC_PER_SEC && value[strspn(value, "0123456789.")])
                return 0;

        error_set(error, -EINVAL, "cannot keep history for '%.64s'", value);
        return error_remedy(error, -EINVAL,
                            "give at least 1m, with its unit, such as 30d; or set enabled = no");
}

static int parse_max_size(const char *value, void *field, struct error *error)
{
        uint64_t *size = field;
        int r = parse_size(value, size, error);
        if (r < 0 || *size >= 1 << 20)
                return r;

        error_set(error, -EINVAL, "a history of %.64s bytes is too small", value);
        return error_remedy(error, -EINVAL, "give at least 1M, such as 256M; or set enabled = no");
}

static int parse_user(const char *value, void *field, struct error *error)
{
        struct user_id id;
        return user_resolve(value, &id, error) ?: config_parse_strings(id.text, field, error);
}

static int apply_settings(const struct section *section, struct config *config, struct error *error)
{
        return section_fill(section, config, error);
}

static int apply_metric(const struct section *section, struct config *config, struct error *error)
{
        _cleanup_(buffer_done) struct buffer definition = { 0 };

        buffer_printf(&definition, "%s=", section->name);
        int r = section_fill(section, &definition, error);
        if (r >= 0)
                r = verify_metric(section, definition.data, error);
        return r < 0 ? r : config_parse_strings(definition.data, &config->metrics, error);
}

static int apply_pool(const struct section *section, struct config *config, struct error *error)
{
        _cleanup_(watch_spec_done) struct watch_spec spec = { 0 };

        int r = section_fill(section, &spec, error);
        if (r >= 0)
                r = verify_selector(section, &spec.selector, &config->notes, error);
        if (r < 0)
                return r;

        r = pool_rules_add(&config->pools, section->name, &spec.selector, error);
        return r < 0 ? section_blame(section, section->line, r, error) : 0;
}

static int apply_watch(const struct section *section, struct config *config, struct error *error)
{
        int r = watch_name_check(section->name, error);
        if (r < 0)
                return section_blame(section, section->line, r, error);

        if (!config->watches && !(config->watches = calloc(CONFIG_WATCHES_MAX, sizeof(*config->watches))))
                return error_memory(error);
        struct watch_spec *spec = &config->watches[config->n_watches++];
        spec->name = strdup(section->name);
        if (!spec->name)
                return error_memory(error);

        r = section_fill(section, spec, error);
        if (r >= 0)
                r = verify_selector(section, &spec->selector, &config->notes, error);
        return r < 0 ? r : verify_columns(section, spec, &config->metrics, error);
}

#define CONFIG_FIELD(field, parser) .parse = (parser), .offset = offsetof(struct config, field)
#define WATCH_FIELD(field) \
        .repeats = true, .parse = config_parse_strings, .offset = offsetof(struct watch_spec, field)

static const struct config_key daemon_keys[] = {
        { "engine", VALUE_WORD, CONFIG_FIELD(engine, parse_engine) },
        { "buffer", VALUE_WORD, CONFIG_FIELD(buffer_size, parse_buffer) },
        { 0 },
};

static const struct config_key history_keys[] = {
        { "enabled", VALUE_WORD, CONFIG_FIELD(history.enabled, config_parse_switch) },
        { "keep", VALUE_WORD, CONFIG_FIELD(history.keep, parse_keep) },
        { "max-size", VALUE_WORD, CONFIG_FIELD(history.max_size, parse_max_size) },
        { 0 },
};

static const struct config_key metric_keys[] = {
        { "formula", VALUE_FORMULA, .required = true, .parse = config_parse_text },
        { 0 },
};

static const struct config_key pool_keys[] = {
        { "thread", VALUE_NAME, .required = true, WATCH_FIELD(selector.threads) },
        { "process", VALUE_NAME, WATCH_FIELD(selector.processes) },
        { 0 },
};

static const struct config_key watch_keys[] = {
        { "thread", VALUE_NAME, WATCH_FIELD(selector.threads) },
        { "process", VALUE_NAME, WATCH_FIELD(selector.processes) },
        { "user", VALUE_NAME, .repeats = true, .parse = parse_user,
          .offset = offsetof(struct watch_spec, selector.users) },
        { "unit", VALUE_NAME, WATCH_FIELD(selector.units) },
        { "cgroup", VALUE_NAME, WATCH_FIELD(selector.cgroups) },
        { "events", VALUE_LIST, WATCH_FIELD(events) },
        { "metric", VALUE_FORMULA, WATCH_FIELD(metrics) },
        { 0 },
};

const struct config_kind config_kinds[] = {
        { "daemon", .keys = daemon_keys, .apply = apply_settings },
        { "history", .keys = history_keys, .apply = apply_settings },
        { "metric", .named = true, .limit = 256, .keys = metric_keys, .apply = apply_metric },
        { "pool", .named = true, .limit = 256, .keys = pool_keys, .apply = apply_pool },
        { "watch", .named = true, .limit = CONFIG_WATCHES_MAX, .keys = watch_keys, .apply = apply_watch },
        { "check", .named = true, .limit = CONFIG_CHECKS_MAX, .keys = check_keys, .apply = apply_check },
        { 0 },
};
