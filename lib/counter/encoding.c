#include "counter/encoding.h"

#include <linux/hw_breakpoint.h>

#include "base/cleanup.h"
#include "base/suggest.h"
#include "counter/folder.h"
#include "counter/modifier.h"
#include "counter/names.h"
#include "counter/pmu.h"
#include "counter/tracepoint.h"
#include "counter/vendor.h"
#include "metric/known.h"

/* One name on its way. Each encode_*() returns -ENOENT if the name is not of its kind. */
struct lookup {
        const char *root;
        const char *name;
        const char *base; /* the name less its modifiers */
        const char *modifiers;
        bool kernel_only; /* happens only with kernel registers, so that :u would read 0 */
        struct encoding encoding;
        struct error *error;
};

static struct variant *add_variant(struct lookup *lookup, const struct perf_event_attr *attr)
{
        struct variant *variant = &lookup->encoding.variants[lookup->encoding.n_variants++];

        *variant = (struct variant){ .attr = *attr, .everywhere = true };
        variant->attr.size = sizeof(*attr);
        return variant;
}

static bool is_generic_hardware(uint32_t type)
{
        return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}

/* Gives one core PMU its variant of a hardware event. */
static void add_core_variant(struct lookup *lookup, const struct cores *cores, const struct pmu *core,
                             const struct perf_event_attr *attr)
{
        struct variant *variant = add_variant(lookup, attr);

        if (cores->count < 2)
                return;
        variant->everywhere = false;
        variant->cpus = core->cpus;
        if (is_generic_hardware(attr->type))
                variant->attr.config |= (uint64_t) core->type << PERF_PMU_TYPE_SHIFT;
        else
                variant->attr.type = core->type;
}

static int add_on_every_core(struct lookup *lookup, const struct perf_event_attr *attr)
{
        struct cores cores;

        int r = pmu_load_cores(lookup->root, &cores, lookup->error);
        if (r < 0)
                return r;
        if (cores.count == 0)
                add_variant(lookup, attr);
        for (size_t i = 0; i < cores.count; i++)
                add_core_variant(lookup, &cores, &cores.pmus[i], attr);
        return 0;
}

/* Adds an event of the PMU that has this type, which need not be a core PMU. */
static int add_on_pmu(struct lookup *lookup, uint32_t type, const struct perf_event_attr *attr)
{
        struct encoding *encoding = &lookup->encoding;
        struct cores cores;

        int r = pmu_load_cores(lookup->root, &cores, lookup->error);
        if (r < 0)
                return r;

        for (size_t i = 0; i < cores.count; i++)
                if (cores.pmus[i].type == type)
                        add_core_variant(lookup, &cores, &cores.pmus[i], attr);
                else
                        encoding->absent[encoding->n_absent++] = cores.pmus[i].type;
        if (encoding->n_variants == 0) {
                encoding->n_absent = 0;
                add_variant(lookup, attr);
        }
        return 0;
}

/* As in perf, the CPU's counters leave out guests unless a modifier says otherwise. */
static struct perf_event_attr core_attr(uint32_t type, uint64_t config)
{
        return (struct perf_event_attr){ .type = type, .config = config, .exclude_guest = 1 };
}

static int encode_generic(struct lookup *lookup)
{
        uint32_t type = PERF_TYPE_RAW;
        uint64_t config;

        if (raw_code_parse(lookup->base, &config) < 0 && !names_find_generic(lookup->base, &type, &config))
                return -ENOENT;
        if (type == KNOWN_TYPE_SCHEDULER)
                return error_set(lookup->error, -EINVAL, "it comes from the scheduler and takes no modifier");

        if (type == PERF_TYPE_SOFTWARE) {
                add_variant(lookup, &(struct perf_event_attr){ .type = type, .config = config });
                return 0;
        }
        const struct perf_event_attr attr = core_attr(type, config);
        return add_on_every_core(lookup, &attr);
}

static int refuse_missing_pmu(struct lookup *lookup, const char *name)
{
        _cleanup_(strings_done) struct strings pmus = {};
        struct suggestion suggestion = { .typed = name };

        if (startswith(name, "uncore_"))
                return pmu_refuse_uncore(name, lookup->error);
        if (pmu_list(lookup->root, &pmus) < 0 || strings_add(&pmus, "cpu") < 0)
                return error_memory(lookup->error);
        for (size_t i = 0; i < pmus.count; i++)
                if (!streq(pmus.items[i], name))
                        suggest_consider(&suggestion, pmus.items[i]);

        /* A list written for another machine stays usable here; a slip of the finger is wrong usage. */
        bool plausible = folder_entry_valid(name) && (suggestion.count == 0 || startswith(name, "cpu"));
        int code = plausible ? -ENODATA : -EINVAL;
        error_set(lookup->error, code, "this machine has no PMU named '%s'", name);
        error_remedy(lookup->error, code, "its PMUs are listed in " PMU_FOLDER);
        return suggest_remedy(&suggestion, lookup->error, code);
}

