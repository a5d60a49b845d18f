/* A watch's definition as bytes. */
#include "base/cleanup.h"
#include "counter/machine.h"
#include "daemon/watch/saved.h"
#include "daemon/watch/window.h"

static const size_t spec_lists[] = {
        offsetof(struct watch_spec, selector.threads), offsetof(struct watch_spec, selector.processes),
        offsetof(struct watch_spec, selector.users),   offsetof(struct watch_spec, selector.units),
        offsetof(struct watch_spec, selector.cgroups), offsetof(struct watch_spec, selector.pids),
        offsetof(struct watch_spec, selector.tids),    offsetof(struct watch_spec, events),
        offsetof(struct watch_spec, metrics),
};

DEFINE_CLEANUP(struct watch *, watch_free)

static struct strings *spec_list(const struct watch_spec *spec, size_t index)
{
        return (struct strings *) ((const char *) spec + spec_lists[index]);
}

static void pack_strings(const struct strings *strings, struct buffer *out)
{
        pack_number(out, strings->count);
        for (size_t i = 0; i < strings->count; i++)
                pack_text(out, strings->items[i]);
}

static int unpack_strings(struct unpacker *in, struct strings *strings)
{
        for (uint64_t left = unpack_number(in, unpacker_left(in)); left > 0; left--)
                if (strings_add(strings, unpack_text(in)) < 0)
                        return -ENOMEM;
        return 0;
}

static void pack_cpus(const struct cpus *cpus, struct buffer *out)
{
        size_t words = ELEMENTSOF(cpus->bits);

        while (words > 0 && cpus->bits[words - 1] == 0)
                words--;
        pack_number(out, words);
        for (size_t i = 0; i < words; i++)
                pack_number(out, cpus->bits[i]);
}

static void unpack_cpus(struct unpacker *in, struct cpus *ret)
{
        *ret = (struct cpus){ 0 };
        for (size_t i = 0, words = unpack_number(in, ELEMENTSOF(ret->bits)); i < words; i++)
                ret->bits[i] = unpack_number(in, UINT64_MAX);
}

void plan_spec_pack_machine(const struct plan_spec *spec, struct buffer *out)
{
        const struct topology *topology = spec->topology;

        pack_number(out, spec->user_only);
        pack_number(out, spec->no_latency);
        pack_number(out, topology != NULL);
        if (!topology)
                return;
        pack_cpus(&topology->cpus, out);
        pack_number(out, topology->n_nodes);
        for (size_t i = 0; i < topology->n_nodes; i++) {
                pack_number(out, topology->nodes[i].number);
                pack_cpus(&topology->nodes[i].cpus, out);
        }
}

static int unpack_machine(struct unpacker *in, struct plan_spec *spec, struct topology *topology)
{
        spec->user_only = unpack_number(in, true);
        spec->no_latency = unpack_number(in, true);
        if (!unpack_number(in, true))
                return 0;

        spec->topology = topology;
        unpack_cpus(in, &topology->cpus);
        topology->n_nodes = unpack_number(in, unpacker_left(in));
        topology->nodes = calloc(topology->n_nodes + 1, sizeof(*topology->nodes));
        if (!topology->nodes)
                return -ENOMEM;
        for (size_t i = 0; i < topology->n_nodes; i++) {
                topology->nodes[i].number = (uint32_t) unpack_number(in, UINT32_MAX);
                unpack_cpus(in, &topology->nodes[i].cpus);
        }
        return 0;
}

void watch_pack_definition(const struct watch *watch, struct buffer *out)
{
        pack_text(out, watch->info.spec.name);
        pack_number(out, watch->info.origin == WATCH_ADDED);
        pack_number(out, watch->info.creator);
        for (size_t i = 0; i < ELEMENTSOF(spec_lists); i++)
                pack_strings(spec_list(&watch->info.spec, i), out);
        pack_strings(&watch->definitions, out);
        buffer_add(out, watch->machine.data, watch->machine.length);

        pack_number(out, plan_source_count(watch->plan));
        for (size_t i = 0; i < plan_source_count(watch->plan); i++) {
                const struct source *source = plan_source(watch->plan, i);
                pack_text(out, source->event);
                pack_number(out, source->unavailable != NULL);
                if (source->unavailable) {
                        pack_text(out, source->unavailable->message);
                        pack_text(out, source->unavailable->remedy);
                }
        }
}

