/* The fd engine's face: its operations, its limits, and when it asks to be polled. */
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "counter/machine.h"
#include "daemon/engine/fd/namespace.h"
#include "daemon/engine/fd/state.h"

#define INTERVAL_AGAIN NSEC_PER_MSEC
#define INTERVAL_MIN (50 * NSEC_PER_MSEC)
#define INTERVAL_MAX (2 * NSEC_PER_SEC)
#define ALLOWANCE_MAX ((int64_t) (50 * NSEC_PER_MSEC))

enum {
        /* Regular polls take this part of a CPU, and with early ones at most that. */
        REGULAR_SHARE = 400,
        EARLY_SHARE = 100,
        /* Descriptors for 256 or 512 clients, the daemon's own files, and our reads of /proc. */
        RESERVED_NEEDED = 300,
        RESERVED_AMPLE = 600,
        BUDGET_MIN = 16,
        TAPS_MAX = 16384,
};

static struct fd_engine *fd_engine_of(struct engine *engine)
{
        return (struct fd_engine *) engine;
}

static void find_limits(struct fd_engine *fd)
{
        struct rlimit files = { 0 }, locked = { 0 };

        getrlimit(RLIMIT_NOFILE, &files);
        size_t reserved = MIN(files.rlim_cur / 2, RESERVED_AMPLE);
        if (files.rlim_cur >= RESERVED_NEEDED + BUDGET_MIN)
                reserved = MAX(reserved, RESERVED_NEEDED);
        fd->budget.limit = files.rlim_cur - reserved;

        /* A tap locks two pages. Half of the allowance is left for journals. */
        getrlimit(RLIMIT_MEMLOCK, &locked);
        fd->taps_limit =
                fd->counts_everyone ? TAPS_MAX : MIN(locked.rlim_cur / 4 / (size_t) getpagesize(), TAPS_MAX);
}

static void clear_wakeups(int epoll_fd)
{
        struct epoll_event events[128];
        while (epoll_wait(epoll_fd, events, ELEMENTSOF(events), 0) == ELEMENTSOF(events))
                continue;
}

/* Taps ask for a poll at every birth, rename and exit. They are heard for as long as that is cheap. */
static void pace(struct fd_engine *fd, uint64_t cost)
{
        uint64_t usual_cost = MIN(cost, TAKE(fd->last_cost, cost));
        uint64_t elapsed = fd->time - TAKE(fd->polled_at, fd->time);

        fd->allowance = MIN(fd->allowance + (int64_t) (elapsed / EARLY_SHARE), ALLOWANCE_MAX);
        fd->allowance = MAX(fd->allowance - (int64_t) cost, 0);

        bool muted = fd->allowance == 0;
        if (TAKE(fd->taps_muted, muted) != muted)
                epoll_ctl(fd->engine.wake_fd, EPOLL_CTL_MOD, fd->taps_fd,
                          &(struct epoll_event){ .events = muted ? 0 : EPOLLIN });

        fd->engine.interval = TAKE(fd->poll_again, false) && !muted
                                      ? INTERVAL_AGAIN
                                      : MIN(MAX(usual_cost * REGULAR_SHARE, INTERVAL_MIN), INTERVAL_MAX);
}

static int collect(struct engine *engine, _unused_ struct error *error)
{
        struct fd_engine *fd = fd_engine_of(engine);
        uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

        clear_wakeups(fd->taps_fd);
        clear_wakeups(engine->wake_fd);
        poll_everything(fd);
        engine->as_of = fd->time;
        pace(fd, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before);
        return 0;
}

static int start(struct engine *engine, _unused_ struct error *error)
{
        struct fd_engine *fd = fd_engine_of(engine);

        find_limits(fd);
        fd->first = fd->thorough = true;
        poll_everything(fd);
        fd->first = fd->thorough = false;
        fd->polled_at = fd->time;
        fd->allowance = ALLOWANCE_MAX;
        fd->just_started = true;
        return 0;
}

static void stop(struct engine *engine)
{
        struct fd_engine *fd = fd_engine_of(engine);

        fd->time = clock_ns(CLOCK_MONOTONIC);
        while (fd->commands)
                command_free(fd, fd->commands);
        while (fd->processes)
                process_free(fd, fd->processes);
        tracker_publish(fd->tracker);
}

static int open_slots(struct engine *engine, struct slot *const *slots, size_t count, struct error *error)
{
        return fd_slots_open(&fd_engine_of(engine)->slots, slots, count, error);
}

static void close_slot(struct engine *engine, struct slot *slot)
{
        struct fd_engine *fd = fd_engine_of(engine);

        fd_slots_close(&fd->slots, slot->index);
        for (struct fd_process *process = fd->processes; process; process = process->hh.next)
                if (process->family && process->family->slots[slot->index]) {
                        process->family->ledger.accounts[slot->index] = (struct account){ 0 };
                        process->family->cut_off = true;
                }
        for (struct command *command = fd->commands; command; command = command->next) {
                command->slots[slot->index] = false;
                command->ledger.accounts[slot->index] = (struct account){ 0 };
        }
        fd->stale = true;
}

