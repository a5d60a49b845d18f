#include "daemon/watch/roster.h"

#include <utlist.h>

#include "base/cleanup.h"
#include "daemon/watch/slots.h"
#include "daemon/watch/tap.h"
#include "daemon/watch/visits.h"

/* One span in one watch. */
struct member {
        struct watch *watch;
        struct span *span;
        struct row *rows[VIEW_COUNT];
        struct series *series; /* its pool's, if the watch has a history */
        bool present;
        bool as_thread;
        uint8_t first_visits;  /* a bit for each view in which it raised the row's `threads` */
        struct tapped *tapped; /* while the watch has a tap */
        struct member *next_in_span;
        struct member *prev, *next;
};

/* A span's rows are the same in every watch, so their keys are made once. */
struct placement {
        bool made;
        struct row_key keys[VIEW_COUNT];
};

static void place(struct placement *placement, const struct span *span, const struct pool_rules *pools)
{
        const struct identity *identity = &span->identity;
        const struct thread *thread = span->thread;
        struct row_key *keys = placement->keys;
        char unit[UNIT_NAME_SIZE], pool[POOL_NAME_SIZE] = ROW_UNATTRIBUTED;

        placement->made = true;
        for (size_t view = 0; view < VIEW_COUNT; view++) {
                keys[view].ids = (struct row_ids){ 0 };
                keys[view].labels_size = 0;
        }

        unit_name(identity->cgroup, unit);
        if (!thread->unattributed)
                pool_name(pools, identity, pool);
        row_key_add(&keys[VIEW_POOL], unit);
        row_key_add(&keys[VIEW_POOL], identity->process);
        row_key_add(&keys[VIEW_POOL], pool);

        keys[VIEW_PROCESS].ids = (struct row_ids){ thread->process->serial, thread->process->pid, 0,
                                                   thread->process->start_time };
        row_key_add(&keys[VIEW_PROCESS], identity->process);

        row_key_add(&keys[VIEW_CGROUP], identity->cgroup);

        keys[VIEW_THREAD].ids =
                (struct row_ids){ thread->serial, thread->process->pid,
                                  thread->unattributed ? 0 : thread->tid, thread->start_time };
        row_key_add(&keys[VIEW_THREAD], identity->process);
        row_key_add(&keys[VIEW_THREAD], thread->unattributed ? ROW_UNATTRIBUTED : identity->name);
}

static bool is_passing(const struct span *span)
{
        return span->under_creators_name && span->thread->passing;
}

static struct member *member_new(struct watch *watch, struct span *span, struct placement *placement)
{
        struct member *member = calloc(1, sizeof(*member));
        if (!member) {
                watch_mark_lost(watch);
                return NULL;
        }

        if (!placement->made)
                place(placement, span, watch->roster->pools);
        member->watch = watch;
        member->span = span;
        member->as_thread = !span->thread->unattributed && !is_passing(span);
        for (size_t view = 0; view < VIEW_COUNT; view++)
                member->rows[view] = rows_acquire(&watch->views[view], &placement->keys[view]);
        if (watch->step.total)
                member->series = series_acquire(&watch->step, placement->keys[VIEW_POOL].labels,
                                                placement->keys[VIEW_POOL].labels_size);
        LL_PREPEND2(span->members, member, next_in_span);
        DL_APPEND(watch->members, member);
        member->rows[VIEW_THREAD]->pool_serial = member->rows[VIEW_POOL]->serial;
        return member;
}

static void member_free(struct member *member)
{
        struct watch *watch = member->watch;

        for (size_t view = 0; view < VIEW_COUNT; view++)
                rows_release(&watch->views[view], member->rows[view]);
        if (member->series)
                series_release(&watch->step, member->series);
        if (member->tapped)
                tap_release(watch, member->tapped);
        LL_DELETE2(member->span->members, member, next_in_span);
        DL_DELETE(watch->members, member);
        free(member);
}

static void leave(struct member *member, uint64_t time)
{
        struct watch *watch = member->watch;

        if (!TAKE(member->present, false))
                return;
        if (member->tapped)
                tap_leave(member->watch, member->tapped, time);
        for (size_t view = 0; view < VIEW_COUNT; view++) {
                row_leave(member->rows[view], member->as_thread, time);
                rows_mark_changed(&watch->views[view], member->rows[view]);
        }
        if (member->series) {
                series_leave(&watch->step, member->series, member->as_thread);
                series_leave(&watch->step, watch->step.total, member->as_thread);
        }
}

static void enter(struct member *member, uint64_t time)
{
        struct watch *watch = member->watch;

        member->present = true;
        for (size_t view = 0; view < VIEW_COUNT; view++)
                row_enter(member->rows[view], member->as_thread, time);
        if (member->series) {
                series_enter(&watch->step, member->series, member->as_thread);
                series_enter(&watch->step, watch->step.total, member->as_thread);
        }
}