int watch_info_from_definition(struct unpacker *in, struct watch_info *ret)
{
        *ret = (struct watch_info){ .spec.name = strdup(unpack_text(in)) };
        ret->origin = unpack_number(in, true) ? WATCH_ADDED : WATCH_FROM_CONFIG;
        ret->creator = (uint32_t) unpack_number(in, UINT32_MAX);
        for (size_t i = 0; i < ELEMENTSOF(spec_lists); i++)
                if (!ret->spec.name || unpack_strings(in, spec_list(&ret->spec, i)) < 0)
                        return -ENOMEM;
        return in->failed ? -EBADMSG : 0;
}

static int unpack_sources(struct unpacker *in, struct plan *plan)
{
        if (unpack_number(in, SIZE_MAX) != plan_source_count(plan))
                return -EBADMSG;

        for (size_t i = 0; i < plan_source_count(plan); i++) {
                struct error reason;
                if (!streq(unpack_text(in), plan_source(plan, i)->event))
                        return -EBADMSG;
                if (!unpack_number(in, true))
                        continue;
                error_set(&reason, 0, "%s", unpack_text(in));
                error_remedy(&reason, 0, "%s", unpack_text(in));
                if (plan_mark_unavailable(plan, i, &reason) < 0)
                        return -ENOMEM;
        }
        return in->failed ? -EBADMSG : 0;
}

static void watch_info_done(struct watch_info *info)
{
        watch_spec_done(&info->spec);
}

static int refuse(int code, struct error *error)
{
        if (code == -ENOMEM)
                return error_memory(error);
        return error_set(error, -EBADMSG,
                         "its stored definition is damaged, or no longer gives the same events");
}

int watch_from_definition(struct unpacker in, bool selects, struct watch **ret, struct error *error)
{
        _cleanup_(watch_info_done) struct watch_info info = { 0 };
        _cleanup_(strings_done) struct strings definitions = { 0 }, notes = { 0 };
        _cleanup_(topology_done) struct topology topology = { 0 };
        struct plan_spec plan_spec = { .known_metrics = &definitions };

        int r = watch_info_from_definition(&in, &info)
                        ?: unpack_strings(&in, &definitions) ?: unpack_machine(&in, &plan_spec, &topology);
        if (r < 0 || in.failed)
                return refuse(r, error);
        if (!selects)
                selector_spec_done(&info.spec.selector);

        _cleanup_(watch_freep) struct watch *watch = NULL;
        r = watch_new(&info.spec, plan_spec, &watch, &notes, error);
        if (r < 0)
                return r == -ENOMEM ? r : -EBADMSG;
        r = unpack_sources(&in, watch->plan);
        if (r < 0)
                return refuse(r, error);

        watch->info.origin = info.origin;
        watch->info.creator = info.creator;
        *ret = TAKE_PTR(watch);
        return 0;
}

bool watch_has_same_sources(const struct watch *a, const struct watch *b)
{
        size_t count = plan_source_count(a->plan);

        for (size_t i = 0; count == plan_source_count(b->plan) && i < count; i++) {
                const struct source *ours = plan_source(a->plan, i), *theirs = plan_source(b->plan, i);
                if (!streq(ours->event, theirs->event) || !ours->unavailable != !theirs->unavailable ||
                    !ours->cpus != !theirs->cpus ||
                    (ours->cpus && memcmp(ours->cpus, theirs->cpus, sizeof(struct cpus)) != 0))
                        return false;
        }
        return count == plan_source_count(b->plan);
}
