/* The BPF engine: swaps the halves of the log, and replays the one that the programs have left. */
#include "daemon/engine/engine.h"

#include <bpf/libbpf.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "counter/machine.h"
#include "daemon/engine/bpf/counters.h"
#include "daemon/engine/bpf/marks.h"
#include "daemon/engine/bpf/replay.h"

#define READ(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define WRITE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_SEQ_CST)

struct bpf_engine {
        struct engine base;
        struct kernel kernel;
        struct counters counters;
        struct timelines timelines;
        struct layout layout; /* of the epochs to come */
        uint64_t unseen_switches;
};

static struct bpf_engine *bpf_engine(struct engine *engine)
{
        return (struct bpf_engine *) engine;
}

static bool needs_settling(const struct bpf_engine *engine, struct cpu *cpu)
{
        if (READ(cpu->counting))
                return true;

        const struct timeline *timeline = timeline_find(&engine->timelines, READ(cpu->tid));
        return READ(cpu->changed) || (timeline && timeline->thread && timeline->thread->span->members);
}

/* Moves the records on to a new epoch first and the marks last, so that no record is read before the
 * marks that precede it. */
static void swap_halves(struct bpf_engine *engine, bool settle_all)
{
        struct control *control = engine->kernel.control;
        uint32_t old = control->epoch, epoch = old + 1;

        control->layouts[epoch & 1] = engine->layout;
        WRITE(control->epoch, epoch);
        for (uint32_t number = 0; number < engine->kernel.n_cpus; number++) {
                struct cpu *cpu = &engine->kernel.cpus[number];
                uint32_t hotplugs = READ(cpu->hotplugs);
                bool reopened = hotplugs != cpu->reopened && counters_reopen(&engine->counters, number) == 0;
                /* It fails only for a CPU that is offline, and so writes nothing. */
                if (settle_all || reopened || needs_settling(engine, cpu))
                        (void) kernel_settle(&engine->kernel, number, reopened ? hotplugs : cpu->reopened);
        }

        WRITE(control->mark_epoch, epoch);
        for (uint32_t tries = 0; READ(control->halves[old & 1].marking) > 0; tries++)
                if (tries > 1000)
                        usleep(50); /* its writer was preempted, perhaps by us */
        engine->base.as_of = clock_ns(CLOCK_MONOTONIC);
}

static int find_threads(struct bpf_engine *engine, struct error *error)
{
        _cleanup_(buffer_done) struct buffer blocks = { 0 };

        int r = kernel_find_all(&engine->kernel, &blocks, error);
        if (r < 0)
                return r;
        timelines_apply_found(&engine->timelines, &blocks, engine->base.as_of);
        tracker_publish(engine->timelines.tracker);
        return engine->timelines.incomplete ? error_memory(error) : 0;
}

enum purpose {
        TO_REPORT,
        TO_PREPARE, /* the watches are about to change, so it is too early to say whom none wants */
        TO_DISCARD,
};

static int read_idle_half(struct bpf_engine *engine, enum purpose purpose, struct error *error)
{
        struct kernel *kernel = &engine->kernel;
        struct control *control = kernel->control;
        uint32_t half = ~control->epoch & 1;

        /* Its marks may undo what the task iterator found after the overflow began. */
        engine->timelines.incomplete |= control->halves[half].used > kernel->half_size;

        size_t size = MIN(control->halves[half].used, kernel->half_size);
        char *blocks =
                size > kernel->window_size ? kernel_map_half(kernel, half, size) : kernel->windows[half];
        if (!blocks)
                return error_system(error, -errno, "cannot map the BPF log");

        if (purpose != TO_DISCARD)
                engine->unseen_switches += replay_half(
                        &(struct replay){ kernel, &engine->counters.feeds, &engine->timelines,
                                          &control->layouts[half], blocks, size, purpose == TO_REPORT });
        memset(blocks, 0, size);
        if (size > kernel->window_size)
                munmap(blocks, size);
        WRITE(control->halves[half].used, 0);
        return 0;
}

static int read_log(struct bpf_engine *engine, enum purpose purpose, struct error *error)
{
        const struct control *control = engine->kernel.control;

        /* One that could not be mapped last time is still waiting. */
        int r = control->halves[~control->epoch & 1].used > 0 ? read_idle_half(engine, purpose, error) : 0;
        if (r < 0)
                return r;
        swap_halves(engine, purpose != TO_REPORT);
        return read_idle_half(engine, purpose, error);
}

static int collect_for(struct bpf_engine *engine, enum purpose purpose, struct error *error)
{
        ring_buffer__consume(engine->kernel.doorbell);
        int r = read_log(engine, purpose, error);
        if (r < 0)
                return r;
        counters_split_stuck_groups(&engine->counters, engine->base.as_of);
        counters_retry(&engine->counters, engine->base.as_of);

        uint64_t lost = __atomic_exchange_n(&engine->kernel.control->lost, 0, __ATOMIC_SEQ_CST);
        if (lost == 0 && !engine->timelines.incomplete)
                return 0;
        engine->timelines.losses[LOSS_FULL_LOG] += lost;
        engine->base.lost += MAX(lost, 1);
        return find_threads(engine, error);
}

static int collect(struct engine *engine, struct error *error)
{
        return collect_for(bpf_engine(engine), TO_REPORT, error);
}

static int prepare(struct engine *base, const struct demand *demand, struct error *error)
{
        struct bpf_engine *engine = bpf_engine(base);

        counters_lay_out(&engine->counters, demand, &engine->layout);
        kernel_time_owners(&engine->kernel, demand->owners);
        base->ready_at = clock_ns(CLOCK_MONOTONIC);
        /* Every verdict lapses. */
        __atomic_add_fetch(&engine->kernel.control->generation, 1, __ATOMIC_SEQ_CST);
        return collect_for(engine, TO_PREPARE, error);
}