/* The threads that a window opens with are not new to the history. */
static void count_arrival(const struct member *member, enum view view, int change)
{
        const struct watch *watch = member->watch;

        if (!member->series || view > VIEW_POOL)
                return;

        struct series *series = view == VIEW_POOL ? member->series : watch->step.total;
        if (watch->info.running)
                series->arrivals += change;
        else
                series->opening = MAX(series->opening, series->census.alive);
}

/* A thread counts once in each row that it has been in, but not in those it only passed through at birth. */
static void count_thread(struct member *from, struct member *to, bool exits)
{
        struct watch *watch = (from ?: to)->watch;
        struct thread *thread = (from ?: to)->span->thread;
        bool passed = from && (is_passing(from->span) || thread->uncountable);
        bool known_from_before = watch->resuming && to && to->rows[VIEW_THREAD]->threads > 0;

        for (enum view view = 0; view < VIEW_COUNT; view++) {
                uint8_t bit = (uint8_t) (1 << view);
                struct row *left = from && from->as_thread ? from->rows[view] : NULL;
                struct row *entered = to && to->as_thread ? to->rows[view] : NULL;

                if (left && passed) {
                        if ((from->first_visits & bit) && left->threads > 0) {
                                left->threads--;
                                count_arrival(from, view, -1);
                        }
                        left = NULL;
                }
                if (left && left == entered) {
                        to->first_visits |= from->first_visits & bit;
                        continue;
                }
                /* A thread's own row is its own proof of a visit. */
                bool own_row = view == VIEW_THREAD;
                if (left && !exits && !own_row && visits_add(thread, watch, view, left->serial) < 0)
                        watch_mark_lost(watch);
                if (entered && (own_row ? entered->threads == 0 || entered == watch->views[view].other
                                        : !visits_include(thread, watch, view, entered->serial))) {
                        entered->threads += !known_from_before || entered->threads == 0;
                        count_arrival(to, view, 1);
                        to->first_visits |= bit;
                }
        }
}

/* `from` leaves its rows, and `span` enters its own if the watch selects it. Either may be NULL. */
static void move_member(struct watch *watch, struct member *from, struct span *span,
                        struct placement *placement, uint64_t time)
{
        struct member *to =
                span && scope_includes(watch->scope, span) ? member_new(watch, span, placement) : NULL;
        if (!from && !to)
                return;

        time = watch->now = MAX(watch->now, time);
        series_set_advance(&watch->step, time);
        if (from)
                leave(from, time);
        /* With no selector a watch has just the threads that can be counted. With one, it asked for this. */
        if (from && from->span->thread->uncountable && !selector_spec_is_empty(&watch->info.spec.selector))
                watch_mark_lost(watch);
        if (to && !span->thread->unattributed)
                enter(to, time);
        if (to && watch->tap)
                to->tapped = tap_enter(watch, span, time);
        count_thread(from, to, !span);
}

static void on_moved(void *context, struct span *from, struct span *to, uint64_t time)
{
        const struct roster *roster = context;
        struct placement placement;
        struct watch *watch;

        placement.made = false;
        for (struct member *member = from ? from->members : NULL; member; member = member->next_in_span)
                member->watch->leaving = member;
        DL_FOREACH2(roster->running, watch, next_running) {
                move_member(watch, TAKE_PTR(watch->leaving), to, &placement, time);
                if (from && !to && scope_note_exit(watch->scope, from->thread))
                        watch->scope_ended = time;
        }
        if (from && !to)
                visits_forget(from->thread, NULL);
}

static int add_spans(struct tally *tally, size_t source, enum latency_kind kind, const struct sample *sample)
{
        int r = 0;

        for (const struct latency_cell *cell = sample->latencies;
             cell < sample->latencies + sample->n_latencies; cell++)
                if (cell->kind == kind && r >= 0)
                        r = tally_add_spans(tally, source, cell->bucket, cell->count, sample->longest[kind]);
        return r;
}

/* Returns 1 if the tally now needs tally_close_step(). */
static int add_sample(struct watch *watch, struct tally *tally, size_t source, const struct source *about,
                      const struct sample *sample)
{
        int r = tally_add(tally, source, &sample->readings[watch->slots[source]]);

        if (r < 0 || (about->latency && sample->latencies &&
                      add_spans(tally, source, source_latency_kind(about), sample) < 0))
                watch_mark_lost(watch);
        return r;
}

