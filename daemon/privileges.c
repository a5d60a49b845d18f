#include "daemon/privileges.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counter/machine.h"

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

static int read_held(struct capabilities *ret, struct error *error)
{
        *ret = (struct capabilities){ .header.version = _LINUX_CAPABILITY_VERSION_3 };
        if (syscall(SYS_capget, &ret->header, ret->sets) < 0)
                return error_system(error, -errno, "cannot read capabilities");
        return 0;
}

static int give_up(struct capabilities *held, unsigned capability, struct error *error)
{
        struct __user_cap_data_struct *set = &held->sets[CAP_TO_INDEX(capability)];
        const uint32_t others = ~(uint32_t) CAP_TO_MASK(capability);

        /* The ambient set follows the last two. */
        set->effective &= others;
        set->permitted &= others;
        set->inheritable &= others;
        return apply(held, error);
}

int privileges_reduce(struct error *error)
{
        struct capabilities held;

        if (geteuid() == 0)
                return 0;
        int r = read_held(&held, error);
        if (r < 0 || !holds(&held, CAP_SYS_ADMIN) || !holds(&held, CAP_BPF) || !holds(&held, CAP_PERFMON))
                return r;

        /* While it is still permitted, it can be taken back. */
        struct capabilities trial = held;
        trial.sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective &= ~(uint32_t) CAP_TO_MASK(CAP_SYS_ADMIN);
        r = apply(&trial, error);
        if (r < 0)
                return r;
        return machine_try_whole_cpu(error) == 0 ? give_up(&held, CAP_SYS_ADMIN, error) : apply(&held, error);
}

int privileges_drop_ptrace(struct error *error)
{
        struct capabilities held;

        if (geteuid() == 0)
                return 0;
        int r = read_held(&held, error);
        if (r < 0 || !holds(&held, CAP_SYS_PTRACE))
                return r;
        return give_up(&held, CAP_SYS_PTRACE, error);
}
