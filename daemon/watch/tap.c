#include "daemon/watch/tap.h"

#include <utlist.h>

#include "base/cleanup.h"
#include "daemon/watch/state.h"

/* What a tap knows of one member of its watch. */
struct tapped {
        uint64_t id; /* 0 until there was room to tell of it */
        uint64_t began, ended;
};

static uint64_t since_origin(const struct tap *tap, uint64_t time)
{
        return time - MIN(time, tap->origin);
}

static void tell_leave(struct tap *tap, const struct tapped *tapped)
{
        if (tapped->id > 0 && tapped->ended > 0)
                trace_pack(tap->packer, &(struct trace_record){
                                                .kind = TRACE_LEAVE,
                                                .leave = { tapped->id, since_origin(tap, tapped->ended) } });
}

static void tell_enter(const struct watch *watch, struct tapped *tapped, const struct span *span)
{
        const struct thread *thread = span->thread;
        char unit[UNIT_NAME_SIZE], pool[POOL_NAME_SIZE];
        struct tap *tap = watch->tap;

        unit_name(span->identity.cgroup, unit);
        pool_name(watch->roster->pools, &span->identity, pool);
        tapped->id = ++tap->last_span;
        const struct trace_enter enter = {
                .span = tapped->id,
                .time = since_origin(tap, tapped->began),
                .thread = thread->serial,
                .process = thread->process->serial,
                .tid = thread->tid,
                .pid = thread->process->pid,
                .labels = { span->identity.name, span->identity.process, pool, unit },
        };
        trace_pack(tap->packer, &(struct trace_record){ .kind = TRACE_ENTER, .enter = enter });
        tell_leave(tap, tapped);
}

struct tapped *tap_enter(const struct watch *watch, const struct span *span, uint64_t time)
{
        struct tapped *tapped = malloc(sizeof(*tapped));
        if (!tapped) {
                watch->tap->dropped_spans++;
                return NULL;
        }

        *tapped = (struct tapped){ .began = time };
        if (tap_has_room(watch->tap))
                tell_enter(watch, tapped, span);
        return tapped;
}

/* A span that has been told of is also ended, room or not: there are only so many. */
void tap_leave(const struct watch *watch, struct tapped *tapped, uint64_t time)
{
        tapped->ended = time;
        tell_leave(watch->tap, tapped);
}

void tap_release(const struct watch *watch, struct tapped *tapped)
{
        if (tapped->id > 0)
                trace_pack(watch->tap->packer,
                           &(struct trace_record){ .kind = TRACE_RELEASE, .leave.span = tapped->id });
        else
                watch->tap->dropped_spans++;
        free(tapped);
}

static struct trace_value run_value(const struct watch *watch, size_t column, const struct sample *sample)
{
        size_t source = watch->tap->sources[column];
        if (!(watch->tap->columns[column].flags & TRACE_IN_RUNS) || watch->slots[source] == NO_SLOT)
                return (struct trace_value){ .kind = TRACE_NA };

        const struct cpus *cpus = plan_source(watch->plan, source)->cpus;
        if (cpus && !cpus_has(cpus, (uint32_t) sample->cpu))
                return (struct trace_value){ .kind = TRACE_COUNT };

        const struct reading *reading = &sample->readings[watch->slots[source]];
        bool partial = reading->running < reading->enabled;
        if (reading->value > TRACE_COUNT_MAX || (partial && reading->running == 0 && reading->value == 0))
                return (struct trace_value){ .kind = TRACE_NA };
        return (struct trace_value){ .kind = partial ? TRACE_PARTIAL : TRACE_COUNT, .count = reading->value };
}

void tap_count(const struct watch *watch, struct tapped *tapped, const struct span *span,
               const struct sample *sample)
{
        struct tap *tap = watch->tap;
        size_t n_columns = tap->packer->n_columns;
        struct trace_value values[TRACE_COLUMNS_MAX];

        for (size_t i = 0; i < n_columns; i++)
                values[i] = run_value(watch, i, sample);

        /* Of merged runs, the engine knows only the sum. */
        if (sample->merged > 0 || !tapped || !tap_has_room(tap)) {
                tap->dropped_runs += sample->merged + UINT64_C(1);
                for (size_t i = 0; i < n_columns; i++)
                        tap->unshown[i].count = MIN(tap->unshown[i].count + values[i].count, TRACE_COUNT_MAX);
                return;
        }

        if (tapped->id == 0)
                tell_enter(watch, tapped, span);
        const struct trace_run run = {
                .span = tapped->id,
                .start = since_origin(tap, sample->start),
                .duration = sample->duration,
                .waited = sample->waited,
                .cpu = (uint32_t) sample->cpu,
                .continues = sample->continues,
        };
        trace_pack(tap->packer, &(struct trace_record){ .kind = TRACE_RUN, .run = run, .values = values });
        tap->unsynced = true;
}

void tap_sync(const struct watch *watch)
{
        struct tap *tap = watch->tap;

        if (TAKE(tap->unsynced, false))
                trace_pack(tap->packer, &(struct trace_record){ .kind = TRACE_SYNC,
                                                                .sync = since_origin(tap, watch->now) });
}

int monitor_check_taps(const struct monitor *monitor, struct error *error)
{
        const struct watch *other;
        size_t count = 0;

        DL_FOREACH2(monitor->roster.running, other, next_running)
                count += other->demand.runs;
        if (count < TAPS_MAX)
                return 0;

        error_set(error, -E2BIG, "as many traces are running as the limit of %d", TAPS_MAX);
        return error_remedy(error, -E2BIG, "wait for one to end");
}

uint64_t watch_began(const struct watch *watch)
{
        return watch->began;
}

void watch_set_tap(struct watch *watch, struct tap *tap)
{
        tap->origin = watch->began;
        roster_set_tap(watch, tap);
}