static void count_member(const struct member *member, const struct sample *sample)
{
        struct watch *watch = member->watch;

        if (watch->tap)
                tap_count(watch, member->tapped, member->span, sample);
        for (size_t i = 0, count = plan_source_count(watch->plan); i < count; i++) {
                const struct source *source = plan_source(watch->plan, i);
                if (watch->slots[i] == NO_SLOT ||
                    (source->cpus && !cpus_has(source->cpus, (uint32_t) sample->cpu)))
                        continue;
                /* With no lifetime, there is none to take the time on a CPU from. */
                if (source->builtin == BUILTIN_OFF_CPU && member->span->thread->unattributed)
                        continue;
                const struct reading *reading = &sample->readings[watch->slots[i]];
                if (reading->value == 0 && reading->enabled == 0)
                        continue;
                if (sample->frozen && reading->running < reading->enabled)
                        watch->status |= STATUS_LOST;

                for (size_t view = 0; view < VIEW_COUNT; view++) {
                        struct row *row = member->rows[view];
                        row->worked = true;
                        rows_mark_changed(&watch->views[view], row);
                        if (add_sample(watch, row->tally, i, source, sample) > 0)
                                rows_step_opened(&watch->views[view], row);
                }
                if (member->series) {
                        series_touch(&watch->step, member->series);
                        add_sample(watch, member->series->tally, i, source, sample);
                }
        }
}

static void on_counted(_unused_ void *context, struct span *span, const struct sample *sample)
{
        for (const struct member *member = span->members; member; member = member->next_in_span)
                count_member(member, sample);
}

static void on_released(_unused_ void *context, struct span *span)
{
        while (span->members)
                member_free(span->members);
}

static void want_slots(const struct watch *watch, bool slots[SLOTS_MAX])
{
        for (size_t i = 0; i < plan_source_count(watch->plan); i++)
                if (watch->slots[i] != NO_SLOT)
                        slots[watch->slots[i]] = true;
}

static void on_wanted(void *context, const struct span *span, bool slots[SLOTS_MAX])
{
        const struct roster *roster = context;
        const struct watch *watch;

        for (const struct member *member = span->members; member; member = member->next_in_span)
                want_slots(member->watch, slots);
        if (span->thread->process->lineage_after_exec)
                DL_FOREACH2(roster->running, watch, next_running)
                        if (scope_awaits(watch->scope, span->thread->process))
                                want_slots(watch, slots);
}

static void on_missed_cgroup(void *context)
{
        const struct roster *roster = context;

        for (struct watch *watch = roster->running; watch; watch = watch->next_running)
                if (watch->info.spec.selector.units.count + watch->info.spec.selector.cgroups.count > 0)
                        watch_mark_lost(watch);
}

int roster_init(struct roster *roster)
{
        roster->tracker = tracker_new(&(struct tracker_listener){ on_moved, on_counted, on_released,
                                                                  on_wanted, roster, on_missed_cgroup });
        return roster->tracker ? 0 : -ENOMEM;
}

void roster_done(struct roster *roster)
{
        tracker_free(roster->tracker);
        pool_rules_free(roster->pools);
}

void roster_enlist(struct roster *roster, struct watch *watch, uint64_t time)
{
        struct placement placement;

        tracker_publish(roster->tracker);
        if (watch->resuming) {
                /* This may wrap: only the difference is ever used. */
                watch->began = time - watch_time(watch);
                watch->now = time;
        } else
                watch_restart(watch, time);
        watch->step.now = MAX(watch->step.now, time);
        watch->scope_ended = 0;
        DL_APPEND2(roster->running, watch, prev_running, next_running);
        for (struct thread *thread = NULL; (thread = tracker_next_thread(roster->tracker, thread));) {
                placement.made = false;
                move_member(watch, NULL, thread->span, &placement, time);
        }
        watch->resuming = false;
        watch->info.running = true;
}

void roster_dismiss(struct roster *roster, struct watch *watch)
{
        struct member *member, *next;

        /* Rows that have just died may fold one last time. Those still alive never do. */
        tracker_publish(roster->tracker);
        DL_FOREACH_SAFE(watch->members, member, next)
                if (member->span != member->span->thread->span)
                        member_free(member);
        watch_settle(watch, watch->now);
        while (watch->members) {
                leave(watch->members, watch->now);
                member_free(watch->members);
        }
        for (struct thread *thread = NULL; (thread = tracker_next_thread(roster->tracker, thread));)
                visits_forget(thread, watch);
        watch->info.running = false;
        DL_DELETE2(roster->running, watch, prev_running, next_running);
}

void roster_set_tap(struct watch *watch, struct tap *tap)
{
        watch->tap = tap;
        for (struct member *member = watch->members; member; member = member->next)
                member->tapped = tap_enter(watch, member->span, watch->began);
}

void roster_set_pools(struct roster *roster, struct pool_rules *pools)
{
        bool same = pool_rules_equal(roster->pools, pools);
        struct placement placement;

        tracker_publish(roster->tracker);
        pool_rules_free(roster->pools);
        roster->pools = pools;
        for (struct thread *thread = NULL;
             !same && (thread = tracker_next_thread(roster->tracker, thread));) {
                struct member *member, *next;
                placement.made = false;
                LL_FOREACH_SAFE2(thread->span->members, member, next, next_in_span)
                {
                        move_member(member->watch, member, thread->span, &placement, 0);
                        member_free(member);
                }
        }
}
