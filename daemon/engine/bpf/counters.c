#include "daemon/engine/bpf/counters.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/clock.h"

/* Many turns of the kernel's rotation, even with every counter in use. */
#define STUCK_AFTER (900 * NSEC_PER_MSEC)
/* A little under the time between two regular collections. */
#define RETRY_AFTER (900 * NSEC_PER_MSEC)

#define FOR_EACH_OPEN(counter, counters)                                                              \
        for (struct counter *counter = (counters)->items; counter < (counters)->items + COUNTERS_MAX; \
             counter++)                                                                               \
                if (counter->slot)

void counters_init(struct counters *counters, const struct kernel *kernel)
{
        *counters = (struct counters){ .kernel = kernel, .migrations_fd = -1 };
}

static uint32_t index_of(const struct counters *counters, const struct counter *counter)
{
        return (uint32_t) (counter - counters->items);
}

static const struct perf_event_attr *attr_on(const struct encoding *encoding, uint32_t cpu)
{
        for (size_t i = 0; i < encoding->n_variants; i++)
                if (encoding->variants[i].everywhere || cpus_has(&encoding->variants[i].cpus, cpu))
                        return &encoding->variants[i].attr;
        return NULL;
}

static void close_on(const struct counters *counters, struct counter *counter, uint32_t cpu)
{
        if (counter->fds[cpu] < 0)
                return;

        uint32_t key = index_of(counters, counter) * counters->kernel->n_cpus + cpu;
        bpf_map_delete_elem(counters->kernel->counters_fd, &key);
        /* The map lets go of it only later, and until then it would hold its place on the PMU. */
        ioctl(counter->fds[cpu], PERF_EVENT_IOC_DISABLE, 0);
        closep(&counter->fds[cpu]);
}

/* Where the programs cannot see multiplexing there must be none. A pinned counter runs, or fails to read. */
static int open_pinned(const char *event, struct perf_event_attr attr, uint32_t cpu, struct error *error)
{
        uint64_t value;

        attr.pinned = true;
        _cleanup_close_ int fd = counter_open(event, &attr, -1, (int32_t) cpu, -1, error);
        if (fd < 0 || read(fd, &value, sizeof(value)) > 0)
                return TAKE_FD(fd);

        error_set(error, -EBUSY,
                  "cannot count %s: no counter is free, and this kernel does not let BPF share one", event);
        return error_remedy(error, -EBUSY, "count fewer hardware events at once, or use the fd engine");
}

static int open_grouped(const char *event, struct perf_event_attr attr, uint32_t cpu, int leader_fd,
                        struct error *error)
{
        attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
        int fd = counter_open(event, &attr, -1, (int32_t) cpu, leader_fd, error);
        return fd < 0 && leader_fd >= 0 ? counter_open(event, &attr, -1, (int32_t) cpu, -1, error) : fd;
}

/* Joins the group of *leader_fd if it fits there, or leads it if there is none yet. */
static int open_on(const struct counters *counters, struct counter *counter, uint32_t cpu, int *leader_fd,
                   struct error *error)
{
        uint32_t index = index_of(counters, counter), key = index * counters->kernel->n_cpus + cpu;
        const struct perf_event_attr *event = attr_on(&counter->slot->encoding, cpu);

        close_on(counters, counter, cpu);
        counters->kernel->cpus[cpu].baselines[index].state = event ? BASELINE_UNKNOWN : BASELINE_ABSENT;
        if (!event)
                return 0;

        int fd = counters->kernel->reads_times || attr_is_software(event)
                         ? open_grouped(counter->slot->event, *event, cpu, *leader_fd, error)
                         : open_pinned(counter->slot->event, *event, cpu, error);
        if (fd < 0)
                return fd;

        counter->fds[cpu] = fd;
        int r = bpf_map_update_elem(counters->kernel->counters_fd, &key, &fd, BPF_ANY);
        if (r < 0) {
                closep(&counter->fds[cpu]);
                return error_system(error, r, "cannot read %s from BPF", counter->slot->event);
        }
        if (*leader_fd < 0)
                *leader_fd = fd;
        return 0;
}

static int read_online(struct cpus *ret)
{
        return cpus_read("/sys/devices/system/cpu/online", ret);
}

static void release(struct counters *counters, struct counter *counter)
{
        for (uint32_t cpu = 0; cpu < counters->kernel->n_cpus; cpu++)
                close_on(counters, counter, cpu);
        free(counter->fds);
        counters->feeds.incomplete[index_of(counters, counter)] = false;
        *counter = (struct counter){ 0 };
}

