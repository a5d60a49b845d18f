/* doctor: what works here, found by trying it, and what the daemon costs. */

#include <dirent.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"
#include "counter/machine.h"
#include "daemon/server/handlers.h"
#include "daemon/server/layout.h"

enum field {
        FIELD_CHECK,
        FIELD_STATE,
        FIELD_VALUE,
        FIELD_DETAIL,
        FIELD_REMEDY,
        FIELD_COUNT,
};

static const struct column columns[FIELD_COUNT] = {
        TABLE_COLUMN("check", COLUMN_TEXT),  TABLE_COLUMN("state", COLUMN_TEXT),
        TABLE_COLUMN("value", COLUMN_GAUGE), TABLE_COLUMN("detail", COLUMN_TEXT),
        TABLE_COLUMN("remedy", COLUMN_TEXT),
};

#define NO_VALUE UINT64_MAX

struct findings {
        struct sheet *table;
        bool failed; /* out of memory */
};

static void add(struct findings *findings, const char *check, const char *state, uint64_t value,
                const struct error *text)
{
        const char *texts[FIELD_COUNT] = { check, state, "", text->message, text->remedy };
        struct cell *row = sheet_add_row(findings->table);

        findings->failed |= !row;
        for (size_t i = 0; row && i < FIELD_COUNT; i++) {
                row[i] = cell_text(sheet_keep(findings->table, texts[i]));
                findings->failed |= !row[i].text;
        }
        if (row)
                row[FIELD_VALUE] =
                        value == NO_VALUE ? (struct cell){ .kind = CELL_BLANK } : cell_count(value);
}

static _printf_(5, 6) void say(struct findings *findings, const char *check, const char *state,
                               uint64_t value, const char *format, ...)
{
        struct error text = { 0 };
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(text.message, sizeof(text.message), format, arguments);
        va_end(arguments);
        add(findings, check, state, value, &text);
}

static void check_engine(struct findings *findings, const struct server *server)
{
        if (!server->monitor) {
                add(findings, "engine", "no", NO_VALUE, &server->why_no_monitor);
                return;
        }

        const struct engine_ops *ops = monitor_engine(server->monitor)->ops;
        say(findings, "engine", "ok", NO_VALUE, "%s", ops->name);

        const struct error *refusal = monitor_bpf_refusal(server->monitor);
        if (refusal)
                add(findings, "bpf", "no", NO_VALUE, refusal);
        else if (ops->polled)
                say(findings, "bpf", "info", NO_VALUE, "not tried, as the fd engine was asked for");
        else
                say(findings, "bpf", "ok", NO_VALUE, "every thread is counted from its birth");
}

static void check_event(struct findings *findings, const char *check, const char *event)
{
        _cleanup_free_ struct encoding *encoding = malloc(sizeof(*encoding));
        struct error error;

        if (!encoding)
                findings->failed = true;
        else if (encoding_from_name(event, encoding, &error) < 0 || machine_try(event, encoding, &error) < 0)
                add(findings, check, "no", NO_VALUE, &error);
        else
                say(findings, check, "ok", NO_VALUE, "%s can be counted", event);
}

