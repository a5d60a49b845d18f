#include "daemon/config/selector.h"

#include "base/cleanup.h"
#include "base/user.h"
#include "daemon/config/pattern.h"
#include "daemon/config/unit.h"

struct patterns {
        struct pattern *items;
        size_t count;
};

/* An option with no alternatives matches everything. */
struct selector {
        struct patterns threads, processes;
        uint32_t *uids;
        size_t n_uids;
        struct unit_pattern *units;
        size_t n_units;
        struct strings cgroups;
};

void selector_free(struct selector *selector)
{
        if (!selector)
                return;
        free(selector->threads.items);
        free(selector->processes.items);
        free(selector->uids);
        free(selector->units);
        strings_done(&selector->cgroups);
        free(selector);
}

static int compile_names(const struct strings *globs, struct patterns *patterns, struct strings *notes,
                         struct error *error)
{
        if (globs->count > 0 && !(patterns->items = calloc(globs->count, sizeof(*patterns->items))))
                return error_memory(error);

        for (size_t i = 0; i < globs->count; i++) {
                int r = pattern_compile(globs->items[i], &patterns->items[patterns->count++], notes, error);
                if (r < 0)
                        return r;
        }
        return 0;
}

static int compile_owners(const struct selector_spec *spec, struct selector *selector, struct error *error)
{
        int r = 0;

        if (spec->users.count > 0 && !(selector->uids = calloc(spec->users.count, sizeof(*selector->uids))))
                return error_memory(error);
        if (spec->units.count > 0 && !(selector->units = calloc(spec->units.count, sizeof(*selector->units))))
                return error_memory(error);

        for (size_t i = 0; r >= 0 && i < spec->users.count; i++)
                r = user_parse(spec->users.items[i], &selector->uids[selector->n_uids++], error);
        for (size_t i = 0; r >= 0 && i < spec->units.count; i++)
                r = unit_pattern_compile(spec->units.items[i], &selector->units[selector->n_units++], error);
        for (size_t i = 0; r >= 0 && i < spec->cgroups.count; i++)
                r = cgroup_path_add(&selector->cgroups, spec->cgroups.items[i], error);
        return r;
}

int selector_new(const struct selector_spec *spec, struct selector **ret, struct strings *notes,
                 struct error *error)
{
        size_t count = spec->threads.count + spec->processes.count + spec->users.count + spec->units.count +
                       spec->cgroups.count;
        if (count > SELECTOR_ALTERNATIVES_MAX) {
                error_set(error, -EINVAL, "a selector with %zu names is past the limit of %d", count,
                          SELECTOR_ALTERNATIVES_MAX);
                return error_remedy(error, -EINVAL, "use wildcards, or several watches");
        }

        struct selector *selector = calloc(1, sizeof(*selector));
        if (!selector)
                return error_memory(error);

        int r = compile_names(&spec->threads, &selector->threads, notes, error);
        if (r >= 0)
                r = compile_names(&spec->processes, &selector->processes, notes, error);
        if (r >= 0)
                r = compile_owners(spec, selector, error);
        if (r < 0) {
                selector_free(selector);
                return r;
        }

        *ret = selector;
        return 0;
}

static bool name_matches(const struct patterns *patterns, const char name[NAME_SIZE])
{
        for (size_t i = 0; i < patterns->count; i++)
                if (pattern_matches(&patterns->items[i], name))
                        return true;
        return patterns->count == 0;
}

static bool user_matches(const struct selector *selector, uint32_t uid)
{
        for (size_t i = 0; i < selector->n_uids; i++)
                if (selector->uids[i] == uid)
                        return true;
        return selector->n_uids == 0;
}

static bool cgroup_matches(const struct selector *selector, const char *cgroup)
{
        for (size_t i = 0; i < selector->cgroups.count; i++)
                if (cgroup_path_contains(selector->cgroups.items[i], cgroup))
                        return true;
        return selector->cgroups.count == 0;
}

static bool unit_matches(const struct selector *selector, const char *cgroup)
{
        for (size_t i = 0; i < selector->n_units; i++)
                if (unit_pattern_matches(&selector->units[i], cgroup))
                        return true;
        return selector->n_units == 0;
}

bool selector_matches(const struct selector *selector, const struct identity *identity)
{
        return user_matches(selector, identity->uid) &&
               name_matches(&selector->processes, identity->process) &&
               name_matches(&selector->threads, identity->name) &&
               cgroup_matches(selector, identity->cgroup) && unit_matches(selector, identity->cgroup);
}
