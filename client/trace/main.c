/* perfctl-trace: writes the daemon's timeline to a file, for trace and for export. */

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "client/report.h"
#include "client/session.h"
#include "client/trace/target.h"
#include "client/trace/timeline.h"

#define PROGRESS_INTERVAL (200 * NSEC_PER_MSEC)
#define ERASE_LINE "\r\033[K"

DEFINE_CLEANUP(struct timeline *, timeline_free)

static void print_figures(const struct target *target, const struct summary *summary)
{
        fprintf(stderr, "%.1f s, %" PRIu64 " runs, %" PRIu64 " counter values, %.1f MB",
                (double) summary->time / (double) NSEC_PER_SEC, summary->runs, summary->points,
                (double) target->sink->size / 1e6);
}

/* The cursor stays at the start of the line, where the daemon's notes will overwrite it. */
static void show_progress(const struct target *target, const struct summary *summary, uint64_t *due)
{
        uint64_t now = clock_ns(CLOCK_MONOTONIC);

        if (now < *due)
                return;
        *due = now + PROGRESS_INTERVAL;
        fputs(ERASE_LINE "perfctl: ", stderr);
        print_figures(target, summary);
        fputs("; Ctrl-C ends it\r", stderr);
        fflush(stderr);
}

static int receive(struct session *session, const struct request *request, const struct target *target,
                   struct timeline *timeline, struct error *error)
{
        /* A command has the terminal to itself. */
        bool live = verb_id(request->verb) == VERB_TRACE,
             progress = live && !request->command && isatty(STDERR_FILENO);
        bool stopped = !live;
        uint64_t due = 0;
        struct frame frame;
        int r;

        while ((r = session_read(session, &frame, error)) > 0) {
                r = timeline_feed(timeline, frame.payload, frame.length, error);
                if (r < 0)
                        break;
                if (progress)
                        show_progress(target, timeline_summary(timeline), &due);
                /* At its size limit. */
                if (timeline_has_ended(timeline) && !TAKE(stopped, true))
                        send(link_fd(session->link), STOP_LINE, strlen(STOP_LINE), MSG_NOSIGNAL);
        }
        if (progress)
                fputs(ERASE_LINE, stderr);
        return r;
}

static int write_timeline(struct session *session, struct request *request, struct error *error)
{
        _cleanup_(target_done) struct target target = { 0 };
        int r = target_open(&target, request, error);
        if (r < 0)
                return r;

        _cleanup_(timeline_freep) struct timeline *timeline = timeline_new(target.sink, target.size_limit);
        r = timeline ? session_begin(session, request, error) : error_memory(error);
        if (r < 0)
                return r;
        /* Only now that the command has been forked. A write past the limit then fails with a message. */
        signal(SIGXFSZ, SIG_IGN);

        /* What was traced before the daemon went cannot be traced again, so it is kept. */
        const struct summary *summary = timeline_summary(timeline);
        int ending = receive(session, request, &target, timeline, error);
        bool broken_off = ending == -ECONNRESET && summary->time > 0 && verb_id(request->verb) == VERB_TRACE;
        if ((ending < 0 && !broken_off) || session->failed)
                return ending;

        r = timeline_cut(timeline, "the timeline ends early, as the daemon stopped sending it", error)
                    ?: target_commit(&target, error);
        if (r < 0)
                return r;

        for (size_t i = 0; i < summary->warnings.count; i++)
                report_text(summary->warnings.items[i]);
        if (isatty(STDERR_FILENO)) {
                fprintf(stderr, "perfctl: wrote %s: ", buffer_text(&target.path));
                print_figures(&target, summary);
                fputc('\n', stderr);
        }
        return ending;
}

int main(int argc, char **argv)
{
        _cleanup_(request_done) struct request request = { 0 };
        struct error error;

        int r = request_from_arguments(argv + (argc > 0), &request, &error);
        if (r >= 0 && (!request.verb || !verb_takes(request.verb, OPTION_MAX_SIZE)))
                r = error_set(&error, -EINVAL, "this program is run by 'perfctl trace'");
        if (r < 0)
                return report_error(r, &error);

        struct session session = { 0 };
        r = write_timeline(&session, &request, &error);
        return session_end(&session, r, &error);
}
