#include "counter/page.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "counter/encoding.h"

#if defined(__x86_64__)

static bool read_counter(uint32_t number, uint64_t *ret)
{
        /* rdpmc may run ahead of the instructions before it. */
        __builtin_ia32_lfence();
        *ret = __builtin_ia32_rdpmc((int) number);
        return true;
}

static uint64_t read_timer(void)
{
        return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define READ_REGISTER(name, into) __asm__ volatile("isb\n\tmrs %0, " name : "=r"(into) : : "memory")
#define EVENT_COUNTER(n)                                   \
        case n:                                            \
                READ_REGISTER("pmevcntr" #n "_el0", *ret); \
                return true;
#define FIVE_COUNTERS(a, b, c, d, e) \
        EVENT_COUNTER(a) EVENT_COUNTER(b) EVENT_COUNTER(c) EVENT_COUNTER(d) EVENT_COUNTER(e)

static bool read_counter(uint32_t number, uint64_t *ret)
{
        switch (number) {
                FIVE_COUNTERS(0, 1, 2, 3, 4)
                FIVE_COUNTERS(5, 6, 7, 8, 9)
                FIVE_COUNTERS(10, 11, 12, 13, 14)
                FIVE_COUNTERS(15, 16, 17, 18, 19)
                FIVE_COUNTERS(20, 21, 22, 23, 24)
                FIVE_COUNTERS(25, 26, 27, 28, 29)
                EVENT_COUNTER(30)
        case 31:
                READ_REGISTER("pmccntr_el0", *ret);
                return true;
        default:
                return false;
        }
}

static uint64_t read_timer(void)
{
        uint64_t ticks;
        READ_REGISTER("cntvct_el0", ticks);
        return ticks;
}

#else

static bool read_counter(_unused_ uint32_t number, _unused_ uint64_t *ret)
{
        return false;
}

static uint64_t read_timer(void)
{
        return 0;
}

#endif

void page_request_access(_unused_ struct perf_event_attr *attr)
{
#if defined(__aarch64__)
        if (!attr_is_software(attr) && attr->type != PERF_TYPE_BREAKPOINT)
                attr->config1 |= 2; /* the term "rdpmc" */
#endif
}

static size_t mapping_size(size_t data_pages)
{
        return (1 + data_pages) * (size_t) sysconf(_SC_PAGESIZE);
}

struct perf_event_mmap_page *page_map(int fd, size_t data_pages)
{
        struct perf_event_mmap_page *page =
                mmap(NULL, mapping_size(data_pages), PROT_READ, MAP_SHARED, fd, 0);
        if (page == MAP_FAILED)
                return NULL;

        /* Take its page fault now, and not in the first measurement. */
        (void) *(const volatile uint32_t *) &page->lock;
        return page;
}

void page_unmap(struct perf_event_mmap_page *page, size_t data_pages)
{
        if (page)
                munmap(page, mapping_size(data_pages));
}

/* Nanoseconds since the kernel wrote the page, as <linux/perf_event.h> prescribes. */
static inline uint64_t page_age(const volatile struct perf_event_mmap_page *page, uint64_t ticks)
{
        if (page->cap_user_time_short)
                ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);

        uint64_t age = page->time_offset + (uint64_t) ((wide_t) ticks * page->time_mult >> page->time_shift);
        return (int64_t) age < 0 ? 0 : age;
}

static inline __attribute__((always_inline)) enum page_state
read_once(const volatile struct perf_event_mmap_page *page, const struct page_registers *registers,
          struct reading *ret)
{
        /* Arm sets cap_user_rdpmc even where the sysctl forbids it; then the index stays 0. */
        uint32_t index = page->index, width = page->pmc_width;
        if (!page->cap_user_rdpmc || width == 0 || width > 64)
                return PAGE_UNUSABLE;

        *ret = (struct reading){ (uint64_t) page->offset, page->time_enabled, page->time_running };
        if (index > 0) {
                uint64_t raw;
                if (!registers->counter(index - 1, &raw))
                        return PAGE_UNUSABLE;
                ret->value += (uint64_t) ((int64_t) (raw << (64 - width)) >> (64 - width));
        }

        if (!page->cap_user_time)
                return index > 0 && ret->enabled == ret->running ? PAGE_LIVE : PAGE_UNUSABLE;

        uint64_t age = page_age(page, registers->timer());
        ret->enabled += age;
        ret->running += index > 0 ? age : 0;
        return index > 0 ? PAGE_LIVE : PAGE_PARKED;
}

/* The kernel writes the page only on this thread's own CPU, so compiler barriers are enough. */
static inline __attribute__((always_inline)) enum page_state
read_consistently(const volatile struct perf_event_mmap_page *page, const struct page_registers *registers,
                  struct reading *ret)
{
        for (;;) {
                uint32_t sequence = page->lock;
                atomic_signal_fence(memory_order_seq_cst);
                enum page_state state = read_once(page, registers, ret);
                atomic_signal_fence(memory_order_seq_cst);
                if (page->lock == sequence)
                        return state;
        }
}

enum page_state page_read(const volatile struct perf_event_mmap_page *page, struct reading *ret)
{
        static const struct page_registers hardware = { read_counter, read_timer };
        return read_consistently(page, &hardware, ret);
}

enum page_state page_read_with(const volatile struct perf_event_mmap_page *page,
                               const struct page_registers *registers, struct reading *ret)
{
        return read_consistently(page, registers, ret);
}