static bool counts_faults(const struct perf_event_attr *attr)
{
        return attr->type == PERF_TYPE_SOFTWARE && !attr->exclude_user &&
               (attr->config == PERF_COUNT_SW_PAGE_FAULTS || attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
}

/* Returns the counter's index. `leader_fds` are the group's, by CPU. */
static int open_everywhere(struct counters *counters, struct slot *slot, const struct cpus *online,
                           int *leader_fds, struct error *reason)
{
        const struct perf_event_attr *attr = &slot->encoding.variants[0].attr;
        if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CGROUP_SWITCHES) {
                error_set(reason, -ENODATA,
                          "cannot count %s: the BPF engine would give each to the next thread", slot->event);
                return error_remedy(reason, -ENODATA, "use the fd engine");
        }

        struct counter *counter = counters->items;
        while (counter->slot)
                if (++counter == counters->items + COUNTERS_MAX)
                        return error_set(reason, -E2BIG,
                                         "the watches count more than the limit of %d distinct events",
                                         COUNTERS_MAX);

        uint32_t n_cpus = counters->kernel->n_cpus, index = index_of(counters, counter);
        int *fds = calloc(n_cpus, sizeof(*fds));
        if (!fds)
                return error_memory(reason);
        memset(fds, -1, n_cpus * sizeof(*fds));
        *counter = (struct counter){ .slot = slot, .group = counters->last_group, .fds = fds };

        int r = 0;
        for (uint32_t cpu = 0; cpu < n_cpus && r >= 0; cpu++) {
                int leader_fd = leader_fds[cpu];
                counters->kernel->cpus[cpu].baselines[index].state = BASELINE_UNKNOWN;
                if (cpus_has(online, cpu))
                        r = open_on(counters, counter, cpu, &leader_fd, reason);
        }
        if (r < 0) {
                release(counters, counter);
                return r == -E2BIG ? -EIO : r;
        }

        for (uint32_t cpu = 0; cpu < n_cpus; cpu++)
                if (leader_fds[cpu] < 0)
                        leader_fds[cpu] = fds[cpu];
                else
                        counter->opened = clock_ns(CLOCK_MONOTONIC);
        counters->feeds.counts_faults[index] = counts_faults(attr);
        return (int) index;
}

/* A CPU's own counters of switches move just after the hook, which would give each to the next thread. */
static enum builtin builtin_of(const struct slot *slot)
{
        const struct perf_event_attr *attr = &slot->encoding.variants[0].attr;
        struct encoding hook;
        struct error ignored;

