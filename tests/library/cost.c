/* Usage: library-cost window|faulting|region EVENTS, or library-cost each|group|faulting-group 3|4
 * Prints the nanoseconds that one start and end take. The peers count the first 3 or 4 events below. */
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

/* With `faulting`, an untimed page fault comes after every 16 calls. */
static double measure(void (*call)(void), bool faulting)
{
        const int batch = faulting ? 16 : 1000;
        uint64_t spent = 0, calls = 0;

        for (; spent < 100 * NSEC_PER_MSEC; calls += (uint64_t) batch) {
                if (faulting)
                        touch_pages(1);
                uint64_t start = clock_ns(CLOCK_MONOTONIC);
                for (int i = 0; i < batch; i++)
                        call();
                spent += clock_ns(CLOCK_MONOTONIC) - start;
        }
        return (double) spent / (double) calls;
}

int main(int argc, char **argv)
{
        if (argc != 3)
                errx(2, "usage: %s PATTERN EVENTS", argv[0]);

        void (*call)(void) = strstr(argv[1], "group")   ? group
                             : streq(argv[1], "each")   ? each
                             : streq(argv[1], "region") ? region
                                                        : window;
        if (call == group || call == each)
                open_peer(strtoul(argv[2], NULL, 10), call == group);
        else
                must(threadperf_new(argv[2], &tp));

        printf("%.1f\n", measure(call, startswith(argv[1], "faulting")));
        threadperf_free(tp);
        return EXIT_SUCCESS;
}
