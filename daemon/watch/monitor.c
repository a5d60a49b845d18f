#include "daemon/watch/state.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "counter/machine.h"

#define SLOW_ATTACH (2 * NSEC_PER_MSEC)

static int choose_engine(struct monitor *monitor, enum engine_kind kind, uint64_t buffer_size,
                         struct error *error)
{
        if (kind != ENGINE_FD) {
                int r = bpf_engine_new(monitor->roster.tracker, buffer_size, &monitor->engine, error);
                if (r >= 0 || kind == ENGINE_BPF)
                        return r;

                monitor->bpf_refusal = malloc(sizeof(*error));
                if (!monitor->bpf_refusal)
                        return error_memory(error);
                *monitor->bpf_refusal = *error;
        }
        monitor->user_only = machine_user_only();
        return fd_engine_new(monitor->roster.tracker, &monitor->engine, error);
}

void monitor_free(struct monitor *monitor)
{
        if (!monitor)
                return;
        while (monitor->watches)
                monitor_drop(monitor, monitor->watches);
        if (monitor->engine) {
                monitor_rearm(monitor);
                monitor->engine->ops->free(monitor->engine);
        }
        roster_done(&monitor->roster);
        strings_done(&monitor->known_metrics);
        free(monitor->bpf_refusal);
        free(monitor);
}

DEFINE_CLEANUP(struct monitor *, monitor_free)

int monitor_new(enum engine_kind kind, uint64_t buffer_size, struct monitor **ret, struct error *error)
{
        _cleanup_(monitor_freep) struct monitor *monitor = calloc(1, sizeof(*monitor));
        if (!monitor || roster_init(&monitor->roster) < 0)
                return error_memory(error);

        int r = choose_engine(monitor, kind, buffer_size, error);
        if (r < 0)
                return r;

        monitor->slots.engine = monitor->engine;
        *ret = TAKE_PTR(monitor);
        return 0;
}

struct engine *monitor_engine(const struct monitor *monitor)
{
        return monitor->engine;
}

const struct error *monitor_bpf_refusal(const struct monitor *monitor)
{
        return monitor->bpf_refusal;
}

bool monitor_is_counting(const struct monitor *monitor)
{
        return monitor->engine_started;
}

void monitor_listen(struct monitor *monitor, const struct monitor_listener *listener)
{
        monitor->listener = listener ? *listener : (struct monitor_listener){ 0 };
}

static void tell_changed(const struct monitor *monitor, struct watch *watch)
{
        if (monitor->listener.changed && watch->info.id > 0)
                monitor->listener.changed(monitor->listener.context, watch);
}

static void add_demand(struct demand *sum, const struct demand *demand)
{
        sum->per_cpu |= demand->per_cpu;
        sum->runs |= demand->runs;
        sum->owners |= demand->owners;
        for (size_t kind = 0; kind < LATENCY_KINDS; kind++)
                sum->latency[kind] |= demand->latency[kind];
}

/* With `demand`, the engine also prepares to meet it and that of the running watches. */
static int collect(struct monitor *monitor, struct demand *demand, struct error *error)
{
        struct engine *engine = monitor->engine;
        struct watch *watch;

        if (demand)
                DL_FOREACH2(monitor->roster.running, watch, next_running)
                        add_demand(demand, &watch->demand);
        engine->as_of = 0;
        int r = demand ? engine->ops->prepare(engine, demand, error) : engine->ops->collect(engine, error);
        tracker_publish(monitor->roster.tracker);
        monitor->now = engine->as_of ?: clock_ns(CLOCK_MONOTONIC);

        bool lost = TAKE(monitor->lost_seen, engine->lost) != engine->lost;
        DL_FOREACH2(monitor->roster.running, watch, next_running) {
                if (lost)
                        watch_mark_lost(watch);
                watch_settle(watch, monitor->now);
        }
        if (monitor->listener.collected)
                monitor->listener.collected(monitor->listener.context, monitor->now);
        return r;
}

