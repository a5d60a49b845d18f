#include "metric/known.h"

#include <linux/perf_event.h>

#define CACHE_CONFIG(cache, operation, result) ((cache) | (operation) << 8 | (result) << 16)

#define SOFTWARE(id, name, alias, config, unit, builtin)                                             \
        {                                                                                            \
                name, alias, id, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, unit, BUILTIN_##builtin \
        }
#define HARDWARE(id, name, alias, config)                                                             \
        {                                                                                             \
                name, alias, id, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, UNIT_COUNT, BUILTIN_NONE \
        }
#define CACHE(id, name, cache, operation, result)                                                     \
        {                                                                                             \
                name, NULL, id, PERF_TYPE_HW_CACHE,                                                   \
                        CACHE_CONFIG(PERF_COUNT_HW_CACHE_##cache, PERF_COUNT_HW_CACHE_OP_##operation, \
                                     PERF_COUNT_HW_CACHE_RESULT_##result),                            \
                        UNIT_COUNT, BUILTIN_NONE                                                      \
        }
#define SCHEDULER(name, unit, builtin)                                                     \
        {                                                                                  \
                name, NULL, COLUMN_NO_ID, KNOWN_TYPE_SCHEDULER, 0, unit, BUILTIN_##builtin \
        }

static const struct known_event events[] = {
        SOFTWARE(0, "cpu-clock", NULL, CPU_CLOCK, UNIT_NANOSECONDS, TASK_CLOCK),
        SOFTWARE(1, "task-clock", NULL, TASK_CLOCK, UNIT_NANOSECONDS, TASK_CLOCK),
        SOFTWARE(2, "context-switches", "cs", CONTEXT_SWITCHES, UNIT_COUNT, CONTEXT_SWITCHES),
        SOFTWARE(3, "cpu-migrations", "migrations", CPU_MIGRATIONS, UNIT_COUNT, CPU_MIGRATIONS),
        SOFTWARE(4, "page-faults", "faults", PAGE_FAULTS, UNIT_COUNT, NONE),
        SOFTWARE(5, "minor-faults", NULL, PAGE_FAULTS_MIN, UNIT_COUNT, NONE),
        SOFTWARE(6, "major-faults", NULL, PAGE_FAULTS_MAJ, UNIT_COUNT, NONE),
        HARDWARE(7, "cycles", "cpu-cycles", CPU_CYCLES),
        HARDWARE(8, "instructions", NULL, INSTRUCTIONS),
        HARDWARE(9, "cache-references", NULL, CACHE_REFERENCES),
        HARDWARE(10, "cache-misses", NULL, CACHE_MISSES),
        HARDWARE(11, "branches", "branch-instructions", BRANCH_INSTRUCTIONS),
        HARDWARE(12, "branch-misses", NULL, BRANCH_MISSES),
        HARDWARE(13, "bus-cycles", NULL, BUS_CYCLES),
        CACHE(14, "L1-dcache-loads", L1D, READ, ACCESS),
        CACHE(15, "L1-dcache-load-misses", L1D, READ, MISS),
        CACHE(16, "L1-dcache-stores", L1D, WRITE, ACCESS),
        CACHE(17, "L1-dcache-store-misses", L1D, WRITE, MISS),
        CACHE(18, "L1-dcache-prefetches", L1D, PREFETCH, ACCESS),
        CACHE(19, "L1-icache-loads", L1I, READ, ACCESS),
        CACHE(20, "L1-icache-load-misses", L1I, READ, MISS),
        CACHE(21, "LLC-loads", LL, READ, ACCESS),
        CACHE(22, "LLC-load-misses", LL, READ, MISS),
        CACHE(23, "LLC-stores", LL, WRITE, ACCESS),
        CACHE(24, "LLC-store-misses", LL, WRITE, MISS),
        CACHE(25, "dTLB-loads", DTLB, READ, ACCESS),
        CACHE(26, "dTLB-load-misses", DTLB, READ, MISS),
        CACHE(27, "dTLB-stores", DTLB, WRITE, ACCESS),
        CACHE(28, "dTLB-store-misses", DTLB, WRITE, MISS),
        CACHE(29, "iTLB-loads", ITLB, READ, ACCESS),
        CACHE(30, "iTLB-load-misses", ITLB, READ, MISS),
        CACHE(31, "branch-loads", BPU, READ, ACCESS),
        CACHE(32, "branch-load-misses", BPU, READ, MISS),
        HARDWARE(COLUMN_NO_ID, "stalled-cycles-frontend", "idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
        HARDWARE(COLUMN_NO_ID, "stalled-cycles-backend", "idle-cycles-backend", STALLED_CYCLES_BACKEND),
        HARDWARE(COLUMN_NO_ID, "ref-cycles", NULL, REF_CPU_CYCLES),
        SOFTWARE(COLUMN_NO_ID, "alignment-faults", NULL, ALIGNMENT_FAULTS, UNIT_COUNT, NONE),
        SOFTWARE(COLUMN_NO_ID, "emulation-faults", NULL, EMULATION_FAULTS, UNIT_COUNT, NONE),
        SCHEDULER("voluntary-switches", UNIT_COUNT, VOLUNTARY_SWITCHES),
        SCHEDULER("involuntary-switches", UNIT_COUNT, INVOLUNTARY_SWITCHES),
        SCHEDULER("runqueue-wait", UNIT_NANOSECONDS, RUNQUEUE_WAIT),
        SCHEDULER("off-cpu", UNIT_NANOSECONDS, OFF_CPU),
};

enum {
        SPELLINGS_MAX = 5
};

/* perf's words for the three parts of a cache event, indexed by the kernel's numbers. */
static const char *const caches[][SPELLINGS_MAX] = {
        { "L1-dcache", "l1-d", "l1d", "L1-data" },
        { "L1-icache", "l1-i", "l1i", "L1-instruction" },
        { "LLC", "L2" },
        { "dTLB", "d-tlb", "Data-TLB" },
        { "iTLB", "i-tlb", "Instruction-TLB" },
        { "branch", "bpu", "btb", "bpc" },
        { "node" },
};
static const char *const operations[][SPELLINGS_MAX] = {
        { "load", "loads", "read" },
        { "store", "stores", "write" },
        { "prefetch", "prefetches", "speculative-read", "speculative-load" },
};
static const char *const results[][SPELLINGS_MAX] = {
        { "refs", "Reference", "ops", "access" },
        { "misses", "miss" },
};

/* Takes one of the words, and the hyphen after it, off the front. Returns its row, or -1. */
static int take_word(const char *const words[][SPELLINGS_MAX], size_t rows, const char **text,
                     const char *end)
{
        size_t left = (size_t) (end - *text);

        for (size_t row = 0; row < rows; row++)
                for (const char *const *word = words[row]; *word; word++) {
                        size_t length = strlen(*word);
                        if (length > left || memcmp(*text, *word, length) != 0)
                                continue;
                        if (length < left && ((*text)[length] != '-' || length + 1 == left))
                                continue;
                        *text += MIN(length + 1, left);
                        return (int) row;
                }
        return -1;
}

int known_cache_config(const char *name, size_t length, uint64_t *ret)
{
        const char *end = name + length;

        int cache = take_word(caches, ELEMENTSOF(caches), &name, end);
        int operation = take_word(operations, ELEMENTSOF(operations), &name, end);
        int result = take_word(results, ELEMENTSOF(results), &name, end);
        if (operation < 0)
                operation = take_word(operations, ELEMENTSOF(operations), &name, end);
        if (cache < 0 || name != end)
                return -ENOENT;

        /* As in perf, a part that is left out means loads, or accesses. */
        *ret = (uint64_t) CACHE_CONFIG(cache, MAX(operation, 0), MAX(result, 0));
        return 0;
}

const struct known_event *known_event_at(size_t index)
{
        return index < ELEMENTSOF(events) ? &events[index] : NULL;
}

static bool is_named(const char *known, const char *name, size_t length)
{
        return known && strlen(known) == length && memcmp(known, name, length) == 0;
}

const struct known_event *known_event_find(const char *name, size_t length)
{
        for (size_t i = 0; i < ELEMENTSOF(events); i++)
                if (is_named(events[i].name, name, length) || is_named(events[i].alias, name, length))
                        return &events[i];

        uint64_t config;
        if (known_cache_config(name, length, &config) < 0)
                return NULL;
        for (size_t i = 0; i < ELEMENTSOF(events); i++)
                if (events[i].type == PERF_TYPE_HW_CACHE && events[i].config == config)
                        return &events[i];
        return NULL;
}
