#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "counter/encoding.h"
#include "counter/folder.h"
#include "counter/machine.h"
#include "counter/pmu.h"

#define USE_THE_SERVICE "run as root, or use the service: systemctl start threadperfd"

static int open_event(const struct perf_event_attr *attr, int32_t tid, int32_t cpu, int group_fd)
{
        /* The kernel writes to it when it refuses the size. */
        struct perf_event_attr copy = *attr;
        copy.size = sizeof(copy);

        long fd = syscall(SYS_perf_event_open, &copy, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
        return fd < 0 ? -errno : (int) fd;
}

/* Permissions are checked before the group, so a group that cannot exist asks without opening anything,
 * and spares the wait for RCU that a first open brings. */
static bool may_count(bool user_only)
{
        const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .exclude_kernel = user_only };
        return open_event(&attr, 0, -1, INT_MAX) == -EBADF;
}

bool machine_counts_kernel(void)
{
        return may_count(false);
}

bool machine_user_only(void)
{
        return !may_count(false) && may_count(true);
}

static bool is_core_event(const struct perf_event_attr *attr)
{
        return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
               attr->type == PERF_TYPE_RAW;
}

static bool lacks_core_pmu(const struct perf_event_attr *attr)
{
        struct cores cores;
        struct error ignored;

        return is_core_event(attr) && access(PMU_FOLDER, F_OK) == 0 &&
               pmu_load_cores("", &cores, &ignored) >= 0 && cores.count == 0;
}

static bool has_user_part(const struct perf_event_attr *attr)
{
        return !attr->exclude_user &&
               (is_core_event(attr) || attr->exclude_guest || attr_counts_faults(attr));
}

static void explain_denial(const struct perf_event_attr *attr, int32_t tid, struct error *error)
{
        char paranoid[16] = "";
        folder_read(paranoid, sizeof(paranoid), "/proc/sys/kernel/perf_event_paranoid");
        long level = strtol(paranoid, NULL, 10);
        bool privileged = level >= 2 && may_count(false);

        if (level > 2 && !may_count(true)) {
                error_set(error, 0, "kernel.perf_event_paranoid is %ld, which needs CAP_SYS_ADMIN", level);
                error_remedy(error, 0, USE_THE_SERVICE "; or set kernel.perf_event_paranoid=2");
        } else if (level > 0 && tid < 0 && !privileged) {
                error_set(error, 0,
                          "kernel.perf_event_paranoid is %ld, where counting a whole CPU needs CAP_PERFMON",
                          level);
                error_remedy(error, 0, USE_THE_SERVICE);
        } else if (level > 1 && !attr->exclude_kernel && !privileged) {
                error_set(error, 0,
                          "kernel.perf_event_paranoid is %ld, where counting in the kernel needs CAP_PERFMON",
                          level);
                if (has_user_part(attr))
                        error_remedy(error, 0,
                                     "count user space alone with the modifier u, as in cycles:u; "
                                     "or " USE_THE_SERVICE);
                else
                        error_remedy(error, 0, USE_THE_SERVICE);
        } else if (tid > 0) {
                error_set(error, 0, "thread %d belongs to another user or may not be traced", tid);
                error_remedy(error, 0, USE_THE_SERVICE);
        } else {
                error_set(error, 0, "a security policy denies perf_event_open");
                error_remedy(error, 0, "allow it in the SELinux, AppArmor or lockdown policy");
        }
}

static void explain_descriptors(struct error *error)
{
        struct rlimit limit = {};

        getrlimit(RLIMIT_NOFILE, &limit);
        error_set(error, 0, "all %ju file descriptors are in use", (uintmax_t) limit.rlim_cur);
        error_remedy(error, 0, "count fewer threads or events, or raise the limit: ulimit -n, LimitNOFILE=");
}

static void explain(const struct perf_event_attr *attr, int32_t tid, int32_t cpu, int code,
                    struct error *error)
{
        if ((code == -ENOENT || code == -EACCES) && lacks_core_pmu(attr)) {
                error_set(error, 0, "this machine has no hardware counters (no PMU)");
                error_remedy(error, 0,
                             "in a virtual machine, turn on the virtual PMU; task-clock needs none");
                return;
        }

        switch (-code) {
        case EACCES:
                explain_denial(attr, tid, error);
                break;
        case EPERM:
        case ENOSYS:
                error_set(error, 0,
                          "perf_event_open is blocked, as by a seccomp filter, or not in this kernel");
                error_remedy(error, 0,
                             "give the container CAP_PERFMON, or add perf_event_open to SystemCallFilter=");
                break;
        case EMFILE:
                explain_descriptors(error);
                break;
        case ESRCH:
                error_set(error, 0, "there is no thread %d", tid);
                break;
        case ENOENT:
        case EOPNOTSUPP:
        case EINVAL:
                error_set(error, 0, "this CPU or kernel does not support it%s",
                          attr->exclude_user || attr->exclude_kernel ? ", or not with this modifier" : "");
                error_remedy(error, 0, "'perfctl events' shows what can be counted here");
                break;
        case ENODEV:
                if (cpu >= 0)
                        error_set(error, 0, "CPU %d is offline or lacks the feature", cpu);
                else
                        error_set(error, 0, "this CPU lacks the feature");
                break;
        case EBUSY:
        case ENOSPC:
                error_set(error, 0, "the counters that it needs are all taken");
                error_remedy(error, 0, "count fewer events of its kind, or stop the program that holds them");
                break;
        default:
                error_system(error, code, "perf_event_open failed");
        }
}

int counter_open(const char *name, const struct perf_event_attr *attr, int32_t tid, int32_t cpu, int group_fd,
                 struct error *error)
{
        int fd = open_event(attr, tid, cpu, group_fd);

        /* As perf does: a PMU that cannot tell guests apart refuses to be asked to. */
        if (fd == -EINVAL && attr->exclude_guest) {
                struct perf_event_attr with_guests = *attr;
                with_guests.exclude_guest = 0;
                fd = open_event(&with_guests, tid, cpu, group_fd);
        }
        if (fd >= 0)
                return fd;

        explain(attr, tid, cpu, fd, error);
        return error_prefix(error, fd, "cannot count %s", name);
}

int machine_try(const char *name, const struct encoding *encoding, struct error *error)
{
        for (size_t i = 0; i < encoding->n_variants; i++) {
                struct perf_event_attr attr = encoding->variants[i].attr;
                attr.disabled = 1;

                /* Closing a tracepoint waits for RCU. It needs the same rights as this. */
                if (attr.type == PERF_TYPE_TRACEPOINT) {
                        attr.type = PERF_TYPE_SOFTWARE;
                        attr.config = PERF_COUNT_SW_DUMMY;
                }
                /* So does the first open on a thread, and who may count a CPU may count a thread. */
                _cleanup_close_ int fd = open_event(&attr, -1, sched_getcpu(), -1);
                if (fd < 0)
                        fd = counter_open(name, &attr, 0, -1, -1, error);
                if (fd < 0)
                        return -ENODATA;
        }
        return 0;
}
