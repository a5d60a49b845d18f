#include "client/validate/workloads.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/suggest.h"
#include "client/bench/resources.h"

/* A sanitizer's own loads and faults would be counted too. */
#define _uninstrumented_ __attribute__((no_sanitize("address", "thread", "undefined")))

enum {
        SLEEP_NS = 200 * 1000,
        LINE_SIZE = 64,
        CACHED_SIZE = 8 << 10,
        MEMORY_SIZE_MIN = 32 << 20,
        MEMORY_SIZE_MAX = 512 << 20,
};

static int map_memory(size_t size, volatile uint8_t **ret, struct error *error)
{
        *ret = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return *ret == MAP_FAILED ? error_system(error, -errno, "cannot map %zu bytes", size) : 0;
}

static _uninstrumented_ void write_pages(volatile uint8_t *memory, size_t size)
{
        for (size_t at = 0, page = (size_t) getpagesize(); at < size; at += page)
                memory[at] = 0;
}

static int touch_pages(_unused_ struct stage *stage, uint64_t count, struct error *error)
{
        size_t size = count * (size_t) getpagesize();
        volatile uint8_t *memory;

        int r = map_memory(size, &memory, error);
        if (r < 0)
                return r;
        madvise((void *) memory, size, MADV_NOHUGEPAGE);
        write_pages(memory, size);
        munmap((void *) memory, size);
        return 0;
}

static int take_naps(_unused_ struct stage *stage, uint64_t count, _unused_ struct error *error)
{
        while (count-- > 0)
                nanosleep(&(struct timespec){ .tv_nsec = SLEEP_NS }, NULL);
        return 0;
}

static int spin(_unused_ struct stage *stage, uint64_t nanoseconds, _unused_ struct error *error)
{
        for (uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;
             clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
                ;
        return 0;
}

/* To the first or the second of the allowed CPUs. */
static int move_to(const struct stage *stage, uint64_t nth, struct error *error)
{
        cpu_set_t one[ELEMENTSOF(stage->allowed)] = { 0 };
        size_t cpu = 0;

        while (!CPU_ISSET_S(cpu, sizeof(one), stage->allowed) || nth-- > 0)
                cpu++;
        CPU_SET_S(cpu, sizeof(one), one);
        return sched_setaffinity(0, sizeof(one), one) < 0
                       ? error_system(error, -errno, "cannot move to CPU %zu", cpu)
                       : 0;
}

static int find_two_cpus(struct stage *stage, struct error *error)
{
        if (sched_getaffinity(0, sizeof(stage->allowed), stage->allowed) < 0)
                return error_system(error, -errno, "cannot tell which CPUs may be used");
        if (CPU_COUNT_S(sizeof(stage->allowed), stage->allowed) < 2)
                return error_set(error, -ENODATA, "migrating takes two CPUs, and only one may be used");
        return move_to(stage, 0, error);
}

static int migrate(struct stage *stage, uint64_t count, struct error *error)
{
        int r = 0;

        for (uint64_t move = 1; r >= 0 && move <= count; move++)
                r = move_to(stage, move % 2, error);
        return r;
}

/* In assembly, so that no compiler changes the count: two instructions a turn, of which one is a branch. */
static int take_branches(_unused_ struct stage *stage, uint64_t turns, _unused_ struct error *error)
{
#if defined(__x86_64__)
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#elif defined(__aarch64__)
        __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
        if (turns > 0)
                return error_set(error, -ENODATA, "the counted loop exists only for x86-64 and arm64");
#endif
        return 0;
}

static int retire_instructions(struct stage *stage, uint64_t count, struct error *error)
{
        return take_branches(stage, count / 2, error);
}

/* Knuth's MMIX generator. Only its high bits are worth using. */
static inline _uninstrumented_ uint64_t next_random(uint64_t state)
{
        return state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
}

/* Half of all coin tosses are guessed wrong. The assembly keeps the branch a branch. */
static _uninstrumented_ int mispredict(_unused_ struct stage *stage, uint64_t count,
                                       _unused_ struct error *error)
{
        for (uint64_t toss = 0, state = count; toss < 2 * count; toss++) {
                state = next_random(state);
                if (state >> 63)
                        __asm__ volatile("nop");
        }
        return 0;
}

/* Each address waits for the load before it, so nothing can be fetched ahead. */
static _uninstrumented_ void chase(const volatile uint8_t *memory, size_t size, uint64_t count)
{
        for (uint64_t state = count; count-- > 0;)
                state = next_random(state) + memory[(state >> 32) % (size / LINE_SIZE) * LINE_SIZE];
}

static int read_cached(_unused_ struct stage *stage, uint64_t count, _unused_ struct error *error)
{
        const volatile uint8_t memory[CACHED_SIZE] = { 0 };

        chase(memory, sizeof(memory), count);
        return 0;
}

static int outgrow_caches(struct stage *stage, struct error *error)
{
        struct resources resources;
        volatile uint8_t *memory;

        int r = stage->memory ? 0 : resources_read("", &resources, error);
        if (r < 0 || stage->memory)
                return r;

        size_t size = MIN(MAX(4 * resources.caches.last, MEMORY_SIZE_MIN),
                          MIN(resources.memory / 2, MEMORY_SIZE_MAX));
        if (size < resources.caches.last + resources.caches.last / 2)
                return error_set(error, -ENODATA,
                                 "%zu MiB of memory can be spared, too little to outgrow the caches",
                                 size >> 20);
        r = map_memory(size, &memory, error);
        if (r < 0)
                return r;

        /* Pages that were never written are all the same one. */
        write_pages(memory, size);
        stage->memory = memory;
        stage->memory_size = size;
        return 0;
}

static int read_memory(struct stage *stage, uint64_t count, _unused_ struct error *error)
{
        chase(stage->memory, stage->memory_size, count);
        return 0;
}

static const struct workload workloads[] = {
        { "pages", 1000, NULL, touch_pages },
        { "sleeps", 20, NULL, take_naps },
        { "migrations", 10, find_two_cpus, migrate },
        { "spin", 10 * NSEC_PER_MSEC, NULL, spin },
        { "instructions", 10000000, NULL, retire_instructions },
        { "branches", 5000000, NULL, take_branches },
        { "mispredictions", 250000, NULL, mispredict },
        { "cached-reads", 500000, NULL, read_cached },
        { "memory-reads", 100000, outgrow_caches, read_memory },
};

const struct workload *workload_find(const char *name, struct error *error)
{
        struct suggestion suggestion = { .typed = name };

        for (size_t i = 0; i < ELEMENTSOF(workloads); i++) {
                if (streq(name, workloads[i].name))
                        return &workloads[i];
                suggest_consider(&suggestion, workloads[i].name);
        }
        error_set(error, -EINVAL, "unknown workload '%.64s'", name);
        error_remedy(error, -EINVAL, "perfctl(1) lists them, under VALIDATORS");
        suggest_remedy(&suggestion, error, -EINVAL);
        return NULL;
}

void stage_done(struct stage *stage)
{
        if (stage->memory)
                munmap((void *) stage->memory, stage->memory_size);
        stage->memory = NULL;
}
