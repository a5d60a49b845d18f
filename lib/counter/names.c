#include "counter/names.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/suggest.h"
#include "counter/pmu.h"
#include "counter/tracepoint.h"
#include "counter/vendor.h"
#include "metric/known.h"

static const char cgroup_switches[] = "cgroup-switches";

bool names_find_generic(const char *name, uint32_t *ret_type, uint64_t *ret_config)
{
        const struct known_event *known = known_event_find(name, strlen(name));
        if (known) {
                *ret_type = known->type;
                *ret_config = known->config;
                return true;
        }
        if (streq(name, cgroup_switches)) {
                *ret_type = PERF_TYPE_SOFTWARE;
                *ret_config = PERF_COUNT_SW_CGROUP_SWITCHES;
                return true;
        }
        *ret_type = PERF_TYPE_HW_CACHE;
        return known_cache_config(name, strlen(name), ret_config) >= 0;
}

static int list_generic(struct strings *names)
{
        const struct known_event *known;

        for (size_t i = 0; (known = known_event_at(i)); i++)
                if (strings_add(names, known->name) < 0)
                        return -ENOMEM;
        return strings_add(names, cgroup_switches);
}

static int list_sysfs(const char *root, struct strings *names)
{
        _cleanup_(strings_done) struct strings pmus = {};

        int r = pmu_list(root, &pmus);
        for (size_t i = 0; r >= 0 && i < pmus.count; i++) {
                _cleanup_(strings_done) struct strings aliases = {};
                struct pmu pmu;
                if (pmu_load(root, pmus.items[i], &pmu) < 0 || pmu.kind == PMU_UNCORE)
                        continue;

                r = pmu_list_aliases(&pmu, &aliases);
                for (size_t j = 0; r >= 0 && j < aliases.count; j++) {
                        char name[sizeof(pmu.name) + NAME_MAX + 2];
                        snprintf(name, sizeof(name), "%s/%s/", pmu.name, aliases.items[j]);
                        r = strings_add(names, name);
                }
        }
        return r;
}

int names_list(const char *root, enum name_source source, struct strings *names)
{
        switch (source) {
        case NAMES_GENERIC:
                return list_generic(names);
        case NAMES_SYSFS:
                return list_sysfs(root, names);
        case NAMES_VENDOR:
                return vendor_list(names);
        default:
                return tracepoint_list(root, names);
        }
}

int names_suggest(const char *root, const char *typed, struct error *error, int code)
{
        struct suggestion suggestion = { .typed = typed };

        for (enum name_source source = 0; source < NAME_SOURCES; source++) {
                _cleanup_(strings_done) struct strings names = {};
                if (names_list(root, source, &names) < 0)
                        break;
                for (size_t i = 0; i < names.count; i++)
                        suggest_consider(&suggestion, names.items[i]);
        }

        const struct known_event *known;
        for (size_t i = 0; (known = known_event_at(i)); i++)
                if (known->alias)
                        suggest_consider(&suggestion, known->alias);
        return suggest_remedy(&suggestion, error, code);
}