/* A watch is about to choose by identity, so every thread's is brought up to date. */
static int prepare(struct engine *engine, _unused_ const struct demand *demand, _unused_ struct error *error)
{
        struct fd_engine *fd = fd_engine_of(engine);

        fd->thorough = !TAKE(fd->just_started, false);
        poll_everything(fd);
        fd->thorough = false;
        return 0;
}

static void selected(struct engine *engine)
{
        struct fd_engine *fd = fd_engine_of(engine);

        find_limits(fd);
        fd->time = clock_ns(CLOCK_MONOTONIC);
        fd->thorough = true;
        attach_everything(fd);
        fd->thorough = false;
}

static int translate_id(struct engine *engine, int32_t caller, int32_t id, int32_t *ret)
{
        return namespace_translate_id(fd_engine_of(engine)->proc, caller, id, ret);
}

static int describe(struct engine *engine, struct strings *facts)
{
        const struct fd_engine *fd = fd_engine_of(engine);
        uint64_t threads = 0, counted = 0, starved = 0;

        for (const struct fd_process *process = fd->processes; process; process = process->hh.next) {
                threads += HASH_COUNT(process->threads);
                counted += process->n_counted;
                starved += process->n_starved;
        }

        const struct {
                const char *key;
                uint64_t value;
        } numbers[] = {
                { "threads", threads },
                { "threads-counted", counted },
                { "threads-over-budget", starved },
                { "threads-tapped", fd->n_taps },
                { "engine-descriptors", fd->budget.used },
                { "descriptor-budget", fd->budget.limit },
                { "poll-interval-ns", engine->interval },
                { "poll-cost-ns", fd->last_cost },
        };
        for (size_t i = 0; i < ELEMENTSOF(numbers); i++)
                if (facts_add(facts, "%s=%" PRIu64, numbers[i].key, numbers[i].value) < 0)
                        return -ENOMEM;
        return 0;
}

static void fd_engine_free(struct engine *engine)
{
        if (!engine)
                return;

        struct fd_engine *fd = fd_engine_of(engine);
        stop(engine);
        for (uint32_t slot = 0; slot < SLOTS_MAX; slot++)
                fd_slots_close(&fd->slots, slot);
        closep(&fd->proc);
        closep(&fd->taps_fd);
        closep(&engine->wake_fd);
        free(fd);
}
DEFINE_CLEANUP(struct engine *, fd_engine_free)

static const struct engine_ops fd_engine_ops = {
        .name = "fd",
        .polled = true,
        .free = fd_engine_free,
        .start = start,
        .stop = stop,
        .open = open_slots,
        .close = close_slot,
        .collect = collect,
        .prepare = prepare,
        .selected = selected,
        .translate_id = translate_id,
        .describe = describe,
};

static int open_descriptors(struct fd_engine *fd, struct error *error)
{
        fd->proc = procfs_open();
        if (fd->proc == -EXDEV) {
                error_set(error, -ENODATA, "cannot find threads: /proc is not this pid namespace's");
                return error_remedy(error, -ENODATA, "mount it afresh: mount -t proc proc /proc");
        }
        if (fd->proc < 0)
                return error_system(error, fd->proc, "cannot open /proc");

        if ((fd->engine.wake_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
            (fd->taps_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
            epoll_ctl(fd->engine.wake_fd, EPOLL_CTL_ADD, fd->taps_fd,
                      &(struct epoll_event){ .events = EPOLLIN }) < 0)
                return error_system(error, -errno, "cannot wait for threads");
        return 0;
}

int fd_engine_new(struct tracker *tracker, struct engine **ret, struct error *error)
{
        _cleanup_close_ int trial =
                counter_open("task-clock", &clock_encoding.variants[0].attr, 0, -1, -1, error);
        if (trial < 0)
                return -ENODATA;

        struct fd_engine *fd = malloc(sizeof(*fd));
        if (!fd)
                return error_memory(error);
        *fd = (struct fd_engine){
                .engine = { .ops = &fd_engine_ops, .wake_fd = -1, .interval = INTERVAL_MIN },
                .tracker = tracker,
                .taps_fd = -1,
                .counts_everyone = geteuid() == 0 && !machine_user_only(),
        };

        _cleanup_(fd_engine_freep) struct engine *engine = &fd->engine;
        int r = open_descriptors(fd, error);
        if (r < 0)
                return r;

        find_limits(fd);
        fd_slots_init(&fd->slots, fd->proc);
        *ret = TAKE_PTR(engine);
        return 0;
}
