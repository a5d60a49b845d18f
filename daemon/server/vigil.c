#include "daemon/server/vigil.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL /* Linux 6.9 */
#endif

#define PAUSE_MIN NSEC_PER_MSEC
#define PAUSE_MAX (100 * NSEC_PER_MSEC)

/* The window ends with the last of its ids, so it is enough to wait for one at a time. */
struct vigil {
        struct refresher *refresher;
        const struct watch *watch;
        struct event *event;
        int32_t id;
        int pidfd;
        uint64_t pause;
};

static void on_due(evutil_socket_t fd, short what, void *context);

static void wait_for_next(struct vigil *vigil)
{
        bool is_thread;
        int32_t id = watch_awaited_id(vigil->watch, &is_thread);

        closep(&vigil->pidfd);
        if (id == 0)
                return;
        if (TAKE(vigil->id, id) != id) {
                vigil->pidfd = (int) syscall(SYS_pidfd_open, id, is_thread ? PIDFD_THREAD : 0);
                vigil->pause = PAUSE_MIN;
        }

        /* A pidfd tells of an exit before the thread's last switch, and older kernels have none for a thread.
         */
        const struct timeval pause = timeval_from_ns(vigil->pause);
        vigil->pause = MIN(2 * vigil->pause, PAUSE_MAX);

        bool told = vigil->pidfd >= 0;
        event_assign(vigil->event, event_get_base(vigil->event), vigil->pidfd, told ? EV_READ : 0, on_due,
                     vigil);
        event_add(vigil->event, told ? NULL : &pause);
}

static void on_due(_unused_ evutil_socket_t fd, _unused_ short what, void *context)
{
        struct vigil *vigil = context;
        struct error ignored;

        /* The regular refresh logs a failure. */
        (void) refresher_run(vigil->refresher, &ignored);
        wait_for_next(vigil);
}

struct vigil *vigil_new(struct event_base *base, struct refresher *refresher, const struct watch *watch)
{
        _cleanup_free_ struct vigil *vigil = malloc(sizeof(*vigil));
        if (!vigil)
                return NULL;

        *vigil = (struct vigil){ refresher, watch, evtimer_new(base, on_due, vigil), .pidfd = -1 };
        if (!vigil->event)
                return NULL;
        wait_for_next(vigil);
        return TAKE_PTR(vigil);
}

void vigil_free(struct vigil *vigil)
{
        if (!vigil)
                return;
        event_free(vigil->event);
        closep(&vigil->pidfd);
        free(vigil);
}
