/* What the programs that test and time the library share. */
#pragma once

#include <linux/perf_event.h>
#include <stdio.h>

#include "api/threadperf.h"
#include "tests/support/work.h"

static inline void must(int r)
{
        if (r < 0)
                errx(EXIT_FAILURE, "%s", threadperf_error());
}

static inline uint64_t result(struct threadperf *tp, const char *tag)
{
        uint64_t value = 0;
        must(threadperf_result_by_name(tp, tag, &value));
        return value;
}

/* A counter on the calling thread that owes nothing to the library. */
static inline int open_plain(struct perf_event_attr attr, int leader)
{
        attr.size = sizeof(attr);
        long fd = syscall(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0)
                err(EXIT_FAILURE, "perf_event_open");
        return (int) fd;
}

/* The first number that it gives. */
static inline uint64_t read_plain(int fd)
{
        uint64_t values[8];
        if (read(fd, values, sizeof(values)) <= 0)
                err(EXIT_FAILURE, "cannot read a counter");
        return values[0];
}
