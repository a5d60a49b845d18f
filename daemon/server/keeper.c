#include "daemon/server/keeper.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "daemon/server/connection.h"
#include "daemon/server/log.h"

struct keeper {
        struct server *server; /* NULL once it is gone */
        struct monitor *monitor;
        struct history *history;
        struct event *done, *aging;
        bool enabled, begun;
};

static void warn(const char *what, const struct error *error)
{
        log_message(LOG_WARNING, "%s: %s%s%s", what, error->message, error->remedy[0] ? "; " : "",
                    error->remedy);
}

static void on_trouble(_unused_ void *context, const struct error *problem)
{
        static struct log_limit limit;

        if (!log_limit_allows(&limit, LOG_WARNING))
                return;
        if (problem)
                warn("counting goes on, but history is not being saved", problem);
        else
                log_message(LOG_INFO, "history is being saved again");
}

static void on_progressed(void *context)
{
        const struct keeper *keeper = context;

        if (keeper->server)
                connections_wake_streams(keeper->server);
}

/* The wall clock is read first, so a delay in between can only make the step seem not yet over. */
static void on_collected(void *context, uint64_t now)
{
        const struct keeper *keeper = context;
        uint64_t wall = clock_ns(CLOCK_REALTIME);

        history_observe(keeper->history, now, wall - (clock_ns(CLOCK_MONOTONIC) - now));
        if (keeper->server)
                keeper->server->refresher.deadline = history_step_end(keeper->history);
}

static void on_changed(void *context, struct watch *watch)
{
        history_watch_changed(((struct keeper *) context)->history, watch);
}

static void on_dropped(void *context, struct watch *watch)
{
        history_watch_dropped(((struct keeper *) context)->history, watch);
}

static void on_done(_unused_ evutil_socket_t fd, _unused_ short what, void *context)
{
        history_dispatch(((struct keeper *) context)->history);
}

static void on_aging(_unused_ evutil_socket_t fd, _unused_ short what, void *context)
{
        const struct keeper *keeper = context;

        if (!monitor_is_counting(keeper->monitor))
                history_age(keeper->history, clock_ns(CLOCK_MONOTONIC), clock_ns(CLOCK_REALTIME));
}

/* Start times are in each engine's own unit. Empty if it cannot be told. */
static void name_boot(const struct monitor *monitor, struct buffer *ret)
{
        char id[64];

        if (file_read_small(AT_FDCWD, "/proc/sys/kernel/random/boot_id", id, sizeof(id)) > 0)
                buffer_printf(ret, "%s %s", id, monitor_engine(monitor)->ops->name);
}

static void restore(struct keeper *keeper, struct config *config, const struct history_start *start,
                    const char *boot)
{
        _cleanup_(strings_done) struct strings notes = { 0 };
        struct error error;

        monitor_listen(keeper->monitor,
                       &(struct monitor_listener){ on_collected, on_changed, on_dropped, keeper });
        monitor_continue(keeper->monitor, config, start->run, start->last_id);
        on_collected(keeper, clock_ns(CLOCK_MONOTONIC));
        for (const struct saved_watch *saved = start->watches; saved < start->watches + start->n_watches;
             saved++)
                if (monitor_restore(keeper->monitor, config, saved, boot, &notes, &error) < 0)
                        log_message(LOG_WARNING,
                                    "watch %" PRIu64 " is not restored, and only its history stays: %s",
                                    saved->id, error.message);
        log_notes(&notes);
}

static int add_events(struct keeper *keeper, struct event_base *base)
{
        keeper->done = event_new(base, history_fd(keeper->history), EV_READ | EV_PERSIST, on_done, keeper);
        keeper->aging = event_new(base, -1, EV_PERSIST, on_aging, keeper);
        if (!keeper->done || !keeper->aging || event_add(keeper->done, NULL) < 0 ||
            event_add(keeper->aging, &(struct timeval){ .tv_sec = 3600 }) < 0)
                return -ENOMEM;
        return 0;
}

int keeper_new(struct server *server, const char *directory, struct config *config, struct keeper **ret)
{
        _cleanup_(buffer_done) struct buffer boot = { 0 };
        struct error *why = &server->why_no_history;
        struct history_start start;

        struct keeper *keeper = *ret = malloc(sizeof(*keeper));
        if (!keeper)
                return -ENOMEM;
        *keeper = (struct keeper){ .server = server,
                                   .monitor = server->monitor,
                                   .enabled = config->history.enabled };
        if (!keeper->enabled) {
                error_set(why, 0, "it is turned off in the config");
                return error_remedy(why, 0, "remove 'enabled = no' from [history], and restart the daemon");
        }

        name_boot(keeper->monitor, &boot);
        if (history_open(directory, &config->history, buffer_text(&boot),
                         &(struct history_listener){ on_trouble, on_progressed, keeper }, &keeper->history,
                         &start, why) < 0) {
                warn("counting without history, and watches will not survive a restart", why);
                return 0;
        }
        server->history = keeper->history;
        restore(keeper, config, &start, buffer_text(&boot));
        return add_events(keeper, server->base);
}

void keeper_free(struct keeper *keeper)
{
        struct error ignored;

        if (!keeper)
                return;
        keeper->server = NULL;
        if (keeper->done)
                event_free(keeper->done);
        if (keeper->aging)
                event_free(keeper->aging);
        if (keeper->history) {
                /* If it fails, what was collected before is still saved. */
                (void) monitor_refresh(keeper->monitor, &ignored);
                monitor_listen(keeper->monitor, NULL);
                history_close(keeper->history);
        }
        free(keeper);
}

void keeper_configure(struct keeper *keeper, const struct history_config *config)
{
        if (config->enabled != keeper->enabled)
                log_message(LOG_WARNING, "turning history on or off takes a restart");
        if (!keeper->history)
                return;
        history_configure(keeper->history, config);
        if (!TAKE(keeper->begun, true))
                history_begin(keeper->history);
}
