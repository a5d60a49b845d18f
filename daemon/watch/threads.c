/* The threads that a selector matches now. */
#include "base/cleanup.h"
#include "daemon/watch/state.h"

DEFINE_CLEANUP(struct scope *, scope_free)

static int add_thread(struct sheet *sheet, const struct thread *thread, const struct pool_rules *pools)
{
        const struct identity *identity = &thread->span->identity;
        char unit[UNIT_NAME_SIZE], pool[POOL_NAME_SIZE];

        unit_name(identity->cgroup, unit);
        pool_name(pools, identity, pool);
        const struct cell cells[] = {
                cell_count((uint32_t) thread->process->pid),
                cell_count((uint32_t) thread->tid),
                cell_text(sheet_keep(sheet, unit)),
                cell_text(sheet_keep(sheet, identity->process)),
                cell_text(sheet_keep(sheet, identity->name)),
                cell_text(sheet_keep(sheet, pool)),
                cell_count(identity->uid),
                cell_text(sheet_keep(sheet, identity->cgroup)),
        };
        for (size_t i = 0; i < ELEMENTSOF(cells); i++)
                if (cells[i].kind == CELL_TEXT && !cells[i].text)
                        return -ENOMEM;

        struct cell *row = sheet_add_row(sheet);
        if (!row)
                return -ENOMEM;
        memcpy(row, cells, sizeof(cells));
        return 0;
}

static int list_threads(const struct monitor *monitor, const struct scope *scope, struct sheet **ret,
                        struct error *error)
{
        static const struct {
                const char *name;
                enum column_kind kind;
        } columns[] = {
                { "pid", COLUMN_ID },       { "tid", COLUMN_ID },      { "unit", COLUMN_TEXT },
                { "process", COLUMN_TEXT }, { "thread", COLUMN_TEXT }, { "pool", COLUMN_TEXT },
                { "uid", COLUMN_ID },       { "cgroup", COLUMN_TEXT },
        };
        _cleanup_(sheet_freep) struct sheet *sheet = sheet_new();
        int r = sheet ? 0 : -ENOMEM;

        for (size_t i = 0; i < ELEMENTSOF(columns) && r >= 0; i++)
                r = sheet_add_column(sheet, &(struct column){ .name = columns[i].name,
                                                              .kind = columns[i].kind,
                                                              .id = COLUMN_NO_ID });
        for (const struct thread *thread = NULL;
             r >= 0 && (thread = tracker_next_thread(monitor->roster.tracker, thread));)
                if (!thread->unattributed && scope_includes(scope, thread->span))
                        r = add_thread(sheet, thread, monitor->roster.pools);
        if (r < 0)
                return error_memory(error);

        *ret = TAKE_PTR(sheet);
        return 0;
}

int monitor_threads(struct monitor *monitor, const struct watch_request *request, struct sheet **ret,
                    struct strings *notes, struct error *error)
{
        _cleanup_(scope_freep) struct scope *scope = NULL;

        int r = scope_new(&request->spec->selector, &scope, notes, error)
                        ?: monitor_wake(monitor, error)
                        ?: scope_resolve(scope, monitor->engine, monitor->roster.tracker, request->caller_pid, 0, error)
                        ?: list_threads(monitor, scope, ret, error);
        if (!monitor->roster.running)
                monitor_rearm(monitor);
        return r;
}
