#include "tests/unit/daemon/fd/rig.h"

#include <dirent.h>
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/file.h"

enum {
        MEMBERS_MAX = 2048,
        NOBODY = 65534,
};

struct member {
        struct identity identity;
        bool unattributed, alive, released, unseen;
        struct reading sums[SLOT_COUNT];
};

struct rig rig;
static struct member members[MEMBERS_MAX];
static size_t n_members;

static bool matches(const char *glob, const char *text)
{
        return fnmatch(glob, text, 0) == 0;
}

static void offer(struct span *span)
{
        if (!rig.watching || span->members)
                return;
        if (rig.lineage ? !lineage_includes(rig.lineage, span) : span->thread->process->pid != getpid())
                return;
        if (span->thread->unattributed && span->thread->tid != 0)
                return;
        if (rig.threads && (span->thread->unattributed || !matches(rig.threads, span->identity.name)))
                return;

        assert_true(n_members < MEMBERS_MAX);
        span->members = &members[n_members++];
        *span->members = (struct member){ span->identity, span->thread->unattributed, .alive = true };
}

static void on_moved(_unused_ void *context, struct span *from, struct span *to, _unused_ uint64_t time)
{
        if (from && from->members)
                from->members->alive = false;
        if (to)
                offer(to);
}

static void on_counted(_unused_ void *context, struct span *span, const struct sample *sample)
{
        for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
                if (sample->readings[slot].enabled == TIME_UNSEEN && sample->readings[slot].running == 0) {
                        span->members->unseen = true;
                        continue;
                }
                span->members->sums[slot].value += sample->readings[slot].value;
                span->members->sums[slot].enabled += sample->readings[slot].enabled;
                span->members->sums[slot].running += sample->readings[slot].running;
        }
}

static void on_released(_unused_ void *context, struct span *span)
{
        if (span->members)
                span->members->released = true;
}

static void on_wanted(_unused_ void *context, const struct span *span, bool slots[SLOTS_MAX])
{
        bool awaited = rig.lineage && lineage_awaits(rig.lineage, span->thread->process);
        memset(slots, rig.watching && (span->members || awaited), SLOT_COUNT);
}

static size_t count_descriptors(void)
{
        DIR *folder = opendir("/proc/self/fd");
        size_t count = 0;

        assert_non_null(folder);
        while (readdir(folder))
                count++;
        closedir(folder);
        return count;
}

int rig_setup(_unused_ void **state)
{
        static const struct tracker_listener listener = {
                .moved = on_moved, .counted = on_counted, .released = on_released, .wanted = on_wanted
        };
        struct error error;

        n_members = 0;
        rig = (struct rig){
                .descriptors_before = count_descriptors(),
                .tracker = tracker_new(&listener),
                .slots = {
                        { FAULTS, "page-faults:u" },
                        { CLOCK, "task-clock", BUILTIN_TASK_CLOCK },
                        { SWITCHES, "context-switches", BUILTIN_CONTEXT_SWITCHES },
                        { VOLUNTARY, "voluntary-switches", BUILTIN_VOLUNTARY_SWITCHES },
                        { MIGRATIONS, "cpu-migrations", BUILTIN_CPU_MIGRATIONS },
                        { WAIT, "runqueue-wait", BUILTIN_RUNQUEUE_WAIT },
                },
        };
        assert_int_equal(encoding_from_name("page-faults:u", &rig.slots[FAULTS].encoding, &error), 0);
        assert_int_equal(fd_engine_new(rig.tracker, &rig.engine, &error), 0);
        assert_int_equal(rig.engine->ops->start(rig.engine, &error), 0);
        for (size_t slot = 0; slot < SLOT_COUNT; slot++)
                assert_int_equal(
                        rig.engine->ops->open(rig.engine, &(struct slot *){ &rig.slots[slot] }, 1, &error),
                        0);
        return 0;
}

int rig_teardown(_unused_ void **state)
{
        rig.engine->ops->free(rig.engine);
        lineage_unref(rig.lineage);
        assert_null(tracker_next_thread(rig.tracker, NULL));
        tracker_free(rig.tracker);
        for (size_t slot = 0; slot < SLOT_COUNT; slot++)
                free(rig.slots[slot].unavailable);
        for (size_t i = 0; i < n_members; i++)
                assert_true(members[i].released);
        assert_int_equal(count_descriptors(), rig.descriptors_before);
        return 0;
}

int rig_run(const struct CMUnitTest *tests, size_t count)
{
        struct engine *engine;
        struct error error;
        struct tracker *tracker = tracker_new(&(struct tracker_listener){ 0 });
        int r = fd_engine_new(tracker, &engine, &error);

        if (r >= 0)
                engine->ops->free(engine);
        tracker_free(tracker);
        if (r != -ENODATA)
                return _cmocka_run_group_tests("fd engine", tests, count, NULL, NULL);

        printf("1..0 # SKIP %s\n", error.message);
        return 0;
}

