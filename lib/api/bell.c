#include "api/bell.h"

#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "counter/encoding.h"
#include "counter/page.h"

static struct bell open_bell(const struct perf_event_attr *attr, size_t data_pages)
{
        struct error ignored;
        _cleanup_close_ int fd = counter_open("", attr, 0, -1, -1, &ignored);
        struct perf_event_mmap_page *page = fd < 0 ? NULL : page_map(fd, data_pages);

        return page ? (struct bell){ TAKE_FD(fd), page, data_pages } : BELL_NONE;
}

struct bell bell_open_switches(void)
{
        /* The kernel rewrites the page of every software counter as it schedules it in. */
        const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
                                              .config = PERF_COUNT_SW_DUMMY,
                                              .exclude_kernel = 1 };
        return open_bell(&attr, 0);
}

struct bell bell_open_faults(bool user_only)
{
        /* Each fault writes an empty sample, which moves the head of the ring buffer. */
        const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
                                              .config = PERF_COUNT_SW_PAGE_FAULTS,
                                              .sample_period = 1,
                                              .disabled = 1,
                                              .exclude_kernel = user_only };
        return open_bell(&attr, 1);
}

bool bell_arm(const struct bell *bell)
{
        return ioctl(bell->fd, PERF_EVENT_IOC_REFRESH, 1) == 0;
}

bool bell_keep_armed(const struct bell *bell)
{
        return ioctl(bell->fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

void bell_close(struct bell *bell)
{
        page_unmap(TAKE_PTR(bell->page), bell->data_pages);
        closep(&bell->fd);
}
