#include "daemon/watch/window.h"

#include "base/cleanup.h"
#include "daemon/watch/slots.h"
#include "daemon/watch/tap.h"

static const size_t live_limits[VIEW_COUNT] = {
        [VIEW_TOTAL] = 0, /* its one row is `other` */
        [VIEW_POOL] = 16384, [VIEW_PROCESS] = 262144, [VIEW_CGROUP] = 16384, [VIEW_THREAD] = 262144,
};

void watch_free(struct watch *watch)
{
        if (!watch)
                return;
        for (size_t view = 0; view < VIEW_COUNT; view++)
                rows_done(&watch->views[view]);
        opening_done(&watch->opening);
        series_set_done(&watch->step);
        buffer_done(&watch->machine);
        free(watch->slots);
        plan_free(watch->plan);
        scope_free(watch->scope);
        strings_done(&watch->definitions);
        watch_spec_done(&watch->info.spec);
        free(watch);
}

DEFINE_CLEANUP(struct watch *, watch_free)

static bool mentions(const struct strings *texts, const char *definition)
{
        for (size_t i = 0; i < texts->count; i++)
                if (memmem(texts->items[i], strlen(texts->items[i]), definition, strcspn(definition, "=")))
                        return true;
        return false;
}

/* Those NAME=FORMULA that the spec's metrics name, directly or through one another. */
static int definitions_used(const struct watch_spec *spec, const struct strings *known, struct strings *ret)
{
        for (size_t i = 0; i < known->count; i++) {
                const char *definition = known->items[i];
                if (strings_contain(ret, definition) ||
                    !(mentions(&spec->metrics, definition) || mentions(ret, definition)))
                        continue;
                if (strings_add(ret, definition) < 0)
                        return -ENOMEM;
                i = SIZE_MAX; /* once more from the first */
        }
        return 0;
}

bool watch_is_defined_by(const struct watch *watch, const struct watch_spec *spec,
                         const struct strings *known_metrics)
{
        _cleanup_(strings_done) struct strings definitions = { 0 };

        return watch_spec_equal(&watch->info.spec, spec) &&
               definitions_used(spec, known_metrics, &definitions) == 0 &&
               strings_equal(&definitions, &watch->definitions);
}

int watch_new(const struct watch_spec *spec, struct plan_spec plan_spec, struct watch **ret,
              struct strings *notes, struct error *error)
{
        _cleanup_(watch_freep) struct watch *watch = calloc(1, sizeof(*watch));
        if (!watch || watch_spec_copy(spec, &watch->info.spec) < 0 ||
            definitions_used(spec, plan_spec.known_metrics, &watch->definitions) < 0)
                return error_memory(error);

        plan_spec.events = &spec->events;
        plan_spec.metrics = &spec->metrics;
        int r = scope_new(&spec->selector, &watch->scope, notes, error)
                        ?: plan_new(&plan_spec, &watch->plan, error);
        if (r < 0)
                return r;

        watch->demand.owners = spec->selector.users.count > 0;
        size_t n_sources = plan_source_count(watch->plan);
        for (size_t i = 0; i < n_sources; i++) {
                const struct source *source = plan_source(watch->plan, i);
                watch->demand.per_cpu |= source->cpus != NULL;
                watch->demand.latency[source_latency_kind(source)] |= source->latency;
        }

        plan_spec_pack_machine(&plan_spec, &watch->machine);
        watch->slots = malloc(n_sources + 1);
        if (!watch->slots || watch->machine.failed)
                return error_memory(error);
        memset(watch->slots, NO_SLOT, n_sources);
        for (size_t view = 0; view < VIEW_COUNT; view++)
                if (rows_init(&watch->views[view], watch->plan, live_limits[view]) < 0)
                        return error_memory(error);

        *ret = TAKE_PTR(watch);
        return 0;
}

int watch_keep_steps(struct watch *watch)
{
        return series_set_init(&watch->step, watch->plan, live_limits[VIEW_POOL]);
}

void watch_restart(struct watch *watch, uint64_t time)
{
        for (size_t view = 0; view < VIEW_COUNT; view++)
                rows_restart(&watch->views[view], time);
        opening_done(&watch->opening);
        watch->opening = (struct opening){ .restarted = watch->now > 0 };
        watch->began = watch->now = time;
        watch->status &= STATUS_POLLED;
}

void watch_settle(struct watch *watch, uint64_t now)
{
        watch->now = MAX(watch->now, watch->scope_ended ?: now);
        if (watch->tap)
                tap_sync(watch);
        series_set_advance(&watch->step, watch->now);
        for (size_t view = 0; view < VIEW_COUNT; view++)
                if (rows_settle(&watch->views[view]) < 0)
                        watch_mark_lost(watch);
}

static int load_row(struct row *row, const struct tally *tally, const struct extent *extent)
{
        row->worked = true;
        row->threads += extent->threads;
        row->lifetime += extent->lifetime;
        return tally_merge(row->tally, tally);
}

int watch_load_total(struct watch *watch, const struct tally *tally, const struct extent *extent,
                     uint32_t status)
{
        watch->now = extent->time;
        watch->status = status;
        return load_row(watch->views[VIEW_TOTAL].other, tally, extent);
}

int watch_load_pool(struct watch *watch, const char *unit, const char *process, const char *pool,
                    const struct tally *tally, const struct extent *extent)
{
        struct row_key key;

        key.ids = (struct row_ids){ 0 };
        key.labels_size = 0;
        row_key_add(&key, unit);
        row_key_add(&key, process);
        row_key_add(&key, pool);

        struct row *row = rows_acquire(&watch->views[VIEW_POOL], &key);
        int r = load_row(row, tally, extent);
        rows_release(&watch->views[VIEW_POOL], row);
        return r;
}

const struct watch_info *watch_info(const struct watch *watch)
{
        return &watch->info;
}

const struct plan *watch_plan(const struct watch *watch)
{
        return watch->plan;
}

uint64_t watch_time(const struct watch *watch)
{
        return watch->now - watch->began;
}

uint32_t watch_status(const struct watch *watch)
{
        return watch->status;
}

uint64_t watch_threads(const struct watch *watch)
{
        return watch->views[VIEW_TOTAL].other->threads;
}

int32_t watch_awaited_id(const struct watch *watch, bool *ret_is_thread)
{
        return watch->info.running ? scope_remaining_id(watch->scope, ret_is_thread) : 0;
}
