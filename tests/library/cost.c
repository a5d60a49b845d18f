/* Usage: library-cost window|region EVENTS [N], or library-cost each|group 3|4 [N]
 * Prints the nanoseconds that one start and end take. The peers count the first 3 or 4 events below.
 * With N, a page fault comes after every N, and its time is included. */
#include <sys/ioctl.h>

#include "tests/library/common.h"

static const uint64_t configs[] = { PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CONTEXT_SWITCHES,
                                    PERF_COUNT_SW_CPU_MIGRATIONS, PERF_COUNT_SW_PAGE_FAULTS };
static int fds[ELEMENTSOF(configs)];
static size_t n_fds;
static struct threadperf *tp;

static void window(void)
{
        must(threadperf_start(tp));
        must(threadperf_end(tp));
}

static void region(void)
{
        must(threadperf_region_begin(tp, "request"));
        must(threadperf_region_end(tp, "request"));
}

/* The calls of the C++ class ThreadPerf. */
static void each(void)
{
        for (size_t i = 0; i < n_fds; i++) {
                ioctl(fds[i], PERF_EVENT_IOC_ENABLE, 0);
                read_plain(fds[i]);
        }
        for (size_t i = 0; i < n_fds; i++) {
                read_plain(fds[i]);
                ioctl(fds[i], PERF_EVENT_IOC_DISABLE, 0);
                ioctl(fds[i], PERF_EVENT_IOC_RESET, 0);
        }
}

static void group(void)
{
        read_plain(fds[0]);
        read_plain(fds[0]);
}

static void open_peer(size_t count, bool grouped)
{
        for (n_fds = 0; n_fds < MIN(count, ELEMENTSOF(configs)); n_fds++)
                fds[n_fds] =
                        open_plain((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
                                                             .config = configs[n_fds],
                                                             .disabled = !grouped,
                                                             .read_format = grouped ? PERF_FORMAT_GROUP : 0 },
                                   grouped && n_fds > 0 ? fds[0] : -1);
}

static double measure(void (*call)(void), uint64_t fault_every)
{
        const uint64_t batch = fault_every > 0 ? fault_every : 1000;
        const size_t page = (size_t) sysconf(_SC_PAGESIZE), size = 8192 * page;
        volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
                err(EXIT_FAILURE, "cannot map memory");
        madvise((void *) memory, size, MADV_NOHUGEPAGE);

        uint64_t start = clock_ns(CLOCK_MONOTONIC), spent = 0, calls = 0;
        for (size_t at = 0; at < size && spent < 100 * NSEC_PER_MSEC; at += page, calls += batch) {
                if (fault_every > 0)
                        (void) memory[at];
                for (uint64_t i = 0; i < batch; i++)
                        call();
                spent = clock_ns(CLOCK_MONOTONIC) - start;
        }
        return (double) spent / (double) calls;
}

int main(int argc, char **argv)
{
        if (argc < 3)
                errx(2, "usage: %s PATTERN EVENTS [N]", argv[0]);

        void (*call)(void) = streq(argv[1], "group")    ? group
                             : streq(argv[1], "each")   ? each
                             : streq(argv[1], "region") ? region
                                                        : window;
        if (call == group || call == each)
                open_peer(strtoul(argv[2], NULL, 10), call == group);
        else
                must(threadperf_new(argv[2], &tp));

        printf("%.1f\n", measure(call, argc > 3 ? strtoull(argv[3], NULL, 10) : 0));
        threadperf_free(tp);
        return EXIT_SUCCESS;
}