static void close_window(struct monitor *monitor, struct watch *watch)
{
        if (!watch->info.running)
                return;
        roster_dismiss(&monitor->roster, watch);
        slots_release(&monitor->slots, watch->plan, watch->slots);
        tell_changed(monitor, watch);
}

static struct watch *first_with_scope_ended(const struct monitor *monitor)
{
        struct watch *watch = monitor->roster.running;
        while (watch && !watch->scope_ended)
                watch = watch->next_running;
        return watch;
}

static int collect_and_end(struct monitor *monitor, struct error *error)
{
        int r = collect(monitor, NULL, error), ended = 0;

        /* A thread's last work may be reported a collection after its exit. */
        for (struct watch *watch; r >= 0 && (watch = first_with_scope_ended(monitor)); ended++) {
                r = collect(monitor, NULL, error);
                close_window(monitor, watch);
        }
        return r < 0 ? r : ended;
}

int monitor_refresh(struct monitor *monitor, struct error *error)
{
        int r = monitor->engine_started ? collect_and_end(monitor, error) : 0;
        if (r > 0)
                monitor_rearm(monitor);
        return MIN(r, 0);
}

int monitor_wake(struct monitor *monitor, struct error *error)
{
        int r = monitor_refresh(monitor, error);
        if (r < 0 || monitor->engine_started)
                return r;

        r = monitor->engine->ops->start(monitor->engine, error);
        monitor->engine_started = r >= 0;
        tracker_publish(monitor->roster.tracker);
        return r;
}

static void tell_selected(const struct monitor *monitor)
{
        if (monitor->engine->ops->selected)
                monitor->engine->ops->selected(monitor->engine);
}

void monitor_rearm(struct monitor *monitor)
{
        struct error ignored;

        if (monitor->roster.running) {
                /* If it fails, the engine goes on counting more than is needed. */
                (void) collect(monitor, &(struct demand){ 0 }, &ignored);
                tell_selected(monitor);
        } else if (TAKE(monitor->engine_started, false)) {
                monitor->engine->ops->stop(monitor->engine);
                tracker_publish(monitor->roster.tracker);
        }
}

static bool mentions_option(const struct watch_spec *spec)
{
        for (size_t i = 0; i < spec->events.count; i++)
                if (strchr(spec->events.items[i], '@'))
                        return true;
        return spec->metrics.count > 0;
}

int monitor_equip(struct monitor *monitor, struct watch *watch)
{
        watch->roster = &monitor->roster;
        return monitor->listener.collected && watch->info.origin != WATCH_TRANSIENT ? watch_keep_steps(watch)
                                                                                    : 0;
}

int monitor_draft(struct monitor *monitor, const struct watch_request *request,
                  const struct strings *known_metrics, struct watch **ret, struct strings *notes,
                  struct error *error)
{
        const struct engine_ops *ops = monitor->engine->ops;
        _cleanup_(topology_done) struct topology topology = { 0 };
        int r = ops->follows_runs && mentions_option(request->spec) ? machine_topology(&topology, error) : 0;
        if (r < 0)
                return r;

        const struct plan_spec plan_spec = {
                .known_metrics = known_metrics,
                .topology = ops->follows_runs ? &topology : NULL,
                .no_latency = !ops->follows_runs,
                .hardware_defaults = request->hardware_defaults,
                .user_only = monitor->user_only,
        };
        struct watch *watch;
        r = watch_new(request->spec, plan_spec, &watch, notes, error);
        if (r < 0)
                return r;

        watch->info.origin = request->origin;
        watch->info.creator = request->caller_uid;
        watch->demand.runs = request->runs && ops->follows_runs;
        watch->status = ops->polled ? STATUS_POLLED : 0;
        if (request->same_targets_as)
                scope_copy_targets(watch->scope, request->same_targets_as->scope);
        r = (monitor_equip(monitor, watch) < 0 ? error_memory(error) : 0)
                    ?: scope_resolve(watch->scope, monitor->engine, monitor->roster.tracker, request->caller_pid,
                          request->command_pid, error)
                    ?: slots_acquire(&monitor->slots, watch->plan, watch->slots, error);
        if (r < 0) {
                watch_free(watch);
                return r;
        }
        *ret = watch;
        return 0;
}

