/* Brings back the watches of an earlier run. */
#include "base/cleanup.h"
#include "daemon/watch/state.h"

enum {
        SERIALS_IN_A_RUN_BITS = 40
};

DEFINE_CLEANUP(struct watch *, watch_free)

void monitor_continue(struct monitor *monitor, struct config *config, uint64_t run, uint64_t last_id)
{
        monitor->last_id = last_id;
        tracker_skip_serials(monitor->roster.tracker, run << SERIALS_IN_A_RUN_BITS);
        roster_set_pools(&monitor->roster, TAKE_PTR(config->pools));
        monitor->has_first_pools = true;
}

/* Returns 1 if it is, and 0 if the config has changed or dropped it. */
static int is_still_wanted(const struct config *config, const struct watch *watch, struct error *error)
{
        for (size_t i = 0; i < config->n_watches; i++) {
                if (!streq(config->watches[i].name, watch->info.spec.name))
                        continue;
                if (watch->info.origin == WATCH_FROM_CONFIG)
                        return watch_is_defined_by(watch, &config->watches[i], &config->metrics);
                return error_set(error, -EEXIST, "the config now defines a watch of that name");
        }
        return watch->info.origin == WATCH_ADDED;
}

static int unpack_window(struct watch *watch, const struct saved_watch *saved, const char *boot,
                         struct error *error)
{
        int r = watch_unpack_window(watch, boot, saved->window);
        if (r == -EBADMSG)
                return error_set(error, r, "its stored totals are damaged");
        return r < 0 ? error_memory(error) : r;
}

static int go_on(struct monitor *monitor, struct watch *draft, const struct saved_watch *saved,
                 const char *boot, struct error *error)
{
        int r = unpack_window(draft, saved, boot, error);
        if (r < 0)
                return r;
        if (watch_recognize(draft, monitor->roster.tracker) < 0)
                return error_memory(error);

        draft->info.id = saved->id;
        draft->resuming = true;
        return 0;
}

/* `old` has the sources of then. Returns 1 if those of now differ, and so a new watch was launched. */
static int resume(struct monitor *monitor, const struct watch *old, const struct saved_watch *saved,
                  const char *boot, struct error *error)
{
        _cleanup_(strings_done) struct strings notes = { 0 };
        const struct watch_request request = {
                .spec = &old->info.spec,
                .origin = old->info.origin,
                .caller_uid = old->info.creator,
                .same_targets_as = old,
        };
        struct watch *draft = NULL;

        int r = monitor_wake(monitor, error)
                        ?: monitor_draft(monitor, &request, &old->definitions, &draft, &notes, error);
        if (!draft)
                return r;

        bool same = watch_has_same_sources(draft, old);
        r = (same ? go_on(monitor, draft, saved, boot, error) : 0)
                    ?: monitor_launch(monitor, &draft, 1, error);
        if (r < 0)
                monitor_discard(monitor, draft);
        return r < 0 ? r : !same;
}

static int note(struct strings *notes, const struct watch *watch, const char *what, struct error *error)
{
        error_prefix(error, 0, "watch '%s' %s", watch->info.spec.name, what);
        return strings_add(notes, error->message) < 0 ? error_memory(error) : 0;
}

int monitor_restore(struct monitor *monitor, const struct config *config, const struct saved_watch *saved,
                    const char *boot, struct strings *notes, struct error *error)
{
        _cleanup_(watch_freep) struct watch *watch = NULL;

        int r = watch_from_definition(saved->definition, true, &watch, error)
                        ?: is_still_wanted(config, watch, error);
        if (r <= 0)
                return r;
        r = unpack_window(watch, saved, boot, error);
        if (r < 0)
                return r;

        if (r > 0) {
                r = resume(monitor, watch, saved, boot, error);
                if (r > 0) {
                        error_set(error, 0, "what can be counted here has changed");
                        return note(notes, watch, "begins anew, with a new id", error);
                }
                if (r == 0)
                        return 0;
                monitor_rearm(monitor);
                r = watch->info.origin == WATCH_ADDED ? note(notes, watch, "has ended", error) : r;
                if (r < 0)
                        return r;
        }

        watch->info.id = saved->id;
        if (monitor_equip(monitor, watch) < 0)
                return error_memory(error);
        monitor_insert(monitor, TAKE_PTR(watch));
        return 0;
}