        if (slot->builtin != BUILTIN_NONE)
                return slot->builtin;
        bool is_hook = attr->type == PERF_TYPE_TRACEPOINT &&
                       encoding_from_name("sched:sched_switch", &hook, &ignored) >= 0 &&
                       attr->config == hook.variants[0].attr.config;
        return is_hook || (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
                       ? BUILTIN_CONTEXT_SWITCHES
                       : BUILTIN_NONE;
}

static int open_builtin(struct counters *counters, const struct slot *slot, struct error *reason)
{
        if (slot->builtin == BUILTIN_RUNQUEUE_WAIT && !counters->kernel->control->has_run_delay)
                return error_set(reason, -ENODATA,
                                 "cannot count %s: this kernel was built without CONFIG_SCHED_INFO",
                                 slot->event);
        if (slot->builtin != BUILTIN_CPU_MIGRATIONS)
                return 0;

        /* The kernel flags migrated tasks only while such an event exists, even one that never counts. */
        const struct perf_event_attr attr = {
                .size = sizeof(attr),
                .type = PERF_TYPE_SOFTWARE,
                .config = PERF_COUNT_SW_CPU_MIGRATIONS,
                .disabled = true,
        };
        counters->migrations_fd = counter_open(slot->event, &attr, -1, sched_getcpu(), -1, reason);
        return MIN(counters->migrations_fd, 0);
}

int counters_open(struct counters *counters, struct slot *const *slots, size_t count, struct error *error)
{
        struct cpus online;
        int r = read_online(&online);
        if (r < 0)
                return error_system(error, r, "cannot read which CPUs are online");

        int leader_fds[CPUS_MAX];
        memset(leader_fds, -1, counters->kernel->n_cpus * sizeof(*leader_fds));
        counters->last_group++;
        for (size_t i = 0; i < count; i++) {
                struct slot *slot = slots[i];
                enum builtin builtin = builtin_of(slot);
                r = builtin == BUILTIN_NONE ? open_everywhere(counters, slot, &online, leader_fds, error)
                                            : open_builtin(counters, slot, error);
                if (r >= 0)
                        counters->feeds.items[counters->feeds.count++] =
                                (struct feed){ slot->index, builtin, (uint32_t) r };
                else if (r == -E2BIG || r == -ENOMEM)
                        return r;
                else if (slot_refuse(slot, error) < 0)
                        return error_memory(error);
        }
        return 0;
}

void counters_close(struct counters *counters, struct slot *slot)
{
        struct feeds *feeds = &counters->feeds;

        for (struct feed *feed = feeds->items; feed < feeds->items + feeds->count; feed++) {
                if (feed->slot != slot->index)
                        continue;
                if (feed->builtin == BUILTIN_NONE)
                        release(counters, &counters->items[feed->counter]);
                else if (feed->builtin == BUILTIN_CPU_MIGRATIONS)
                        closep(&counters->migrations_fd);
                *feed = feeds->items[--feeds->count];
                return;
        }
}

void counters_lay_out(const struct counters *counters, const struct demand *demand, struct layout *ret)
{
        struct layout layout = { .per_cpu = demand->per_cpu, .runs = demand->runs };

        for (size_t kind = 0; kind < LATENCY_KINDS; kind++)
                layout.latencies |= (uint8_t) (demand->latency[kind] << kind);
        layout.waits = layout.latencies || layout.runs;

        for (size_t i = 0; i < counters->feeds.count; i++) {
                const struct feed *feed = &counters->feeds.items[i];
                if (feed->builtin == BUILTIN_RUNQUEUE_WAIT)
                        layout.waits = true;
                if (feed->builtin != BUILTIN_NONE)
                        continue;

                bool plain =
                        !counters->kernel->reads_times ||
                        attr_is_software(&counters->items[feed->counter].slot->encoding.variants[0].attr);
                layout.kinds[feed->counter] = plain ? COUNTER_PLAIN : COUNTER_TIMED;
                if (counters->feeds.counts_faults[feed->counter])
                        layout.kinds[feed->counter] = COUNTER_FAULTS;
                layout.n_counters = MAX(layout.n_counters, feed->counter + 1);
        }

        layout.record_size =
                (uint32_t) ALIGN_TO_LINE(sizeof(struct record) + layout.n_counters * sizeof(struct counted) +
                                         (layout.latencies ? sizeof(struct latencies) : 0));
        layout.chunk_size = CACHE_LINE + MAX(4, 4096 / layout.record_size) * layout.record_size;
        *ret = layout;
}

/* A failure leaves this counter's time on this CPU missed until counters_retry(), and the others counting. */
static int reopen_on(struct counters *counters, struct counter *counter, uint32_t cpu)
{
        int leader_fd = -1;
        for (const struct counter *earlier = counters->items; earlier < counter && leader_fd < 0; earlier++)
                if (earlier->slot && earlier->group == counter->group)
                        leader_fd = earlier->fds[cpu];

        struct error reason;
        int r = open_on(counters, counter, cpu, &leader_fd, &reason);
        if (r < 0 && r != -ENODEV) {
                counters->feeds.incomplete[index_of(counters, counter)] = true;
                counters->last_failure = reason;
                counters->failures++;
        }
        return r;
}

int counters_reopen(struct counters *counters, uint32_t cpu)
{
        struct error ignored;
        struct cpus online;
        int r = read_online(&online);
        if (r < 0 || !cpus_has(&online, cpu))
                return -ENODEV;

        FOR_EACH_OPEN(counter, counters)
        {
                /* A PMU lists only those of its CPUs that are online. */
                if (!attr_on(&counter->slot->encoding, cpu))
                        (void) encoding_from_name(counter->slot->event, &counter->slot->encoding, &ignored);
                if (reopen_on(counters, counter, cpu) == -ENODEV)
                        return -ENODEV;
        }
        return 0;
}

void counters_retry(struct counters *counters, uint64_t now)
{
        bool *incomplete = counters->feeds.incomplete;
        struct cpus online;

        if (now < counters->retry_at || !memchr(incomplete, true, COUNTERS_MAX) || read_online(&online) < 0)
                return;
        counters->retry_at = now + RETRY_AFTER;

        FOR_EACH_OPEN(counter, counters)
        {
                if (!TAKE(incomplete[index_of(counters, counter)], false))
                        continue;
                for (uint32_t cpu = 0; cpu < counters->kernel->n_cpus; cpu++)
                        if (counter->fds[cpu] < 0 && cpus_has(&online, cpu))
                                (void) reopen_on(counters, counter, cpu);
        }
}

static bool never_ran(int fd)
{
        struct {
                uint64_t value, running;
        } reading;
        return fd >= 0 && read(fd, &reading, sizeof(reading)) == sizeof(reading) && reading.running == 0;
}

static void split(struct counters *counters, uint32_t group)
{
        FOR_EACH_OPEN(counter, counters)
        {
                if (counter->group != group)
                        continue;
                counter->group = ++counters->last_group;
                counter->opened = 0;
                for (uint32_t cpu = 0; cpu < counters->kernel->n_cpus; cpu++)
                        if (counter->fds[cpu] >= 0)
                                (void) reopen_on(counters, counter, cpu);
        }
}

void counters_split_stuck_groups(struct counters *counters, uint64_t now)
{
        FOR_EACH_OPEN(counter, counters)
        {
                if (counter->opened == 0 || now < counter->opened + STUCK_AFTER)
                        continue;
                counter->opened = 0;
                for (uint32_t cpu = 0; cpu < counters->kernel->n_cpus; cpu++)
                        if (never_ran(counter->fds[cpu])) {
                                split(counters, counter->group);
                                break;
                        }
        }
}