static void check_machine(struct findings *findings)
{
        char text[4096];

        if (file_read_small(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", text, sizeof(text)) > 0)
                say(findings, "paranoid", "info", NO_VALUE, "kernel.perf_event_paranoid is %s", text);

        check_event(findings, "user-space-events", "page-faults:u");
        check_event(findings, "kernel-events", "page-faults:k");
        check_event(findings, "hardware-events", machine_user_only() ? "cycles:u" : "cycles");
        check_event(findings, "tracepoints", "sched:sched_switch");

        if (machine_has_pmu() &&
            file_read_small(AT_FDCWD, "/proc/sys/kernel/nmi_watchdog", text, sizeof(text)) > 0 &&
            streq(text, "1"))
                add(findings, "nmi-watchdog", "info", NO_VALUE,
                    &(struct error){ "it holds one hardware counter, so long lists multiplex sooner",
                                     "to free it: sysctl kernel.nmi_watchdog=0" });

        if (file_read_small(AT_FDCWD, "/proc/self/cgroup", text, sizeof(text)) > 0 &&
            (startswith(text, "0::") || strstr(text, "\n0::")))
                say(findings, "cgroups", "ok", NO_VALUE, "cgroup v2 is there, for --unit and --cgroup");
        else
                add(findings, "cgroups", "no", NO_VALUE,
                    &(struct error){ "cgroup v2 is not mounted, so --unit and --cgroup match nothing",
                                     "boot with systemd.unified_cgroup_hierarchy=1" });
}

static uint64_t count_descriptors(void)
{
        DIR *directory = opendir("/proc/self/fd");
        if (!directory)
                return NO_VALUE;

        uint64_t count = 0;
        for (const struct dirent *entry; (entry = readdir(directory));)
                count += entry->d_name[0] != '.';
        closedir(directory);
        return count - 1;
}

static void report_cost(struct findings *findings, const struct server *server)
{
        uint64_t uptime = clock_ns(CLOCK_MONOTONIC) - server->started,
                 cpu = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        struct rlimit limit = { 0 };
        getrlimit(RLIMIT_NOFILE, &limit);

        say(findings, "uptime", "info", uptime / NSEC_PER_SEC, "seconds");
        say(findings, "cpu-time", "info", cpu / NSEC_PER_MSEC, "milliseconds, start-up included");
        say(findings, "memory", "info", server_resident_bytes(), "bytes resident");
        say(findings, "descriptors", "info", count_descriptors(), "of at most %ju",
            (uintmax_t) limit.rlim_cur);
}

static void report_clients(struct findings *findings, const struct server *server)
{
        say(findings, "clients", "info", server->n_connections, "of at most %d", CLIENTS_MAX);
        say(findings, "lasting-replies", "info", server->n_streams, "such as stat's");
        say(findings, "requests", "info", server->requests, "so far");
        say(findings, "clients-refused", "info", server->clients_refused, "for want of permission or room");
        say(findings, "clients-dropped", "info", server->clients_dropped, "for not reading their replies");
}

static void report_engine(struct findings *findings, struct monitor *monitor)
{
        struct engine *engine = monitor_engine(monitor);
        struct error text;

        uint64_t watches = 0;
        for (const struct watch *watch = NULL; (watch = monitor_next(monitor, watch));)
                watches++;
        say(findings, "watches", "info", watches, "of at most %d", WATCHES_MAX);

        error_set(&text, 0, "overflows of a buffer or limit");
        if (engine->lost > 0)
                error_remedy(&text, 0, "%s",
                             engine->ops->polled
                                     ? "select fewer threads, or raise the limit on descriptors"
                                     : "raise buffer in the config's [daemon] section, and restart");
        add(findings, "lost", engine->lost > 0 ? "no" : "ok", engine->lost, &text);

        _cleanup_(strings_done) struct strings facts = { 0 };
        findings->failed |= engine->ops->describe(engine, &facts) < 0;
        for (size_t i = 0; i < facts.count; i++) {
                char *fact = facts.items[i];
                const char *key = strsep(&fact, "=");
                uint64_t number;

                if (fact && parse_unsigned(fact, NO_VALUE - 1, &number, &text) >= 0)
                        say(findings, key, "info", number, "%s", "");
                else if (fact)
                        say(findings, key, "info", NO_VALUE, "%s", fact);
        }
}

static void report_history(struct findings *findings, const struct server *server)
{
        if (!server->history) {
                add(findings, "history", "no", NO_VALUE, &server->why_no_history);
                return;
        }

        const struct history_state state = history_state(server->history);
        if (state.problem)
                add(findings, "history", "no", NO_VALUE, state.problem);
        else
                say(findings, "history", "ok", NO_VALUE, "steps and watches are being saved");
        say(findings, "history-size", "info", state.size ?: NO_VALUE, "bytes, when it was last measured");
        say(findings, "history-lost", state.steps_lost > 0 ? "no" : "ok", state.steps_lost,
            "steps that could not be saved");
}

/* Reasons and remedies are sentences, too long for columns. */
static void render_for_people(const struct sheet *table, struct buffer *text)
{
        enum {
                STATE_WIDTH = 6,
                CHECK_WIDTH = 20
        };

        for (size_t i = 0; i < sheet_row_count(table); i++) {
                const struct cell *row = sheet_row(table, i);
                const char *state = row[FIELD_STATE].text, *detail = row[FIELD_DETAIL].text;

                buffer_printf(text, "%-*s%-*s ", STATE_WIDTH, streq(state, "info") ? "" : state, CHECK_WIDTH,
                              row[FIELD_CHECK].text);
                if (row[FIELD_VALUE].kind == CELL_COUNT) {
                        cell_render_bare(&row[FIELD_VALUE], text);
                        buffer_puts(text, *detail ? " " : "");
                }
                text_add_printable(text, detail);
                if (*row[FIELD_REMEDY].text) {
                        buffer_printf(text, "\n%*s remedy: ", STATE_WIDTH + CHECK_WIDTH, "");
                        text_add_printable(text, row[FIELD_REMEDY].text);
                }
                buffer_putc(text, '\n');
        }
}

int handle_doctor(struct call *call, const struct request *request, struct error *error)
{
        const struct server *server = call->server;
        struct layout layout;

        int r = layout_for_table(request, &layout, error);
        if (r < 0)
                return r;

        _cleanup_(sheet_freep) struct sheet *table = table_new(columns, FIELD_COUNT);
        if (!table)
                return error_memory(error);

        struct findings findings = { .table = table };
        say(&findings, "daemon", server->is_private ? "no" : "ok", NO_VALUE,
            "%sthreadperfd %s, pid %d, uid %u", server->is_private ? "none in reach; this is a private " : "",
            PACKAGE_VERSION, getpid(), geteuid());
        check_engine(&findings, server);
        if (server->monitor && call_refresh(call, error) < 0)
                add(&findings, "collection", "no", NO_VALUE, error);
        check_machine(&findings);
        if (!server->is_private) {
                report_engine(&findings, server->monitor);
                report_history(&findings, server);
                report_cost(&findings, server);
                report_clients(&findings, server);
        }
        if (findings.failed)
                return error_memory(error);

        call->status = server->monitor ? EXIT_SUCCESS : EXIT_UNAVAILABLE;
        if (layout.style.format != FORMAT_PRINTF)
                return send_table(call, table, &layout, error);
        render_for_people(table, call_text(call));
        return call_send(call, error);
}