void monitor_discard(struct monitor *monitor, struct watch *draft)
{
        slots_release(&monitor->slots, draft->plan, draft->slots);
        watch_free(draft);
}

/* An engine that opens counters on thousands of threads takes a while, and counts few of them meanwhile.
 * Windows that were opened from zero at `began` then begin once more. */
static void attach_to_members(struct monitor *monitor, struct watch *const *watches, size_t count,
                              uint64_t began)
{
        struct error ignored;

        tell_selected(monitor);
        if (!monitor->engine->ops->selected || clock_ns(CLOCK_MONOTONIC) - began < SLOW_ATTACH ||
            collect(monitor, NULL, &ignored) < 0)
                return;
        for (size_t i = 0; i < count; i++)
                if (watches[i]->began == began && !watches[i]->scope_ended) {
                        uint32_t status = watches[i]->status;
                        watch_restart(watches[i], watches[i]->now);
                        watches[i]->status = status;
                }
}

/* The watches have their slots. A window begins before the collection that it counts from, and an answer
 * is as of after one, so no thread shows more time on a CPU than the window is long. */
static int open_windows(struct monitor *monitor, struct watch *const *watches, size_t count,
                        struct error *error)
{
        struct demand demand = { 0 };
        for (size_t i = 0; i < count; i++)
                add_demand(&demand, &watches[i]->demand);

        uint64_t began = clock_ns(CLOCK_MONOTONIC);
        int r = collect(monitor, &demand, error);
        if (r < 0)
                return r;
        began = MAX(began, monitor->engine->ready_at);

        for (size_t i = 0; i < count; i++) {
                struct watch *watch = watches[i];
                if (watch->info.running)
                        roster_dismiss(&monitor->roster, watch);
                roster_enlist(&monitor->roster, watch, began);
                /* What it names may have exited during that very collection. */
                if (scope_resolve(watch->scope, monitor->engine, monitor->roster.tracker, 0, 0, error) < 0)
                        watch->scope_ended = began;
        }
        attach_to_members(monitor, watches, count, began);
        return 0;
}

static int by_id(const struct watch *a, const struct watch *b)
{
        return a->info.id > b->info.id ? 1 : -1;
}

void monitor_insert(struct monitor *monitor, struct watch *watch)
{
        if (watch->info.origin != WATCH_TRANSIENT && watch->info.id == 0)
                watch->info.id = ++monitor->last_id;
        DL_INSERT_INORDER(monitor->watches, watch, by_id);
        tell_changed(monitor, watch);
}

int monitor_launch(struct monitor *monitor, struct watch *const *drafts, size_t count, struct error *error)
{
        int r = open_windows(monitor, drafts, count, error);

        for (size_t i = 0; i < count && r >= 0; i++)
                monitor_insert(monitor, drafts[i]);
        return r;
}

static struct watch *find_by_name(const struct monitor *monitor, const char *name)
{
        struct watch *newest = NULL;

        for (struct watch *watch = NULL; (watch = monitor_next(monitor, watch));)
                if (streq(watch->info.spec.name, name))
                        newest = watch;
        return newest;
}

static int check_room(const struct monitor *monitor, const char *name, struct error *error)
{
        size_t count = 0;

        int r = watch_name_check(name, error);
        if (r < 0)
                return r;
        if (find_by_name(monitor, name)) {
                error_set(error, -EEXIST, "there is already a watch '%s'", name);
                return error_remedy(error, -EEXIST, "choose another name, or first: perfctl remove %s", name);
        }
        for (const struct watch *watch = NULL; (watch = monitor_next(monitor, watch));)
                count++;
        if (count < WATCHES_MAX)
                return 0;

        error_set(error, -E2BIG, "there are as many watches as the limit of %d", WATCHES_MAX);
        return error_remedy(error, -E2BIG, "remove one: 'perfctl list' shows them");
}

