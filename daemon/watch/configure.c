/* Makes a config's watches the running ones: all of them, or on any failure none. */
#include "base/cleanup.h"
#include "daemon/watch/state.h"

static bool defines(const struct config *config, size_t index, const struct watch *watch)
{
        return watch->info.origin == WATCH_FROM_CONFIG &&
               watch_is_defined_by(watch, &config->watches[index], &config->metrics);
}

static bool is_running(const struct monitor *monitor, const struct config *config, size_t index)
{
        for (const struct watch *watch = NULL; (watch = monitor_next(monitor, watch));)
                if (defines(config, index, watch))
                        return true;
        return false;
}

static bool is_outdated(const struct config *config, const struct watch *watch)
{
        for (size_t i = 0; i < config->n_watches; i++)
                if (defines(config, i, watch))
                        return false;
        return watch->info.origin == WATCH_FROM_CONFIG;
}

static int launch_new_watches(struct monitor *monitor, const struct config *config, struct strings *notes,
                              struct error *error)
{
        _cleanup_free_ struct watch **drafts = calloc(config->n_watches + 1, sizeof(struct watch *));
        if (!drafts)
                return error_memory(error);

        size_t count = 0;
        int r = 0;
        for (size_t i = 0; i < config->n_watches && r >= 0; i++) {
                if (is_running(monitor, config, i))
                        continue;

                const struct watch_request request = { .spec = &config->watches[i],
                                                       .origin = WATCH_FROM_CONFIG };
                r = count == 0 ? monitor_wake(monitor, error) : 0;
                r = r ?: monitor_draft(monitor, &request, &config->metrics, &drafts[count], notes, error);
                if (r < 0)
                        error_prefix(error, r, "watch '%s'", request.spec->name);
                else
                        count++;
        }
        if (r >= 0 && count > 0)
                r = monitor_launch(monitor, drafts, count, error);
        while (r < 0 && count > 0)
                monitor_discard(monitor, drafts[--count]);
        return r;
}

int monitor_configure(struct monitor *monitor, struct config *config, struct strings *notes,
                      struct error *error)
{
        /* With no watch yet, the first ones should have the right pools from their first moment. */
        bool taken = TAKE(monitor->has_first_pools, false), first = taken || !monitor->watches;
        if (first && !taken)
                roster_set_pools(&monitor->roster, TAKE_PTR(config->pools));

        int r = monitor_refresh(monitor, error) ?: launch_new_watches(monitor, config, notes, error);
        if (r >= 0) {
                for (struct watch *watch = monitor->watches, *next; watch; watch = next) {
                        next = watch->next;
                        if (is_outdated(config, watch))
                                monitor_drop(monitor, watch);
                }
                if (!first)
                        roster_set_pools(&monitor->roster, TAKE_PTR(config->pools));
                strings_done(&monitor->known_metrics);
                monitor->known_metrics = TAKE(config->metrics, (struct strings){ 0 });
        }
        monitor_rearm(monitor);
        return r;
}
