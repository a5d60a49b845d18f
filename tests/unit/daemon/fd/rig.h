/* The real fd engine and tracker under one made-up watch, and threads that act on cue.
 * Nothing is polled unless a test calls collect(), so what happens between two polls is certain. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/clock.h"
#include "daemon/engine/engine.h"
#include "tests/support/unit.h"

enum {
        FAULTS,
        CLOCK,
        SWITCHES,
        VOLUNTARY,
        MIGRATIONS,
        WAIT,
        SLOT_COUNT
};

#define STRAY "(unattributed)"

/* What the watch selects, within this process or the command. */
struct rig {
        struct tracker *tracker;
        struct engine *engine;
        struct slot slots[SLOT_COUNT];
        bool watching;
        const char *threads; /* a glob; NULL for whole processes */
        struct lineage *lineage;
        size_t descriptors_before;
};

extern struct rig rig;

int rig_setup(void **state);
/* Also checks that every span and descriptor was given back. */
int rig_teardown(void **state);
/* Skips them all where this user may not count. */
int rig_run(const struct CMUnitTest *tests, size_t count);
void become_ordinary_user(void);
#define RIG_TEST(function) cmocka_unit_test_setup_teardown(function, rig_setup, rig_teardown)

void watch(const char *threads);
/* Watches a child that is about to exec. */
void watch_command(pid_t pid);
void unwatch(void);
void collect(void);

/* Sums over the spans whose names match the globs. */
struct reading counted(const char *process, const char *thread, size_t slot);
bool worked_unseen(const char *thread);
size_t spans_seen(const char *thread);
size_t threads_alive(const char *thread);
uint64_t engine_fact(const char *key);

/* A thread that sleeps until it is told to act. */
struct actor {
        pthread_t thread;
        int32_t tid;
        sem_t cue, done;
        void (*act)(size_t argument);
        size_t argument;
};

void actor_start(struct actor *actor, const char *name);
/* Returns once the actor is asleep again. */
void actor_do(struct actor *actor, void (*act)(size_t argument), size_t argument);
/* Returns once /proc has forgotten the thread. */
void actor_stop(struct actor *actor);

void fault(size_t pages);
void nap(size_t times);
void await_state(int32_t pid, int32_t tid, char state);

/* An actor's own bookkeeping faults too, most of all under a sanitizer. */
#define assert_faults(actual, expected) assert_in_range(actual, expected, (expected) + 60)
