#include "tests/support/simulation.h"

#include <poll.h>
#include <stdio.h>

#include "daemon/history/state.h"

static struct error failure;

static int must(int code)
{
        if (code >= 0)
                return code;
        (void) fprintf(stderr, "simulation: %s (%s)\n", failure.message, strerror(-code));
        abort();
}

static void on_trouble(void *context, const struct error *problem)
{
        ((struct simulation *) context)->problem = problem ? *problem : (struct error){ 0 };
}

static void on_progressed(_unused_ void *context)
{
}

void simulation_start(struct simulation *simulation)
{
        simulation->roster = (struct roster){ 0 };
        simulation->watch = NULL;
        must(roster_init(&simulation->roster));
        must(history_open(simulation->directory, &simulation->config, simulation->boot,
                          &(struct history_listener){ on_trouble, on_progressed, simulation },
                          &simulation->history, &simulation->start, &failure));
        tracker_skip_serials(simulation->roster.tracker, simulation->start.run << 32);
        history_observe(simulation->history, simulation->monotonic, simulation->wall);
}

static struct watch *restore(const struct simulation *simulation, const struct saved_watch *saved)
{
        struct watch *watch = NULL;

        must(watch_from_definition(saved->definition, true, &watch, &failure));
        watch->resuming = must(watch_unpack_window(watch, simulation->boot, saved->window));
        must(watch_recognize(watch, simulation->roster.tracker));
        watch->info.id = saved->id;
        return watch;
}

static struct watch *create(const struct simulation *simulation, const char *name, const char *events)
{
        const struct watch_spec spec = { .name = (char *) name,
                                         .events = { .items = (char **) &events, .count = 1 } };
        struct watch *watch = NULL;

        must(watch_new(&spec, (struct plan_spec){ .known_metrics = &(struct strings){ 0 } }, &watch, NULL,
                       &failure));
        watch->info.id = simulation->start.last_id + 1;
        watch->info.origin = WATCH_ADDED;
        return watch;
}

void simulation_watch(struct simulation *simulation, const char *name, const char *events)
{
        bool saved = simulation->start.n_watches > 0;
        struct watch *watch =
                saved ? restore(simulation, simulation->start.watches) : create(simulation, name, events);

        simulation->watch = watch;
        watch->roster = &simulation->roster;
        for (size_t i = 0; i < plan_source_count(watch->plan); i++)
                watch->slots[i] = (uint8_t) i;
        must(watch_keep_steps(watch));
        if (!saved || watch->resuming)
                roster_enlist(&simulation->roster, watch, simulation->monotonic);
        history_watch_changed(simulation->history, watch);
        history_configure(simulation->history, &simulation->config);
        history_begin(simulation->history);
        simulation_wait(simulation);
}

void simulation_stop(struct simulation *simulation)
{
        simulation_pass(simulation, 0);
        history_close(TAKE_PTR(simulation->history));
        for (struct thread *thread; (thread = tracker_next_thread(simulation->roster.tracker, NULL));)
                simulation_exit(simulation, thread->span);
        if (simulation->watch && simulation->watch->info.running)
                roster_dismiss(&simulation->roster, simulation->watch);
        watch_free(TAKE_PTR(simulation->watch));
        roster_done(&simulation->roster);
}

struct span *simulation_spawn(struct simulation *simulation, const char *process, const char *name)
{
        struct identity identity = { .cgroup = "/" };
        int32_t id = ++simulation->last_id;
        const struct arrival arrival = {
                .pid = id, .tid = id, .process_start_time = (uint64_t) id, .start_time = (uint64_t) id
        };

        (void) snprintf(identity.process, NAME_SIZE, "%s", process);
        (void) snprintf(identity.name, NAME_SIZE, "%s", name);
        struct span *span =
                tracker_arrive(simulation->roster.tracker, &arrival, &identity, simulation->monotonic);
        must(span ? 0 : -ENOMEM);
        return span;
}

void simulation_exit(struct simulation *simulation, struct span *span)
{
        tracker_exit(simulation->roster.tracker, span->thread, simulation->monotonic);
        tracker_release(simulation->roster.tracker, span);
}

void simulation_count(struct simulation *simulation, struct span *span, const struct sample *sample)
{
        tracker_count(simulation->roster.tracker, span, sample);
}

void simulation_work(struct simulation *simulation, struct span *span, uint64_t value)
{
        const struct reading readings[8] = { { value, value, value } };
        simulation_count(simulation, span, &(struct sample){ .readings = readings, .cpu = -1 });
}

static void dispatch(const struct simulation *simulation)
{
        poll(&(struct pollfd){ .fd = history_fd(simulation->history), .events = POLLIN }, 1, -1);
        history_dispatch(simulation->history);
}

void simulation_wait(struct simulation *simulation)
{
        while (simulation->history->commit.under_way || simulation->history->urgent)
                dispatch(simulation);
}

void simulation_pass(struct simulation *simulation, uint64_t time)
{
        simulation->monotonic += time;
        simulation->wall += time;
        tracker_publish(simulation->roster.tracker);
        if (simulation->watch && simulation->watch->info.running)
                watch_settle(simulation->watch, simulation->monotonic);
        history_observe(simulation->history, simulation->monotonic, simulation->wall);
        if (!simulation->disk_stalls)
                simulation_wait(simulation);
}

struct recall *simulation_recall(struct simulation *simulation, const char *id_or_name)
{
        struct recall *recall = recall_new(simulation->history, id_or_name);

        must(recall ? 0 : error_memory(&failure));
        while (!must(recall_poll(recall, &failure)))
                dispatch(simulation);
        return recall;
}

const struct step *simulation_next_step(struct simulation *simulation, struct steps *steps)
{
        const struct step *step = NULL;

        for (int r; (r = must(steps_next(steps, &step, &failure))) != STEPS_READY;) {
                if (r == STEPS_END)
                        return NULL;
                if (r == STEPS_WAIT)
                        dispatch(simulation);
        }
        return step;
}
