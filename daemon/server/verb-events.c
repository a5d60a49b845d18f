#include "counter/catalog.h"
#include "counter/machine.h"
#include "daemon/server/handlers.h"
#include "daemon/server/layout.h"

int handle_events(struct call *call, const struct request *request, struct error *error)
{
        const struct monitor *monitor = call->server->monitor;
        bool follows_runs = monitor && monitor_engine(monitor)->ops->follows_runs;
        _cleanup_(topology_done) struct topology topology = { 0 };
        struct layout layout;

        int r = layout_for_table(request, &layout, error);
        if (r >= 0 && follows_runs)
                r = machine_topology(&topology, error);
        if (r < 0)
                return r;

        const struct option_support support = { .topology = follows_runs ? &topology : NULL,
                                                .latency = follows_runs };
        _cleanup_(sheet_freep) struct sheet *table = NULL;
        r = catalog_build(request->operands.count > 0 ? request->operands.items[0] : NULL, &support, &table,
                          error);
        return r < 0 ? r : send_table(call, table, &layout, error);
}
