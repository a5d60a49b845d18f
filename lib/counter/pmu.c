#include "counter/pmu.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/suggest.h"
#include "counter/folder.h"

enum {
        TERMS_SIZE = 512,
        SYSFS_FILE_SIZE = 4096,
};

static int read_entry(const struct pmu *pmu, const char *folder, const char *entry, char *text, size_t size)
{
        if (!folder_entry_valid(entry))
                return -ENOENT;
        return folder_read(text, size, "%s" PMU_FOLDER "/%s/%s/%s", pmu->root, pmu->name, folder, entry);
}

static bool is_core_name(const char *name)
{
        return streq(name, "cpu") || streq(name, "cpum_cf");
}

/* One look-up in place of three, as a server has a hundred other PMUs. */
static bool may_be_core(const char *root, const char *name)
{
        char text[SYSFS_FILE_SIZE];
        return is_core_name(name) ||
               folder_read(text, sizeof(text), "%s" PMU_FOLDER "/%s/cpus", root, name) >= 0;
}

int pmu_list(const char *root, struct strings *names)
{
        return folder_list(names, "%s" PMU_FOLDER, root);
}

int pmu_load(const char *root, const char *name, struct pmu *ret)
{
        struct pmu pmu = { .root = root, .kind = PMU_OTHER };
        char text[SYSFS_FILE_SIZE];
        uint64_t type;

        if (!folder_entry_valid(name) || strlen(name) >= sizeof(pmu.name))
                return -ENOENT;
        memcpy(pmu.name, name, strlen(name));
        int r = read_entry(&pmu, ".", "type", text, sizeof(text));
        if (r < 0)
                return r;
        if (number_parse(text, &type) < 0)
                return -ENOENT;
        pmu.type = (uint32_t) type;

        if (read_entry(&pmu, ".", "cpumask", text, sizeof(text)) >= 0)
                pmu.kind = PMU_UNCORE;
        else if (is_core_name(name) ||
                 (read_entry(&pmu, ".", "cpus", text, sizeof(text)) >= 0 && cpus_parse(text, &pmu.cpus) >= 0))
                pmu.kind = PMU_CORE;

        *ret = pmu;
        return 0;
}

int pmu_load_cores(const char *root, struct cores *ret, struct error *error)
{
        _cleanup_(strings_done) struct strings names = {};
        if (pmu_list(root, &names) < 0)
                return error_memory(error);

        ret->count = 0;
        for (size_t i = 0; i < names.count; i++) {
                struct pmu pmu;
                if (!may_be_core(root, names.items[i]) || pmu_load(root, names.items[i], &pmu) < 0 ||
                    pmu.kind != PMU_CORE)
                        continue;
                if (ret->count == ENCODING_VARIANTS_MAX)
                        return error_set(error, -ENODATA, "this machine has more than %d kinds of CPU",
                                         ENCODING_VARIANTS_MAX);
                ret->pmus[ret->count++] = pmu;
        }
        return 0;
}

/* NAME.scale, NAME.unit and their like describe an alias. */
static bool is_alias_name(const char *name)
{
        return !strchr(name, '.');
}

int pmu_list_aliases(const struct pmu *pmu, struct strings *names)
{
        _cleanup_(strings_done) struct strings entries = {};

        int r = folder_list(&entries, "%s" PMU_FOLDER "/%s/events", pmu->root, pmu->name);
        for (size_t i = 0; r >= 0 && i < entries.count; i++)
                if (is_alias_name(entries.items[i]))
                        r = strings_add(names, entries.items[i]);
        return r;
}

bool pmu_has_alias(const struct pmu *pmu, const char *name)
{
        char terms[TERMS_SIZE];
        return is_alias_name(name) && read_entry(pmu, "events", name, terms, sizeof(terms)) >= 0;
}

int pmu_refuse_uncore(const char *pmu_name, struct error *error)
{
        error_set(error, -EINVAL,
                  "%s is an uncore PMU: it counts for a whole socket or device, so its events cannot "
                  "belong to a thread",
                  pmu_name);
        return error_remedy(error, -EINVAL, "count it for the whole machine, with perf stat -a");
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
        if (streq(name, "config"))
                return &attr->config;
        if (streq(name, "config1"))
                return &attr->config1;
        return streq(name, "config2") ? &attr->config2 : NULL;
}

/* Spreads a value over the bits that a format such as "config:0-7,32-35" names. */
static int set_field(const char *term, char *format, uint64_t value, struct perf_event_attr *attr,
                     struct error *error)
{
        __u64 *word = config_word(attr, strsep(&format, ":"));
        struct cpus bits; /* the same list syntax */

        if (!word || !format || cpus_parse(format, &bits) < 0)
                return error_set(error, -ENODATA, "the kernel's format for the term '%s' is not supported",
                                 term);

