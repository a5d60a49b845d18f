#include "daemon/server/daemon.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include "base/cleanup.h"
#include "daemon/privileges.h"
#include "daemon/server/access.h"
#include "daemon/server/keeper.h"
#include "daemon/server/listener.h"
#include "daemon/server/log.h"
#include "daemon/server/sentry.h"
#include "daemon/server/server.h"

enum {
        NICENESS = -10,
        MAPPED_FROM = 256 * 1024
};

enum trigger {
        ON_SIGTERM,
        ON_SIGINT,
        ON_SIGHUP,
        ON_WATCHDOG,
        TRIGGER_COUNT,
};

struct daemon {
        const struct settings *settings;
        struct event_base *base;
        struct event *triggers[TRIGGER_COUNT];
        struct listener listener;
        struct monitor *monitor;
        struct server *server;
        struct keeper *keeper;
        /* What the engine was made with. */
        enum engine_kind engine;
        uint64_t buffer_size;
};

static void daemon_done(struct daemon *daemon)
{
        listener_close(&daemon->listener);
        server_free(daemon->server);
        keeper_free(daemon->keeper);
        if (daemon->monitor)
                monitor_free(daemon->monitor);
        for (size_t i = 0; i < TRIGGER_COUNT; i++)
                if (daemon->triggers[i])
                        event_free(daemon->triggers[i]);
        if (daemon->base)
                event_base_free(daemon->base);
}

static int load_config(const struct settings *settings, struct config *config, struct error *error)
{
        int r = config_load(settings->config_path, settings->config_given, config, error);
        if (r < 0)
                return r;

        if (settings->engine_given)
                config->engine = settings->engine;
        log_notes(&config->notes);
        return 0;
}

/* The fd engine holds descriptors for each thread that it counts. */
static void drop_costly_watches(struct config *config)
{
        size_t kept = 0;

        for (size_t i = 0; i < config->n_watches; i++) {
                struct watch_spec *spec = &config->watches[i];
                if (!selector_spec_is_empty(&spec->selector)) {
                        config->watches[kept++] = *spec;
                        continue;
                }
                log_message(LOG_WARNING,
                            "watch '%s' does not run: it selects every thread, which is costly without BPF; "
                            "set 'engine = fd' to run it anyway",
                            spec->name);
                watch_spec_done(spec);
        }
        config->n_watches = kept;
}

static int apply_config(struct daemon *daemon, struct config *config, struct error *error)
{
        /* Not logged: the config's own notes have said the same, with file and line. */
        _cleanup_(strings_done) struct strings notes = { 0 };

        if (monitor_engine(daemon->monitor)->ops->polled && config->engine != ENGINE_FD)
                drop_costly_watches(config);

        if (!daemon->keeper &&
            keeper_new(daemon->server, daemon->settings->state_directory, config, &daemon->keeper) < 0)
                return error_memory(error);

        int r = monitor_configure(daemon->monitor, config, &notes, error);
        if (r >= 0)
                keeper_configure(daemon->keeper, &config->history);
        if (r >= 0 && sentry_configure(daemon->server, config) < 0)
                r = error_memory(error);
        refresher_update(&daemon->server->refresher);
        return r;
}

static int reload(struct daemon *daemon, struct error *error)
{
        _cleanup_(config_done) struct config config = { 0 };

        int r = load_config(daemon->settings, &config, error);
        if (r < 0)
                return r;
        /* A name service that is down for now must not shut the members out. */
        gid_t group = access_find_group();
        if (group != NO_GROUP)
                daemon->server->group = group;
        if (config.engine != daemon->engine || config.buffer_size != daemon->buffer_size)
                log_message(LOG_WARNING, "a change of the engine or its buffer takes a restart");
        return apply_config(daemon, &config, error);
}

static void notify_ready(const struct daemon *daemon, const char *remark)
{
        malloc_trim(0);
        sd_notifyf(false, "READY=1\nSTATUS=Serving with the %s engine%s",
                   monitor_engine(daemon->monitor)->ops->name, remark);
}

static void on_reload(_unused_ evutil_socket_t number, _unused_ short what, void *context)
{
        struct daemon *daemon = context;
        struct error error;

        sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, clock_ns(CLOCK_MONOTONIC) / NSEC_PER_USEC);
        int r = reload(daemon, &error);
        if (r < 0) {
                log_error(r, &error);
                log_message(LOG_ERR, "reload failed: the running watches are unchanged");
        } else
                log_message(LOG_INFO, "reloaded %s", daemon->settings->config_path);
        notify_ready(daemon, r < 0 ? "; the last reload failed" : "");
}

static void on_stop(_unused_ evutil_socket_t number, _unused_ short what, void *context)
{
        const struct daemon *daemon = context;

        sd_notify(false, "STOPPING=1");
        event_base_loopbreak(daemon->base);
}

static void on_watchdog(_unused_ evutil_socket_t fd, _unused_ short what, _unused_ void *context)
{
        sd_notify(false, "WATCHDOG=1");
}