static int encode_terms(struct lookup *lookup, const struct pmu *pmu, const char *terms)
{
        struct perf_event_attr attr = { .exclude_guest = pmu->kind == PMU_CORE };
        uint32_t type;
        uint64_t config;

        /* cpu_core/cycles/ is the generic event on that PMU alone. */
        if (pmu->kind == PMU_CORE && !pmu_has_alias(pmu, terms) &&
            names_find_generic(terms, &type, &config) && is_generic_hardware(type))
                attr = core_attr(type, config);
        else {
                int r = pmu_encode(pmu, terms, &attr, lookup->error);
                if (r < 0)
                        return r;
        }
        return add_on_pmu(lookup, pmu->type, &attr);
}

static int encode_pmu(struct lookup *lookup)
{
        if (!strchr(lookup->base, '/'))
                return -ENOENT;

        _cleanup_free_ char *copy = strdup(lookup->base);
        if (!copy)
                return error_memory(lookup->error);

        char *rest = copy;
        const char *name = strsep(&rest, "/");
        const char *terms = strsep(&rest, "/");
        if (!rest || *rest || !*terms)
                return error_set(lookup->error, -EINVAL, "expected PMU/EVENT/ or PMU/TERM=VALUE,.../");
        if (!modifiers_valid(lookup->modifiers))
                return modifiers_refuse(lookup->modifiers, lookup->error);

        struct pmu pmu;
        int r = pmu_load(lookup->root, name, &pmu);
        if (r == -ENOENT)
                return refuse_missing_pmu(lookup, name);
        if (r < 0)
                return error_system(lookup->error, r, "cannot read " PMU_FOLDER "/%s", name);
        return encode_terms(lookup, &pmu, terms);
}

/* An alias from sysfs without its PMU: on every core PMU that has it, else on the first other one. */
static int encode_alias(struct lookup *lookup)
{
        struct encoding *encoding = &lookup->encoding;
        struct cores cores;

        int r = pmu_load_cores(lookup->root, &cores, lookup->error);
        for (size_t i = 0; r >= 0 && i < cores.count; i++) {
                struct perf_event_attr attr = core_attr(0, 0);
                if (!pmu_has_alias(&cores.pmus[i], lookup->base))
                        encoding->absent[encoding->n_absent++] = cores.pmus[i].type;
                else if ((r = pmu_encode(&cores.pmus[i], lookup->base, &attr, lookup->error)) >= 0)
                        add_core_variant(lookup, &cores, &cores.pmus[i], &attr);
        }
        if (r < 0 || encoding->n_variants > 0)
                return r;
        encoding->n_absent = 0;

        _cleanup_(strings_done) struct strings names = {};
        if (pmu_list(lookup->root, &names) < 0)
                return error_memory(lookup->error);
        for (size_t i = 0; i < names.count; i++) {
                struct pmu pmu;
                if (pmu_load(lookup->root, names.items[i], &pmu) >= 0 && pmu_has_alias(&pmu, lookup->base))
                        return encode_terms(lookup, &pmu, lookup->base);
        }
        return -ENOENT;
}

/* mem:ADDRESS[/LENGTH][:ACCESS] */
static int encode_breakpoint(struct lookup *lookup)
{
        if (!startswith(lookup->base, "mem:"))
                return -ENOENT;

        _cleanup_free_ char *copy = strdup(lookup->base + strlen("mem:"));
        if (!copy)
                return error_memory(lookup->error);

        char *access = copy, *length_text = strsep(&access, ":");
        const char *address_text = strsep(&length_text, "/"), *kinds = access ? access : "rw";
        uint32_t type = (strchr(kinds, 'r') ? HW_BREAKPOINT_R : 0) |
                        (strchr(kinds, 'w') ? HW_BREAKPOINT_W : 0) |
                        (strchr(kinds, 'x') ? HW_BREAKPOINT_X : 0);
        uint64_t address, length = type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;

        if (number_parse(address_text, &address) < 0 ||
            (length_text && number_parse(length_text, &length) < 0) || type == 0 ||
            kinds[strspn(kinds, "rwx")])
                return error_set(lookup->error, -EINVAL, "expected mem:ADDRESS[/LENGTH][:rwx]");

        add_variant(lookup, &(struct perf_event_attr){ .type = PERF_TYPE_BREAKPOINT,
                                                       .bp_type = type,
                                                       .bp_addr = address,
                                                       .bp_len = length });
        return 0;
}

static int check_implemented(const struct lookup *lookup, const struct perf_event_attr *attr)
{
        struct cores cores;
        int r = pmu_load_cores(lookup->root, &cores, lookup->error);

        for (size_t i = 0; r >= 0 && attr->type == PERF_TYPE_RAW && i < cores.count; i++)
                if (pmu_lacks_common_event(&cores.pmus[i], attr->config)) {
                        error_set(lookup->error, -ENODATA, "%s does not implement it", cores.pmus[i].name);
                        return error_remedy(lookup->error, -ENODATA, "'perfctl events' lists what it does");
                }
        return r;
}

