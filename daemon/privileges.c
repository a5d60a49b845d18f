#include "daemon/privileges.h"

#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

struct capabilities {
        struct __user_cap_header_struct header;
        struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
};

static int apply(struct capabilities *capabilities, struct error *error)
{
        if (syscall(SYS_capset, &capabilities->header, capabilities->sets) < 0)
                return error_system(error, -errno, "cannot change capabilities");
        return 0;
}

static bool holds(const struct capabilities *capabilities, unsigned capability)
{
        return capabilities->sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* Asks the kernel, because distributions differ in what perf_event_paranoid above 2 means. */
static bool may_count_a_whole_cpu(void)
{
        struct perf_event_attr attr = {
                .size = sizeof(attr),
                .type = PERF_TYPE_SOFTWARE,
                .config = PERF_COUNT_SW_PAGE_FAULTS,
                .disabled = true,
        };
        _cleanup_close_ int fd =
                (int) syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);

        return fd >= 0;
}

int privileges_reduce(struct error *error)
{
        struct capabilities held = { .header.version = _LINUX_CAPABILITY_VERSION_3 };

        if (geteuid() == 0)
                return 0;
        if (syscall(SYS_capget, &held.header, held.sets) < 0)
                return error_system(error, -errno, "cannot read capabilities");
        if (!holds(&held, CAP_SYS_ADMIN) || !holds(&held, CAP_BPF) || !holds(&held, CAP_PERFMON))
                return 0;

        struct capabilities reduced = held;
        struct __user_cap_data_struct *set = &reduced.sets[CAP_TO_INDEX(CAP_SYS_ADMIN)];
        const uint32_t others = ~(uint32_t) CAP_TO_MASK(CAP_SYS_ADMIN);

        /* While it is still permitted, it can be taken back. */
        set->effective &= others;
        int r = apply(&reduced, error);
        if (r < 0)
                return r;
        if (!may_count_a_whole_cpu())
                return apply(&held, error);

        /* The ambient set follows these two. */
        set->permitted &= others;
        set->inheritable &= others;
        return apply(&reduced, error);
}