int monitor_add(struct monitor *monitor, const struct watch_request *request, struct watch **ret,
                struct strings *notes, struct error *error)
{
        int r = request->origin == WATCH_TRANSIENT ? 0 : check_room(monitor, request->spec->name, error);
        if (r < 0)
                return r;

        struct watch *watch = NULL;
        r = monitor_wake(monitor, error)
                    ?: monitor_draft(monitor, request, &monitor->known_metrics, &watch, notes, error)
                    ?: monitor_launch(monitor, &watch, 1, error);
        if (r >= 0) {
                *ret = watch;
                return 0;
        }
        if (watch)
                monitor_discard(monitor, watch);
        monitor_rearm(monitor);
        return r;
}

int monitor_start(struct monitor *monitor, struct watch *watch, struct error *error)
{
        int r = monitor_wake(monitor, error)
                        ?: scope_resolve(watch->scope, monitor->engine, monitor->roster.tracker, 0, 0, error);
        if (r >= 0 && !watch->info.running)
                r = slots_acquire(&monitor->slots, watch->plan, watch->slots, error);
        if (r >= 0)
                r = open_windows(monitor, &watch, 1, error);
        if (r >= 0) {
                tell_changed(monitor, watch);
                return 0;
        }

        if (!watch->info.running)
                slots_release(&monitor->slots, watch->plan, watch->slots);
        monitor_rearm(monitor);
        return r;
}

int monitor_end(struct monitor *monitor, struct watch *watch, struct error *error)
{
        int r = monitor_refresh(monitor, error);
        if (r < 0 || !watch->info.running)
                return r;

        close_window(monitor, watch);
        monitor_rearm(monitor);
        return 0;
}

void monitor_drop(struct monitor *monitor, struct watch *watch)
{
        close_window(monitor, watch);
        if (monitor->listener.dropped && watch->info.id > 0)
                monitor->listener.dropped(monitor->listener.context, watch);
        DL_DELETE(monitor->watches, watch);
        watch_free(watch);
}

void monitor_remove(struct monitor *monitor, struct watch *watch)
{
        struct error ignored;

        /* The engine is owed a collection before it closes counters that other watches may have shared. */
        (void) monitor_end(monitor, watch, &ignored);
        bool still_running = watch->info.running;
        monitor_drop(monitor, watch);
        if (still_running)
                monitor_rearm(monitor);
}

void monitor_next_step(_unused_ struct monitor *monitor, struct watch *watch)
{
        watch_restart(watch, watch->now);
}

struct watch *monitor_next(const struct monitor *monitor, const struct watch *watch)
{
        struct watch *next = watch ? watch->next : monitor->watches;
        while (next && next->info.origin == WATCH_TRANSIENT)
                next = next->next;
        return next;
}

int monitor_find(const struct monitor *monitor, const char *id_or_name, struct watch **ret,
                 struct error *error)
{
        struct watch *watch = find_by_name(monitor, id_or_name);
        uint64_t id;

        if (!watch && parse_unsigned(id_or_name, UINT64_MAX, &id, error) == 0)
                while ((watch = monitor_next(monitor, watch)) && watch->info.id != id)
                        ;
        if (watch) {
                *ret = watch;
                return 0;
        }

        struct suggestion suggestion = { .typed = id_or_name };
        while ((watch = monitor_next(monitor, watch)))
                suggest_consider(&suggestion, watch->info.spec.name);
        error_set(error, -ENOENT, "there is no watch '%.64s'", id_or_name);
        error_remedy(error, -ENOENT, "'perfctl list' shows the watches, and 'perfctl add' makes one");
        return suggest_remedy(&suggestion, error, -ENOENT);
}

int32_t monitor_translate_id(struct monitor *monitor, int32_t caller_pid, int32_t id)
{
        int32_t ours;
        bool known = monitor->engine_started &&
                     monitor->engine->ops->translate_id(monitor->engine, caller_pid, id, &ours) >= 0;
        return known ? ours : id;
}
