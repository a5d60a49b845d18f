/* perfctl top: the daemon sends each step's pools and busiest threads, and all else happens here. */

#include <curses.h>
#include <poll.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "client/report.h"
#include "client/top/feed.h"
#include "client/top/paint.h"
#include "client/top/screen.h"

#define LATE_NS (3 * NSEC_PER_SEC)

struct top {
        struct request *request;
        struct feed feed;
        struct view view;
        struct step *shown;
        uint64_t interval, due;
        bool quitting;
};

static volatile sig_atomic_t signalled;

static void top_done(struct top *top)
{
        paint_end();
        feed_done(&top->feed);
        view_done(&top->view);
        step_free(top->shown);
}

static void on_signal(_unused_ int number)
{
        signalled = true;
}

/* The watches form a ring, and a selector from the command line has a place in it too. NULL is that place. */
static char *neighbor(const struct top *top, bool forward)
{
        const struct words *watches = &top->shown->watches;
        size_t places = watches->count + (top->request->operands.count == 0), at = watches->count;

        for (size_t i = 0; i < watches->count; i++)
                if (streq(watches->items[i], top->shown->watch))
                        at = i;
        at = at == places ? 0 : (at + (forward ? 1 : places - 1)) % places;
        return at < watches->count ? watches->items[at] : NULL;
}

static int begin_named(const struct top *top, char *name, struct feed *feed, struct strings *notes,
                       struct error *error)
{
        const char *interval = top->request->values[OPTION_INTERVAL];
        struct request request = {
                .verb = top->request->verb,
                .values[OPTION_SOCKET] = top->request->values[OPTION_SOCKET],
                .arguments = &(struct argument){ OPTION_INTERVAL, interval },
                .n_arguments = interval != NULL,
                .operands = { .items = &name, .count = 1 },
        };
        return feed_begin(feed, &request, notes, error);
}

/* On failure, as when that watch has just ended, the old one stays. */
static int switch_watch(struct top *top, bool forward)
{
        _cleanup_(feed_done) struct feed feed = { 0 };
        _cleanup_(strings_done) struct strings notes = { 0 };
        struct error error;

        if (!top->shown || top->shown->watches.count == 0)
                return 0;

        char *name = neighbor(top, forward);
        if ((name ? begin_named(top, name, &feed, &notes, &error)
                  : feed_begin(&feed, top->request, &notes, &error)) < 0) {
                strings_done(&top->view.notes);
                return strings_add(&top->view.notes, error.message);
        }

        feed_done(&top->feed);
        top->feed = TAKE(feed, (struct feed){ 0 });
        step_free(TAKE_PTR(top->shown));
        view_start_over(&top->view);
        top->view.notes = TAKE(notes, (struct strings){ 0 });
        return 0;
}

/* Each key works on what is on the screen, or on what the key before it made of that. */
static int take_keys(struct top *top)
{
        int r = 0;

        for (int key; r >= 0 && !top->quitting && (key = getch()) != ERR;) {
                enum action action = view_press(&top->view, key, screen_page(&top->view));
                top->quitting = action == ACTION_QUIT;
                if (action == ACTION_NEXT_WATCH || action == ACTION_PREVIOUS_WATCH)
                        r = switch_watch(top, action == ACTION_NEXT_WATCH);
                r = r ?: view_arrange(&top->view);
        }
        return r;
}

static int show(struct top *top)
{
        if (top->feed.newest && (!top->view.paused || !top->shown)) {
                step_free(top->shown);
                top->view.step = top->shown = TAKE_PTR(top->feed.newest);
        }
        top->view.late = clock_ns(CLOCK_MONOTONIC) > top->due + LATE_NS;
        return view_arrange(&top->view) ?: screen_draw(&top->view);
}

static int wait_and_take(struct top *top, const sigset_t *unblocked, struct error *error)
{
        struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
                                { .fd = link_fd(top->feed.session.link), .events = POLLIN } };

        if (ppoll(fds, ELEMENTSOF(fds), &(struct timespec){ .tv_sec = 2 }, unblocked) < 0 && errno != EINTR)
                return error_system(error, -errno, "cannot wait for input");
        if (signalled || fds[0].revents & ~POLLIN) {
                top->quitting = true;
                return 0;
        }
        if (fds[1].revents) {
                top->due = clock_ns(CLOCK_MONOTONIC) + top->interval;
                int r = feed_read(&top->feed, &top->view.notes, error);
                if (r < 0)
                        return r;
        }
        return take_keys(top) < 0 ? error_memory(error) : 0;
}

/* They arrive only while we wait, so none is missed. Curses has its own handler for SIGWINCH. */
static void hold_signals(sigset_t *ret_unblocked)
{
        static const int ending[] = { SIGINT, SIGTERM, SIGHUP };
        sigset_t blocked;

        sigemptyset(&blocked);
        sigaddset(&blocked, SIGWINCH);
        for (size_t i = 0; i < ELEMENTSOF(ending); i++) {
                sigaction(ending[i], &(struct sigaction){ .sa_handler = on_signal }, NULL);
                sigaddset(&blocked, ending[i]);
        }
        sigprocmask(SIG_BLOCK, &blocked, ret_unblocked);
}

static int run(struct request *request, struct error *error)
{
        _cleanup_(top_done) struct top top = { .request = request, .interval = NSEC_PER_SEC };
        sigset_t unblocked;

        if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
                error_set(error, -EINVAL, "top needs a terminal");
                return error_remedy(error, -EINVAL, "for a pipe or a file, use 'perfctl stat -I 1s'");
        }

        view_init(&top.view);
        int r = request_duration(request, OPTION_INTERVAL, 0, &top.interval, error)
                        ?: feed_begin(&top.feed, request, &top.view.notes, error);
        if (r < 0)
                return r;

        hold_signals(&unblocked);
        top.due = clock_ns(CLOCK_MONOTONIC);
        for (r = paint_begin(error); r >= 0 && !top.quitting && !top.feed.ended;)
                r = show(&top) < 0 ? error_memory(error) : wait_and_take(&top, &unblocked, error);
        paint_end();
        if (r >= 0 && top.feed.ended)
                report_text("what was selected has exited");
        return r;
}

int main(int argc, char **argv)
{
        _cleanup_(request_done) struct request request = { 0 };
        struct error error;

        int r = request_from_arguments(argv + (argc > 0), &request, &error);
        if (r >= 0 && request.verb != &verb_table[VERB_TOP])
                r = error_set(&error, -EINVAL, "run this as 'perfctl top'");
        r = r ?: run(&request, &error);
        return r < 0 ? report_error(r, &error) : EXIT_SUCCESS;
}