void become_ordinary_user(void)
{
        if (geteuid() == 0 && (setuid(NOBODY) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0))
                err(EXIT_FAILURE, "cannot leave root");
}

static void begin_watch(pid_t command)
{
        struct error error;

        assert_int_equal(rig.engine->ops->prepare(rig.engine, &(struct demand){ 0 }, &error), 0);
        if (command)
                rig.lineage = lineage_new(tracker_find_process(rig.tracker, command));
        rig.watching = true;
        for (struct thread *thread = NULL; (thread = tracker_next_thread(rig.tracker, thread));)
                offer(thread->span);
        rig.engine->ops->selected(rig.engine);
}

void watch(const char *threads)
{
        rig.threads = threads;
        begin_watch(0);
}

void watch_command(pid_t pid)
{
        begin_watch(pid);
}

void unwatch(void)
{
        rig.watching = false;
        rig.engine->ops->selected(rig.engine);
}

void collect(void)
{
        struct error error;
        assert_int_equal(rig.engine->ops->collect(rig.engine, &error), 0);
}

struct reading counted(const char *process, const char *thread, size_t slot)
{
        struct reading sum = { 0 };

        for (const struct member *member = members; member < members + n_members; member++)
                if (matches(process, member->identity.process) && matches(thread, member->identity.name)) {
                        sum.value += member->sums[slot].value;
                        sum.enabled += member->sums[slot].enabled;
                        sum.running += member->sums[slot].running;
                }
        return sum;
}

bool worked_unseen(const char *thread)
{
        for (size_t i = 0; i < n_members; i++)
                if (members[i].unseen && matches(thread, members[i].identity.name))
                        return true;
        return false;
}

size_t spans_seen(const char *thread)
{
        size_t count = 0;
        for (size_t i = 0; i < n_members; i++)
                count += matches(thread, members[i].identity.name);
        return count;
}

size_t threads_alive(const char *thread)
{
        size_t count = 0;
        for (size_t i = 0; i < n_members; i++)
                count += members[i].alive && matches(thread, members[i].identity.name);
        return count;
}

uint64_t engine_fact(const char *key)
{
        _cleanup_(strings_done) struct strings facts = { 0 };

        assert_int_equal(rig.engine->ops->describe(rig.engine, &facts), 0);
        for (size_t i = 0; i < facts.count; i++) {
                const char *rest = startswith(facts.items[i], key);
                if (rest && *rest == '=')
                        return strtoull(rest + 1, NULL, 10);
        }
        fail_msg("no fact '%s'", key);
        return 0;
}

/* A state of 0 waits for the thread to be gone. */
void await_state(int32_t pid, int32_t tid, char state)
{
        char path[64], text[1024];

        snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, tid);
        for (int tries = 0; tries < 100000; tries++) {
                bool there = file_read_small(AT_FDCWD, path, text, sizeof(text)) > 0;
                if ((there ? strrchr(text, ')')[2] : 0) == state)
                        return;
                usleep(200);
        }
        fail_msg("thread %d never reached state '%c'", tid, state);
}

static void *act_on_cue(void *argument)
{
        struct actor *actor = argument;

        actor->tid = gettid();
        for (;;) {
                sem_post(&actor->done);
                sem_wait(&actor->cue);
                if (!actor->act)
                        return NULL;
                actor->act(actor->argument);
        }
}

static void await_actor(struct actor *actor)
{
        sem_wait(&actor->done);
        await_state(getpid(), actor->tid, 'S');
}

void actor_start(struct actor *actor, const char *name)
{
        sem_init(&actor->cue, 0, 0);
        sem_init(&actor->done, 0, 0);
        assert_int_equal(pthread_create(&actor->thread, NULL, act_on_cue, actor), 0);
        await_actor(actor);
        assert_int_equal(pthread_setname_np(actor->thread, name), 0);
}

void actor_do(struct actor *actor, void (*act)(size_t argument), size_t argument)
{
        actor->act = act;
        actor->argument = argument;
        sem_post(&actor->cue);
        await_actor(actor);
}

void actor_stop(struct actor *actor)
{
        actor->act = NULL;
        sem_post(&actor->cue);
        pthread_join(actor->thread, NULL);
        await_state(getpid(), actor->tid, 0);
}

__attribute__((no_sanitize("address"))) void fault(size_t pages)
{
        size_t page = (size_t) getpagesize();
        volatile char *memory =
                mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        madvise((void *) memory, pages * page, MADV_NOHUGEPAGE);
        for (size_t i = 0; i < pages; i++)
                memory[i * page] = 1;
        munmap((void *) memory, pages * page);
}

void nap(size_t times)
{
        for (size_t i = 0; i < times; i++)
                usleep(300);
}
