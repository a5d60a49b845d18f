#include "daemon/server/refresher.h"

#include "base/cleanup.h"
#include "daemon/server/log.h"

static void on_due(_unused_ evutil_socket_t fd, _unused_ short what, void *context)
{
        struct error error;

        if (refresher_run(context, &error) < 0)
                log_limited(LOG_ERR, "%s", error.message);
}

int refresher_init(struct refresher *refresher, struct event_base *base)
{
        int wake_fd = monitor_engine(refresher->monitor)->wake_fd;

        refresher->due =
                event_new(base, wake_fd, EV_PERSIST | (wake_fd >= 0 ? EV_READ : 0), on_due, refresher);
        return refresher->due ? 0 : -ENOMEM;
}

void refresher_done(struct refresher *refresher)
{
        if (refresher->due)
                event_free(TAKE_PTR(refresher->due));
}

static void schedule(struct refresher *refresher)
{
        refresher->interval = monitor_engine(refresher->monitor)->interval;
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        uint64_t left = refresher->deadline > 0 ? MAX(refresher->deadline, now) - now : UINT64_MAX;
        const struct timeval interval = timeval_from_ns(MIN(refresher->interval, left));

        if (monitor_is_counting(refresher->monitor))
                event_add(refresher->due, &interval);
        else
                event_del(refresher->due);
}

void refresher_update(struct refresher *refresher)
{
        if (!refresher->due)
                return;

        bool scheduled = event_pending(refresher->due, EV_TIMEOUT, NULL);
        if (scheduled != monitor_is_counting(refresher->monitor) ||
            monitor_engine(refresher->monitor)->interval < refresher->interval)
                schedule(refresher);
}

int refresher_run(struct refresher *refresher, struct error *error)
{
        uint64_t began = clock_ns(CLOCK_MONOTONIC);
        int r = monitor_refresh(refresher->monitor, error);

        schedule(refresher);
        if (r < 0)
                return r;

        refresher->generation++;
        refresher->last_began = began;
        refresher->refreshed(refresher->context);
        return 0;
}
