/* add, start, end, remove, list and threads */

#include <inttypes.h>
#include <stdio.h>

#include "daemon/history/recall.h"
#include "daemon/server/access.h"
#include "daemon/server/handlers.h"
#include "daemon/server/layout.h"
#include "daemon/server/log.h"
#include "daemon/server/saving.h"
#include "daemon/server/selection.h"

static void log_change(const struct call *call, const struct request *request)
{
        log_limited(LOG_INFO, "uid %u: %s %s", call->peer.uid, request->verb->name,
                    request->operands.items[0]);
}

int handle_add(struct call *call, const struct request *request, struct error *error)
{
        const char *name = request->operands.items[0];
        struct watch *watch;

        int r = watch_name_check(name, error);
        if (r >= 0)
                r = add_watch(call, request, name, WATCH_ADDED, &watch, error);
        if (r < 0)
                return r;

        log_change(call, request);
        /* The watch exists, so its id matters more than a note that there is no memory for. */
        if (watch_threads(watch) == 0)
                (void) call_note(call, "no thread matches yet; the watch will count those that do later");

        char id[sizeof("18446744073709551615\n")];
        (void) snprintf(id, sizeof(id), "%" PRIu64 "\n", watch_info(watch)->id);
        return reply_when_saved(call, id, error);
}

static int remove_added(struct monitor *monitor, struct watch *watch, struct error *error)
{
        const struct watch_info *info = watch_info(watch);

        if (info->origin == WATCH_FROM_CONFIG) {
                error_set(error, -EPERM, "watch '%s' is defined in the config", info->spec.name);
                return error_remedy(
                        error, -EPERM,
                        "remove it there or set 'enabled = no', then: systemctl reload threadperfd");
        }
        monitor_remove(monitor, watch);
        return 0;
}

static int change_watch(struct call *call, const struct request *request,
                        int (*change)(struct monitor *, struct watch *, struct error *), struct error *error)
{
        struct monitor *monitor = call->server->monitor;
        struct watch *watch;

        int r = monitor_find(monitor, request->operands.items[0], &watch, error);
        if (r >= 0)
                r = access_check_change(&call->peer, watch, error);
        if (r >= 0)
                r = change(monitor, watch, error);
        if (r >= 0)
                log_change(call, request);
        return r;
}

int handle_start(struct call *call, const struct request *request, struct error *error)
{
        return change_watch(call, request, monitor_start, error);
}

int handle_end(struct call *call, const struct request *request, struct error *error)
{
        return change_watch(call, request, monitor_end, error);
}

int handle_remove(struct call *call, const struct request *request, struct error *error)
{
        return change_watch(call, request, remove_added, error) ?: reply_when_saved(call, "", error);
}

static const struct column list_columns[] = {
        TABLE_COLUMN("id", COLUMN_ID),
        TABLE_COLUMN("watch", COLUMN_TEXT),
        TABLE_COLUMN("state", COLUMN_TEXT),
        TABLE_COLUMN("origin", COLUMN_TEXT),
        TABLE_COLUMN("uid", COLUMN_ID),
        TABLE_COLUMN("threads", COLUMN_THREADS),
        { .name = "time", .kind = COLUMN_TIME, .unit = UNIT_NANOSECONDS, .id = -1 },
        TABLE_COLUMN("definition", COLUMN_TEXT),
};

/* A past watch has only its info. */
static int add_list_row(struct sheet *table, const struct watch_info *info, const struct watch *watch)
{
        const struct cell blank = { .kind = CELL_BLANK };
        bool configured = info->origin == WATCH_FROM_CONFIG;

        _cleanup_(buffer_done) struct buffer definition = { 0 };
        describe_spec(&info->spec, &definition);
        const char *kept = sheet_keep(table, buffer_text(&definition));
        struct cell *row = sheet_add_row(table);
        if (definition.failed || !kept || !row)
                return -ENOMEM;

        *row++ = cell_count(info->id);
        *row++ = cell_text(info->spec.name);
        *row++ = cell_text(!watch ? "past" : info->running ? "running" : "ended");
        *row++ = cell_text(configured ? "config" : "added");
        *row++ = configured ? blank : cell_count(info->creator);
        *row++ = watch ? cell_count(watch_threads(watch)) : blank;
        *row++ = watch ? cell_count(watch_time(watch)) : blank;
        *row = cell_text(kept);
        return 0;
}

int handle_list(struct call *call, const struct request *request, struct error *error)
{
        const struct monitor *monitor = call->server->monitor;
        struct layout layout;

        int r = layout_for_table(request, &layout, error);
        if (r >= 0)
                r = call_refresh(call, error);
        if (r < 0)
                return r;

        _cleanup_(sheet_freep) struct sheet *table = table_new(list_columns, ELEMENTSOF(list_columns));
        if (!table)
                return error_memory(error);
        for (const struct watch *watch = NULL; (watch = monitor_next(monitor, watch));)
                if (add_list_row(table, watch_info(watch), watch) < 0)
                        return error_memory(error);

        for (const struct watch_info *past = NULL;
             call->recall && (past = recall_next_past(call->recall, past));)
                if (add_list_row(table, past, NULL) < 0)
                        return error_memory(error);
        return send_table(call, table, &layout, error);
}

int handle_threads(struct call *call, const struct request *request, struct error *error)
{
        _cleanup_(watch_spec_done) struct watch_spec spec = { 0 };
        struct layout layout;

        int r = layout_for_table(request, &layout, error);
        if (r >= 0)
                r = read_spec(call, request, request->verb->name, &spec, error);
        if (r < 0)
                return r;

        const struct watch_request wanted = transient_request(call, &spec);
        _cleanup_(sheet_freep) struct sheet *table = NULL;
        r = monitor_threads(call->server->monitor, &wanted, &table, &call->notes, error);
        return r < 0 ? r : send_sheet(call, table, &layout, SHEET_WHOLE, error);
}