        for (uint32_t bit = 0; bit < 64; bit++)
                if (cpus_has(&bits, bit)) {
                        *word |= (value & 1) << bit;
                        value >>= 1;
                }
        if (value != 0)
                return error_set(error, -EINVAL, "the value of '%s' is too large: it has %u bits", term,
                                 cpus_count(&bits));
        return 0;
}

static int refuse_term(const struct pmu *pmu, const char *term, struct error *error)
{
        _cleanup_(strings_done) struct strings known = {};
        if (folder_list(&known, "%s" PMU_FOLDER "/%s/format", pmu->root, pmu->name) < 0 ||
            pmu_list_aliases(pmu, &known) < 0)
                return error_memory(error);

        struct suggestion suggestion = { .typed = term };
        for (size_t i = 0; i < known.count; i++)
                suggest_consider(&suggestion, known.items[i]);
        error_set(error, -EINVAL, "the PMU %s has no event or term '%s'", pmu->name, term);
        error_remedy(error, -EINVAL, "see " PMU_FOLDER "/%s/events and format", pmu->name);
        return suggest_remedy(&suggestion, error, -EINVAL);
}

static int set_term(const struct pmu *pmu, const char *term, const char *text, struct perf_event_attr *attr,
                    struct error *error)
{
        char format[TERMS_SIZE];
        uint64_t value = 1;

        /* These change nothing in a count. */
        if (text && (streq(term, "name") || streq(term, "period") || streq(term, "freq")))
                return 0;
        if (text && number_parse(text, &value) < 0)
                return error_set(error, -EINVAL, "the value of '%s' must be a 64-bit number, not '%s'", term,
                                 text);
        if (read_entry(pmu, "format", term, format, sizeof(format)) >= 0)
                return set_field(term, format, value, attr, error);

        __u64 *word = !text && raw_code_parse(term, &value) >= 0 ? &attr->config : config_word(attr, term);
        if (!word)
                return refuse_term(pmu, term, error);
        *word |= value;
        return 0;
}

static bool gives_value(const char *terms, const char *term)
{
        for (const char *at = terms; (at = strstr(at, term)); at++)
                if ((at == terms || at[-1] == ',') && at[strlen(term)] == '=')
                        return true;
        return false;
}

static int set_alias(const struct pmu *pmu, const char *alias, const char *typed_terms,
                     struct perf_event_attr *attr, struct error *error)
{
        char terms[TERMS_SIZE], scale[64];

        int r = read_entry(pmu, "events", alias, terms, sizeof(terms));
        if (r < 0)
                return error_system(error, r, "cannot read the event '%s' of %s", alias, pmu->name);

        /* perf would multiply by it, so the bare count would be another number under the same name. */
        if (folder_read(scale, sizeof(scale), "%s" PMU_FOLDER "/%s/events/%s.scale", pmu->root, pmu->name,
                        alias) > 0 &&
            !streq(scale, "1")) {
                error_set(error, -ENODATA, "its count has to be multiplied by %s", scale);
                return error_remedy(error, -ENODATA, "count %s/%s/ and multiply in a formula", pmu->name,
                                    terms);
        }

        for (char *rest = terms, *value; r >= 0 && (value = strsep(&rest, ","));) {
                const char *term = strsep(&value, "=");
                if (!value || !streq(value, "?"))
                        r = set_term(pmu, term, value, attr, error);
                else if (!gives_value(typed_terms, term))
                        r = error_set(error, -EINVAL, "'%s' needs a value for '%s', as in %s/%s,%s=1/", alias,
                                      term, pmu->name, alias, term);
        }
        return MIN(r, 0);
}

int pmu_encode(const struct pmu *pmu, const char *terms, struct perf_event_attr *attr, struct error *error)
{
        if (pmu->kind == PMU_UNCORE)
                return pmu_refuse_uncore(pmu->name, error);

        _cleanup_free_ char *copy = strdup(terms);
        if (!copy)
                return error_memory(error);

        attr->type = pmu->type;
        for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
                const char *term = strsep(&value, "=");
                term += strspn(term, " ");
                int r = !value && pmu_has_alias(pmu, term) ? set_alias(pmu, term, terms, attr, error)
                                                           : set_term(pmu, term, value, attr, error);
                if (r < 0)
                        return r;
        }
        return 0;
}

bool pmu_lacks_common_event(const struct pmu *pmu, uint64_t code)
{
        enum {
                ARM_COMMON_EVENTS = 0x40
        };
        _cleanup_(strings_done) struct strings aliases = {};

        if (!startswith(pmu->name, "armv") || code >= ARM_COMMON_EVENTS ||
            pmu_list_aliases(pmu, &aliases) < 0)
                return false;
        for (size_t i = 0; i < aliases.count; i++) {
                struct perf_event_attr attr = {};
                struct error ignored;
                if (pmu_encode(pmu, aliases.items[i], &attr, &ignored) >= 0 && attr.config == code)
                        return false;
        }
        return aliases.count > 0;
}
