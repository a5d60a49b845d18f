/* Usage: hold-counters N
 * Takes N of CPU 0's counters for good, as the NMI watchdog takes one. Prints a line, then sleeps. */
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
        struct perf_event_attr attr = {
                .size = sizeof(attr),
                .type = PERF_TYPE_HARDWARE,
                .config = PERF_COUNT_HW_INSTRUCTIONS,
                .pinned = 1,
        };

        if (argc != 2)
                errx(EXIT_FAILURE, "usage: hold-counters N");
        for (long n = strtol(argv[1], NULL, 10); n > 0; n--)
                if (syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0) < 0)
                        err(EXIT_FAILURE, "perf_event_open");
        dprintf(STDOUT_FILENO, "holding\n");
        pause();
        return EXIT_SUCCESS;
}
