#include "daemon/server/sentry.h"

#include "daemon/config/checks.h"
#include "daemon/server/checker.h"
#include "daemon/server/handlers.h"
#include "daemon/server/log.h"
#include "daemon/server/walk.h"

#define TURN_TIME (500 * NSEC_PER_USEC)
#define DISK_WAIT (2 * NSEC_PER_MSEC)
/* Late enough for the history to have closed the second before. */
#define PAST_THE_SECOND (50 * NSEC_PER_MSEC)

struct post {
        struct check_spec spec;
        uint64_t due; /* CLOCK_MONOTONIC */
        enum verdict verdict;
        uint64_t since; /* nanoseconds since the epoch; 0 until it is first judged */
        struct buffer detail;
};

struct sentry {
        struct server *server;
        struct event *timer;
        struct post *posts;
        size_t n_posts;

        struct post *current; /* being judged, with the next two; or NULL */
        struct checker checker;
        struct steps *steps;
};

static void end_judgment(struct sentry *sentry)
{
        checker_done(&sentry->checker);
        steps_free(TAKE_PTR(sentry->steps));
        sentry->current = NULL;
}

void sentry_free(struct sentry *sentry)
{
        if (!sentry)
                return;
        end_judgment(sentry);
        if (sentry->timer)
                event_free(sentry->timer);
        for (size_t i = 0; i < sentry->n_posts; i++) {
                check_spec_done(&sentry->posts[i].spec);
                buffer_done(&sentry->posts[i].detail);
        }
        free(sentry->posts);
        free(sentry);
}

DEFINE_CLEANUP(struct sentry *, sentry_free)

static uint64_t seconds_from_now(uint64_t seconds)
{
        uint64_t into_second = clock_ns(CLOCK_REALTIME) % NSEC_PER_SEC;
        return clock_ns(CLOCK_MONOTONIC) - into_second + MIN(seconds, UINT32_MAX) * NSEC_PER_SEC +
               PAST_THE_SECOND;
}

static int begin_judgment(struct sentry *sentry, struct post *post, struct error *error)
{
        _cleanup_(strings_done) struct strings notes = { 0 };
        const struct check_spec *spec = &post->spec;
        int64_t now = wall_second(), step = (int64_t) MAX(spec->step, 1), until = now - now % step;

        sentry->current = post;
        post->due = seconds_from_now(spec->every);
        if (!sentry->server->history) {
                *error = sentry->server->why_no_history;
                return error_prefix(error, -ENODATA, "there is no history");
        }

        /* Its last steps would go on passing, with nothing counted. */
        struct watch *watch;
        int r = monitor_find(sentry->server->monitor, spec->watch, &watch, error);
        if (r < 0)
                return r;
        if (!watch_info(watch)->running)
                return error_set(error, -ENODATA, "watch '%s' has ended", spec->watch);

        /* Only steps that are over: one that has just begun would read low. */
        const struct steps_query query = {
                .period = { MAX(until - (int64_t) spec->window / step * step, 0), until },
                .step = (int64_t) spec->step ?: STEP_FINEST,
                .by_pool = spec->by_pool,
        };
        sentry->checker.view = spec->by_pool ? VIEW_POOL : VIEW_TOTAL;
        return steps_new(sentry->server->history, spec->watch, &query, &sentry->steps, &notes, error)
                       ?: judge_new(&spec->judge, &sentry->checker.judge, error)
                       ?: judge_bind(sentry->checker.judge, watch_plan(steps_watch(sentry->steps)), error);
}

/* Returns what steps_next() last did. */
static int take_turn(struct sentry *sentry, struct error *error)
{
        uint64_t end = clock_ns(CLOCK_MONOTONIC) + TURN_TIME;
        int r;

        do {
                const struct step *step;
                r = steps_next(sentry->steps, &step, error);
                if (r == STEPS_READY)
                        r = checker_take_step(&sentry->checker, step, error) ?: STEPS_BUSY;
        } while (r == STEPS_BUSY && clock_ns(CLOCK_MONOTONIC) < end);
        return r;
}

/* Whatever kept it from being judged makes it missing. */
static void conclude(struct sentry *sentry, int code, struct error *error)
{
        _cleanup_(findings_done) struct findings findings = { 0 };
        struct post *post = sentry->current;

        if (code >= 0 && judge_conclude(sentry->checker.judge, &findings) < 0)
                code = error_memory(error);
        buffer_clear(&post->detail);
        if (code < 0)
                buffer_puts(&post->detail, error->message);
        else
                report_add_summary(&findings, &post->detail);

        enum verdict verdict = code < 0 ? VERDICT_MISSING : findings.verdict;
        if (verdict != post->verdict || post->since == 0) {
                post->verdict = verdict;
                post->since = clock_ns(CLOCK_REALTIME);
                log_message(verdict == VERDICT_PASSED ? LOG_INFO : LOG_WARNING, "check '%s' %s%s: %s",
                            post->spec.name, verdict == VERDICT_MISSING ? "is " : "", verdict_name(verdict),
                            buffer_text(&post->detail));
        }
        end_judgment(sentry);
}

static struct post *first_due(const struct sentry *sentry)
{
        struct post *first = sentry->posts;

