/* metrics: every watch and the daemon's own health, as one Prometheus exposition. */
#include "daemon/server/verb-metrics.h"

#include "daemon/history/history.h"
#include "daemon/server/handlers.h"
#include "daemon/server/sentry.h"
#include "daemon/watch/prometheus.h"

enum {
        OWN_SHEETS_MAX = 8
};

struct scrape {
        struct sheet *sheets[OWN_SHEETS_MAX + 2 * WATCHES_MAX];
        size_t count;
};

struct fact {
        const char *name;
        enum column_kind kind;
        enum unit unit;
        struct cell value;
        const char *help;
};

static void scrape_done(struct scrape *scrape)
{
        while (scrape->count > 0)
                sheet_free(scrape->sheets[--scrape->count]);
}

static uint64_t run_number(const struct server *server)
{
        return server->started_utc / NSEC_PER_MSEC;
}

static int add_facts(struct scrape *scrape, const struct fact *facts, size_t count)
{
        struct sheet *sheet = scrape->sheets[scrape->count++] = sheet_new();
        int r = sheet ? 0 : -ENOMEM;

        for (const struct fact *fact = facts; r >= 0 && fact < facts + count; fact++)
                r = sheet_add_column(sheet, &(struct column){ .name = fact->name,
                                                              .kind = fact->kind,
                                                              .unit = fact->unit,
                                                              .help = fact->help });
        struct cell *row = r < 0 ? NULL : sheet_add_row(sheet);
        for (size_t i = 0; row && i < count; i++)
                row[i] = facts[i].value;
        return row ? 0 : -ENOMEM;
}

static int add_health(struct scrape *scrape, const struct server *server)
{
        const struct engine *engine = monitor_engine(server->monitor);
        uint64_t resident = server_resident_bytes();
        const struct history *history = server->history;
        const struct history_state state = history ? history_state(history) : (struct history_state){ 0 };
        const struct cell absent = { .kind = CELL_NA };

        const struct fact info[] = {
                { "version", COLUMN_TEXT, UNIT_NONE, cell_text(PACKAGE_VERSION), NULL },
                { "engine", COLUMN_TEXT, UNIT_NONE, cell_text(engine->ops->name), NULL },
                { "daemon-info", COLUMN_GAUGE, UNIT_NONE, cell_count(1), "The daemon's version and engine." },
        };
        const struct fact health[] = {
                { "daemon-start-time", COLUMN_GAUGE, UNIT_NANOSECONDS, cell_count(server->started_utc),
                  "When the daemon started, since the epoch." },
                { "daemon-cpu", COLUMN_TOTAL, UNIT_NANOSECONDS,
                  cell_count(clock_ns(CLOCK_PROCESS_CPUTIME_ID)), "The daemon's own CPU time." },
                { "daemon-resident-memory-bytes", COLUMN_GAUGE, UNIT_COUNT,
                  resident == UINT64_MAX ? absent : cell_count(resident), "The daemon's resident memory." },
                { "daemon-lost", COLUMN_TOTAL, UNIT_COUNT, cell_count(engine->lost),
                  "Overflows of a buffer or limit, in which counts were lost." },
                { "daemon-clients", COLUMN_GAUGE, UNIT_COUNT, cell_count(server->n_connections),
                  "Clients that are connected." },
                { "daemon-requests", COLUMN_TOTAL, UNIT_COUNT, cell_count(server->requests),
                  "Requests taken." },
                { "daemon-clients-refused", COLUMN_TOTAL, UNIT_COUNT, cell_count(server->clients_refused),
                  "Clients refused for want of permission or room." },
                { "daemon-clients-dropped", COLUMN_TOTAL, UNIT_COUNT, cell_count(server->clients_dropped),
                  "Clients dropped for not reading their replies." },
                { "daemon-history-saving", COLUMN_GAUGE, UNIT_NONE, cell_count(history && !state.problem),
                  "1 while history is being saved, else 0." },
                { "daemon-history-size-bytes", COLUMN_GAUGE, UNIT_COUNT,
                  state.size > 0 ? cell_count(state.size) : absent, "The size of the history's database." },
                { "daemon-history-lost-steps", COLUMN_TOTAL, UNIT_COUNT,
                  history ? cell_count(state.steps_lost) : absent, "Steps that could not be saved." },
        };
        return add_facts(scrape, info, ELEMENTSOF(info)) ?: add_facts(scrape, health, ELEMENTSOF(health));
}

static int add_watch_series(struct scrape *scrape, struct call *call, struct watch *watch,
                            struct error *error)
{
        struct sheet **sheets = scrape->sheets + scrape->count;
        uint64_t run = run_number(call->server);

        if (scrape->count + 2 > ELEMENTSOF(scrape->sheets))
                return error_set(error, -E2BIG, "there are more watches than the limit of %d", WATCHES_MAX);
        scrape->count += 2;
        return watch_series(watch, VIEW_POOL, run, &sheets[0], &call->notes, error)
                       ?: watch_series_total(watch, run, &sheets[1], error);
}

int handle_metrics(struct call *call, _unused_ const struct request *request, struct error *error)
{
        _cleanup_(scrape_done) struct scrape scrape = { 0 };

        int r = call_refresh(call, error);
        if (r < 0)
                return r;

        /* These come first, so that no tag can take their names. */
        if (add_health(&scrape, call->server) < 0 ||
            !(scrape.sheets[scrape.count++] = sentry_series(call->server->sentry)))
                return error_memory(error);
        for (struct watch *watch = NULL; r >= 0 && (watch = monitor_next(call->server->monitor, watch));)
                r = add_watch_series(&scrape, call, watch, error);
        if (r < 0)
                return r;

        if (sheet_render_prometheus((const struct sheet *const *) scrape.sheets, scrape.count,
                                    call_text(call)) < 0)
                return error_memory(error);
        return call_send(call, error);
}

int send_series(struct call *call, struct watch *watch, const struct layout *layout, struct error *error)
{
        _cleanup_(sheet_freep) struct sheet *sheet = NULL;

        int r = watch_series(watch, layout->view, run_number(call->server), &sheet, &call->notes, error);
        return r < 0 ? r : send_sheet(call, sheet, layout, SHEET_WHOLE, error);
}