static int add_signal(struct daemon *daemon, enum trigger trigger, int number, event_callback_fn callback)
{
        daemon->triggers[trigger] = evsignal_new(daemon->base, number, callback, daemon);
        return daemon->triggers[trigger] ? event_add(daemon->triggers[trigger], NULL) : -ENOMEM;
}

static int add_watchdog(struct daemon *daemon)
{
        uint64_t microseconds;
        if (sd_watchdog_enabled(false, &microseconds) <= 0)
                return 0;

        const struct timeval half = timeval_from_ns(microseconds * NSEC_PER_USEC / 2);
        daemon->triggers[ON_WATCHDOG] = event_new(daemon->base, -1, EV_PERSIST, on_watchdog, NULL);
        return daemon->triggers[ON_WATCHDOG] ? event_add(daemon->triggers[ON_WATCHDOG], &half) : -ENOMEM;
}

static int make_loop(struct daemon *daemon, struct error *error)
{
        struct event_config *config = event_config_new();
        if (!config)
                return error_memory(error);

        event_config_require_features(config, EV_FEATURE_ET);
        event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME |
                                              EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
        daemon->base = event_base_new_with_config(config);
        event_config_free(config);

        if (!daemon->base || add_signal(daemon, ON_SIGTERM, SIGTERM, on_stop) < 0 ||
            add_signal(daemon, ON_SIGINT, SIGINT, on_stop) < 0)
                return error_system(error, -errno, "cannot set up the event loop");
        return 0;
}

/* All of this is welcome, and none of it is needed. */
static void tune_process(void)
{
        struct rlimit descriptors;
        if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
                descriptors.rlim_cur = descriptors.rlim_max;
                setrlimit(RLIMIT_NOFILE, &descriptors);
        }

        /* The busier the machine, the more there is to collect before a buffer overflows. */
        if (getpriority(PRIO_PROCESS, 0) == 0)
                setpriority(PRIO_PROCESS, 0, NICENESS);

        /* Left to itself, glibc raises this threshold after one large reply, and keeps such memory for good.
         */
        mallopt(M_MMAP_THRESHOLD, MAPPED_FROM);
}

static int start_private(struct daemon *daemon, struct error *error)
{
        struct error refusal = { 0 };

        /* Its stderr is the user's, and the client passes on all that the user needs. */
        log_set_threshold(LOG_ERR);
        int r = monitor_new(daemon->settings->engine, 0, &daemon->monitor, &refusal);
        if (server_new(daemon->base, daemon->monitor, &daemon->server) < 0)
                return error_memory(error);
        if (r < 0)
                daemon->server->why_no_monitor = refusal;
        return server_adopt(daemon->server, daemon->settings->private_fd, error);
}

static int start_service(struct daemon *daemon, struct error *error)
{
        if (add_signal(daemon, ON_SIGHUP, SIGHUP, on_reload) < 0 || add_watchdog(daemon) < 0)
                return error_memory(error);

        _cleanup_(config_done) struct config config = { 0 };
        int r = load_config(daemon->settings, &config, error);
        if (r < 0)
                return r;

        gid_t group = access_find_group();
        r = listener_open(&daemon->listener, daemon->settings->socket_path, group, error);
        if (r < 0)
                return r;

        daemon->engine = config.engine;
        daemon->buffer_size = config.buffer_size;
        r = monitor_new(config.engine, config.buffer_size, &daemon->monitor, error);
        if (r >= 0 && !monitor_engine(daemon->monitor)->ops->polled)
                r = privileges_drop_ptrace(error);
        if (r < 0)
                return r;

        const struct error *refusal = monitor_bpf_refusal(daemon->monitor);
        if (refusal)
                log_message(LOG_WARNING, "using the fd engine: %s", refusal->message);

        if (server_new(daemon->base, daemon->monitor, &daemon->server) < 0 ||
            server_listen(daemon->server, daemon->listener.fd) < 0)
                return error_memory(error);
        daemon->server->group = group;

        r = apply_config(daemon, &config, error);
        if (r < 0)
                return r;

        log_message(LOG_INFO, "listening on %s, with the %s engine", daemon->listener.address.sun_path,
                    monitor_engine(daemon->monitor)->ops->name);
        notify_ready(daemon, "");
        return 0;
}

int daemon_run(const struct settings *settings, struct error *error)
{
        _cleanup_(daemon_done) struct daemon daemon = { .settings = settings, .listener = LISTENER_CLOSED };

        signal(SIGPIPE, SIG_IGN);
        tune_process();

        int r = make_loop(&daemon, error);
        if (r < 0)
                return r;

        r = settings->private_fd >= 0 ? start_private(&daemon, error) : start_service(&daemon, error);
        if (r < 0)
                return r;

        return event_base_dispatch(daemon.base) < 0 ? error_system(error, -errno, "the event loop failed")
                                                    : 0;
}

int daemon_check_config(const struct settings *settings, struct error *error)
{
        _cleanup_(config_done) struct config config = { 0 };
        return load_config(settings, &config, error);
}