        for (struct post *post = first; post < sentry->posts + sentry->n_posts; post++)
                first = post->due < first->due ? post : first;
        return first;
}

static void wait_for(struct sentry *sentry, uint64_t nanoseconds)
{
        const struct timeval delay = timeval_from_ns(nanoseconds);
        evtimer_add(sentry->timer, &delay);
}

static void wait_for_next(struct sentry *sentry)
{
        uint64_t due = first_due(sentry)->due, now = clock_ns(CLOCK_MONOTONIC);
        wait_for(sentry, due - MIN(due, now));
}

static void on_timer(_unused_ evutil_socket_t fd, _unused_ short what, void *context)
{
        struct sentry *sentry = context;
        struct error error;

        int r = sentry->current ? 0 : begin_judgment(sentry, first_due(sentry), &error);
        r = r ?: take_turn(sentry, &error);
        if (r > 0) {
                wait_for(sentry, r == STEPS_WAIT ? DISK_WAIT : 0);
                return;
        }
        conclude(sentry, r, &error);
        wait_for_next(sentry);
}

static void inherit(struct post *post, struct sentry *old)
{
        for (size_t i = 0; old && i < old->n_posts; i++)
                if (streq(old->posts[i].spec.name, post->spec.name)) {
                        post->verdict = old->posts[i].verdict;
                        post->since = old->posts[i].since;
                        post->detail = TAKE(old->posts[i].detail, (struct buffer){ 0 });
                }
}

int sentry_configure(struct server *server, struct config *config)
{
        _cleanup_(sentry_freep) struct sentry *old = TAKE_PTR(server->sentry), *sentry = NULL;

        if (config->n_checks == 0)
                return 0;
        sentry = calloc(1, sizeof(*sentry));
        if (!sentry || !(sentry->posts = calloc(config->n_checks, sizeof(*sentry->posts))) ||
            !(sentry->timer = evtimer_new(server->base, on_timer, sentry)))
                return -ENOMEM;

        sentry->server = server;
        for (size_t i = 0; i < config->n_checks; i++) {
                struct post *post = &sentry->posts[sentry->n_posts++];
                post->spec = TAKE(config->checks[i], (struct check_spec){ 0 });
                post->due = seconds_from_now(2);
                post->verdict = VERDICT_MISSING;
                inherit(post, old);
        }
        wait_for_next(sentry);
        server->sentry = TAKE_PTR(sentry);
        return 0;
}

struct sheet *sentry_series(const struct sentry *sentry)
{
        static const struct column columns[] = {
                TABLE_COLUMN("check", COLUMN_TEXT),
                TABLE_COLUMN("watch", COLUMN_TEXT),
                TABLE_COLUMN("verdict", COLUMN_TEXT),
                { .name = "check-state",
                  .kind = COLUMN_GAUGE,
                  .id = COLUMN_NO_ID,
                  .help = "1 for the verdict that a check of the config has, and 0 for the others." },
        };
        _cleanup_(sheet_freep) struct sheet *sheet = table_new(columns, ELEMENTSOF(columns));

        for (size_t i = 0; sheet && sentry && i < sentry->n_posts; i++)
                for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
                        const struct post *post = &sentry->posts[i];
                        struct cell *row = sheet_add_row(sheet);
                        if (!row)
                                return NULL;
                        *row++ = cell_text(post->spec.name);
                        *row++ = cell_text(post->spec.watch);
                        *row++ = cell_text(verdict_name(verdict));
                        *row = cell_count(verdict == post->verdict);
                }
        return TAKE_PTR(sheet);
}

int handle_checks(struct call *call, const struct request *request, struct error *error)
{
        static const struct column columns[] = {
                TABLE_COLUMN("check", COLUMN_TEXT),   TABLE_COLUMN("watch", COLUMN_TEXT),
                TABLE_COLUMN("verdict", COLUMN_TEXT), TABLE_COLUMN("since_utc", COLUMN_TIMESTAMP),
                TABLE_COLUMN("detail", COLUMN_TEXT),
        };
        const struct sentry *sentry = call->server->sentry;
        enum verdict worst = VERDICT_PASSED;
        struct layout layout;

        int r = layout_for_table(request, &layout, error);
        if (r < 0)
                return r;

        _cleanup_(sheet_freep) struct sheet *table = table_new(columns, ELEMENTSOF(columns));
        if (!table || (!sentry && call_note(call, "the config has no [check] section") < 0))
                return error_memory(error);
        for (size_t i = 0; sentry && i < sentry->n_posts; i++) {
                const struct post *post = &sentry->posts[i];
                struct cell *row = sheet_add_row(table);
                if (!row)
                        return error_memory(error);
                *row++ = cell_text(post->spec.name);
                *row++ = cell_text(post->spec.watch);
                *row++ = cell_text(verdict_name(post->verdict));
                *row++ = post->since > 0 ? cell_count(post->since) : (struct cell){ .kind = CELL_BLANK };
                *row = cell_text(post->since > 0 ? buffer_text(&post->detail) : "not judged yet");
                worst = MAX(worst, post->verdict);
        }
        call->status = verdict_exit_status(worst);
        return send_table(call, table, &layout, error);
}