static void stop(struct engine *base)
{
        struct bpf_engine *engine = bpf_engine(base);

        kernel_detach(&engine->kernel);
        timelines_clear(&engine->timelines);
        ring_buffer__consume(engine->kernel.doorbell);
}

static int start(struct engine *base, struct error *error)
{
        struct bpf_engine *engine = bpf_engine(base);

        counters_lay_out(&engine->counters, &(struct demand){ 0 }, &engine->layout);
        engine->kernel.control->layouts[engine->kernel.control->epoch & 1] = engine->layout;
        int r = kernel_attach(&engine->kernel, error);
        if (r < 0)
                return r;

        r = read_log(engine, TO_DISCARD, error);
        WRITE(engine->kernel.control->lost, 0);
        if (r >= 0)
                r = find_threads(engine, error);
        if (r < 0)
                stop(base);
        return r;
}

static int open_slots(struct engine *base, struct slot *const *slots, size_t count, struct error *error)
{
        return counters_open(&bpf_engine(base)->counters, slots, count, error);
}

static void close_slot(struct engine *base, struct slot *slot)
{
        counters_close(&bpf_engine(base)->counters, slot);
}

static int translate_id(struct engine *base, int32_t caller, int32_t id, int32_t *ret)
{
        const struct bpf_engine *engine = bpf_engine(base);
        const struct process *process = tracker_find_process(engine->timelines.tracker, caller);
        if (!process)
                return -ESRCH;

        const struct timeline *timeline = process->threads->engine_data;
        if (timeline->pid_level != engine->kernel.control->own_level)
                return kernel_find_id(&engine->kernel, timeline->pid_namespace, timeline->pid_level, id, ret);
        *ret = id;
        return 0;
}

static int describe_losses(const struct timelines *timelines, struct strings *facts)
{
        static const struct {
                const char *key, *meaning;
        } kinds[LOSS_KINDS] = {
                [LOSS_FULL_LOG] = { "lost-to-full-log",
                                    "marks and records that found no room in the buffer" },
                [LOSS_RENAMES] = { "lost-to-renames",
                                   "changes to a process that came too fast to apply to all its threads" },
                [LOSS_STRANGERS] = { "lost-to-unknown-threads",
                                     "records of threads whose birth was not reported" },
                [LOSS_SWITCH] = { "lost-to-unreported-switches", "time slices of watched threads" },
                [LOSS_CGROUP] = { "unknown-cgroups", "births whose creator had come and gone unreported" },
        };

        for (size_t kind = 0; kind < LOSS_KINDS; kind++)
                if (timelines->losses[kind] > 0 &&
                    facts_add(facts, "%s=%" PRIu64 ": %s", kinds[kind].key, timelines->losses[kind],
                              kinds[kind].meaning) < 0)
                        return -ENOMEM;
        return 0;
}

static int describe(struct engine *base, struct strings *facts)
{
        const struct bpf_engine *engine = bpf_engine(base);
        size_t n_counters = 0;

        for (size_t i = 0; i < COUNTERS_MAX; i++)
                n_counters += engine->counters.items[i].slot != NULL;

        int r = facts_add(facts, "bpf-map-bytes=%" PRIu64, kernel_map_bytes(&engine->kernel))
                        ?: facts_add(facts, "threads=%u", HASH_COUNT(engine->timelines.by_tid))
                        ?: facts_add(facts, "counters-per-cpu=%zu", n_counters);
        if (r >= 0 && engine->unseen_switches > 0)
                r = facts_add(facts,
                              "unreported-switches=%" PRIu64
                              ": the kernel keeps some processes from BPF, and they are left out",
                              engine->unseen_switches);
        if (r >= 0 && !engine->kernel.reads_times)
                r = facts_add(facts, "multiplexing=none: this kernel lacks bpf_perf_event_read_value()");
        if (r >= 0 && engine->counters.failures > 0)
                r = facts_add(facts, "failures-to-reopen=%" PRIu64 ": %s", engine->counters.failures,
                              engine->counters.last_failure.message);
        if (r >= 0 && engine->kernel.owners_tried && !engine->kernel.owner_link)
                r = facts_add(facts,
                              "owner-changes=timed to the time slice: the kernel takes no hook for them");
        return r < 0 ? r : describe_losses(&engine->timelines, facts);
}

static void engine_free(struct engine *base)
{
        kernel_unload(&bpf_engine(base)->kernel);
        free(base);
}

DEFINE_CLEANUP(struct engine *, engine_free)

static const struct engine_ops ops = {
        .name = "bpf",
        .follows_runs = true,
        .free = engine_free,
        .start = start,
        .stop = stop,
        .open = open_slots,
        .close = close_slot,
        .collect = collect,
        .prepare = prepare,
        .translate_id = translate_id,
        .describe = describe,
};

int bpf_engine_new(struct tracker *tracker, uint64_t buffer_size, struct engine **ret, struct error *error)
{
        struct bpf_engine *engine = calloc(1, sizeof(*engine));
        if (!engine)
                return error_memory(error);
        _cleanup_(engine_freep) struct engine *base = &engine->base;

        int r = kernel_load(&engine->kernel, buffer_size, error) ?: machine_try_whole_cpu(error);
        if (r < 0)
                return r;

        *base = (struct engine){ .ops = &ops,
                                 .wake_fd = engine->kernel.doorbell_fd,
                                 .interval = NSEC_PER_SEC };
        engine->timelines.tracker = tracker;
        counters_init(&engine->counters, &engine->kernel);
        *ret = TAKE_PTR(base);
        return 0;
}
