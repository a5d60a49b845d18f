#include "daemon/engine/fd/ring.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>

#include "base/cleanup.h"
#include "counter/encoding.h"

/* What PERF_SAMPLE_TID and PERF_SAMPLE_TIME put at the end of every record. */
struct trailer {
        int32_t pid, tid;
        uint64_t time;
};

union raw_record {
        struct perf_event_header header;
        struct {
                struct perf_event_header header;
                int32_t pid, tid;
                char name[NAME_SIZE];
        } comm;
        struct {
                struct perf_event_header header;
                int32_t pid, parent_pid, tid;
        } task;
};

int ring_open(struct ring *ring, const struct ring_spec *spec)
{
        size_t page_size = (size_t) getpagesize();
        struct perf_event_attr attr = {
                .size = sizeof(attr),
                .type = PERF_TYPE_SOFTWARE,
                .config = PERF_COUNT_SW_DUMMY,
                .exclude_kernel = true,
                .exclude_hv = true,
                .task = true,
                .comm = spec->names,
                .context_switch = spec->switches,
                .inherit = spec->descendants,
                .disabled = spec->descendants,
                .enable_on_exec = spec->descendants,
                .sample_id_all = true,
                .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                .use_clockid = true,
                .clockid = CLOCK_MONOTONIC,
                .watermark = true,
                .wakeup_watermark = spec->descendants ? (uint32_t) (spec->pages * page_size / 4) : 1,
        };

        struct error error;
        _cleanup_close_ int fd =
                counter_open("dummy", &attr, spec->tid, spec->descendants ? spec->cpu : -1, -1, &error);
        if (fd < 0)
                return fd;

        /* The mapping keeps the event alive, and with it its place in the epoll set. */
        if (epoll_ctl(spec->epoll_fd, EPOLL_CTL_ADD, fd,
                      &(struct epoll_event){ .events = EPOLLIN | EPOLLET }) < 0)
                return -errno;
        void *memory = mmap(NULL, (1 + spec->pages) * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory == MAP_FAILED)
                return -errno;
        ring->page = memory;
        return 0;
}

void ring_close(struct ring *ring)
{
        struct perf_event_mmap_page *page = TAKE_PTR(ring->page);
        if (page)
                munmap(page, page->data_offset + page->data_size);
}

static void copy_out(const struct perf_event_mmap_page *page, uint64_t position, void *to, size_t size)
{
        const char *data = (const char *) page + page->data_offset;
        size_t start = position & (page->data_size - 1), first = MIN(size, page->data_size - start);

        memcpy(to, data + start, first);
        memcpy((char *) to + first, data, size - first);
}

bool ring_next(struct ring *ring, struct record *ret)
{
        struct perf_event_mmap_page *page = ring->page;
        uint64_t tail = page->data_tail;
        if (tail == __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE))
                return false;

        union raw_record raw;
        struct trailer trailer;
        copy_out(page, tail, &raw, sizeof(raw));
        tail += raw.header.size;
        copy_out(page, tail - sizeof(trailer), &trailer, sizeof(trailer));
        __atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);

        *ret = (struct record){
                .type = raw.header.type,
                .misc = raw.header.misc,
                .pid = trailer.pid,
                .tid = trailer.tid,
                .time = trailer.time,
        };
        if (ret->type == PERF_RECORD_COMM) {
                ret->pid = raw.comm.pid;
                ret->tid = raw.comm.tid;
                memcpy(ret->name, raw.comm.name, strnlen(raw.comm.name, NAME_SIZE - 1));
        } else if (ret->type == PERF_RECORD_FORK || ret->type == PERF_RECORD_EXIT) {
                ret->pid = raw.task.pid;
                ret->tid = raw.task.tid;
        }
        return true;
}

bool ring_is_full(const struct ring *ring)
{
        const struct perf_event_mmap_page *page = ring->page;
        uint64_t used = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) - page->data_tail;
        return used + sizeof(union raw_record) + sizeof(struct trailer) >= page->data_size;
}
