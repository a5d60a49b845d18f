#include "api/layout.h"

#include "counter/machine.h"

static bool comes_from_proc(enum builtin builtin, bool counts_kernel)
{
        if (builtin == BUILTIN_CONTEXT_SWITCHES || builtin == BUILTIN_CPU_MIGRATIONS)
                return !counts_kernel;
        return builtin == BUILTIN_VOLUNTARY_SWITCHES || builtin == BUILTIN_INVOLUNTARY_SWITCHES ||
               builtin == BUILTIN_RUNQUEUE_WAIT;
}

/* An encoding without variants stands for /proc. */
static enum lane lane_of(const struct encoding *encoding)
{
        const struct perf_event_attr *attr = &encoding->variants[0].attr;

        if (encoding->n_variants == 0)
                return LANE_PROC;
        if (attr_is_clock(attr) || attr_counts_switches(attr))
                return LANE_SCHEDULE;
        return attr_counts_faults(attr) ? LANE_FAULTS : LANE_OTHER;
}

static int encode_sources(struct layout *layout, struct plan *plan, struct error *error)
{
        bool counts_kernel = machine_counts_kernel();

        for (size_t i = 0; i < plan_source_count(plan); i++) {
                const struct source *source = plan_source(plan, i);
                if (comes_from_proc(source->builtin, counts_kernel))
                        continue;

                const char *name = source->builtin == BUILTIN_OFF_CPU ? "task-clock" : source->event;
                int r = encoding_from_name(name, &layout->encodings[i], error);
                if (r < 0 && r != -ENODATA)
                        return r;
                if (r < 0 && plan_mark_unavailable(plan, i, error) < 0)
                        return error_memory(error);
        }
        return 0;
}

int layout_init(struct layout *layout, struct plan *plan, struct error *error)
{
        size_t n_sources = plan_source_count(plan);

        *layout = (struct layout){
                .routes = calloc(n_sources + 1, sizeof(*layout->routes)),
                .events = calloc(n_sources + 1, sizeof(*layout->events)),
                .encodings = calloc(n_sources + 1, sizeof(*layout->encodings)),
        };
        if (!layout->routes || !layout->events || !layout->encodings)
                return error_memory(error);

        int r = encode_sources(layout, plan, error);
        if (r < 0)
                return r;

        for (enum lane lane = 0; lane < LANES; lane++) {
                for (size_t i = 0; i < n_sources; i++) {
                        const struct source *source = plan_source(plan, i);
                        const struct encoding *encoding = &layout->encodings[i];
                        if (source->unavailable || lane_of(encoding) != lane)
                                continue;

                        if (attr_is_clock(&encoding->variants[0].attr))
                                layout->clock = layout->n_routes;
                        layout->events[layout->n_routes] =
                                (struct group_event){ source->event, encoding, source->group };
                        layout->routes[layout->n_routes++] =
                                (struct route){ i, source->builtin,
                                                attr_is_clock(&encoding->variants[0].attr) };
                }
                layout->first[lane + 1] = layout->n_routes;
        }
        return 0;
}

void layout_done(struct layout *layout)
{
        free(layout->routes);
        free(layout->events);
        free(layout->encodings);
}