static int encode_vendor(struct lookup *lookup)
{
        struct perf_event_attr attr;

        /* libpfm4 has the first say on the letters: in its names, :e and :S are a flag and a mask. */
        int r = vendor_encode(lookup->name, &attr, lookup->error);
        if (r >= 0)
                lookup->modifiers = "";
        else if (*lookup->modifiers)
                r = vendor_encode(lookup->base, &attr, lookup->error);
        if (r == -EINVAL && !lookup->error->remedy[0])
                return names_suggest(lookup->root, lookup->base, lookup->error, r);
        if (r >= 0)
                r = check_implemented(lookup, &attr);
        if (r < 0)
                return r;

        if (is_generic_hardware(attr.type))
                return add_on_every_core(lookup, &attr);
        lookup->kernel_only = attr.type == PERF_TYPE_TRACEPOINT;
        return add_on_pmu(lookup, attr.type, &attr);
}

static int encode_tracepoint(struct lookup *lookup)
{
        struct tracepoint tracepoint;

        int r = tracepoint_find(lookup->root, lookup->base, &tracepoint, lookup->error);
        if (r < 0)
                return r;
        add_variant(lookup,
                    &(struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = tracepoint.id });
        lookup->kernel_only = !tracepoint.in_user_space;
        return 0;
}

/* FIRST:SECOND is a generic event with a wrong modifier, a tracepoint, or a vendor's event and its mask. */
static int encode_with_colon(struct lookup *lookup)
{
        const char *colon = strchr(lookup->base, ':');
        if (!colon)
                return -ENOENT;
        if (known_event_find(lookup->base, (size_t) (colon - lookup->base)))
                return modifiers_refuse(colon, lookup->error);

        int r = encode_tracepoint(lookup);
        if (r != -ENODATA)
                return r;

        /* Without tracefs, tell them apart by spelling: tracepoints are in lower case. */
        const struct error no_tracefs = *lookup->error;
        r = encode_vendor(lookup);
        if (r != -ENOENT || lookup->base[0] < 'a')
                return r;
        *lookup->error = no_tracefs;
        return -ENODATA;
}

static int refuse_unknown(struct lookup *lookup)
{
        struct error *error = lookup->error;

        error_set(error, -EINVAL, "unknown event '%s'", lookup->name);
        if (streq(lookup->base, "duration_time"))
                return error_remedy(error, -EINVAL, "the column 'time' is in every sheet");
        if (strpbrk(lookup->base, "*?"))
                return error_remedy(error, -EINVAL,
                                    "an event is one column: name each; 'perfctl events %s' "
                                    "lists them",
                                    lookup->base);
        error_remedy(error, -EINVAL, "'perfctl events' lists the names; a raw code such as r01c2 needs none");
        return names_suggest(lookup->root, lookup->base, error, -EINVAL);
}

static int finish_variant(struct lookup *lookup, struct perf_event_attr *attr)
{
        modifiers_apply(lookup->modifiers, attr);

        /* The clocks count all time on a CPU whatever is excluded, and this way anyone may open them. */
        if (attr_is_clock(attr)) {
                attr->exclude_kernel = 1;
                return 0;
        }

        bool kernel_only = lookup->kernel_only || attr_counts_switches(attr);
        if (!attr->exclude_kernel || !(kernel_only || (attr_is_software(attr) && attr->exclude_user)))
                return 0;
        error_set(lookup->error, -ENODATA, "it happens %s, so with this modifier it would always read 0",
                  kernel_only ? "only in the kernel" : "in user space or the kernel");
        return error_remedy(lookup->error, -ENODATA, "leave out the modifier");
}

int encoding_from_tree(const char *root, const char *name, struct encoding *ret, struct error *error)
{
        /* Cheapest first: libpfm4 is loaded only for a name that nothing else knows. */
        static int (*const encoders[])(struct lookup *) = {
                encode_generic, encode_breakpoint, encode_pmu, encode_with_colon, encode_alias, encode_vendor,
        };

        size_t base_length = modifiers_offset(name);
        _cleanup_free_ char *base = strndup(name, base_length);
        if (!base)
                return error_memory(error);

        struct lookup lookup = {
                .root = root, .name = name, .base = base, .modifiers = name + base_length, .error = error
        };
        int r = -ENOENT;
        for (size_t i = 0; r == -ENOENT && i < ELEMENTSOF(encoders); i++)
                r = encoders[i](&lookup);
        if (r == -ENOENT)
                return refuse_unknown(&lookup);

        for (size_t i = 0; r >= 0 && i < lookup.encoding.n_variants; i++)
                r = finish_variant(&lookup, &lookup.encoding.variants[i].attr);
        if (r < 0)
                return error_prefix(error, r, "cannot count %s", name);

        *ret = lookup.encoding;
        return 0;
}

int encoding_from_name(const char *name, struct encoding *ret, struct error *error)
{
        return encoding_from_tree("", name, ret, error);
}
