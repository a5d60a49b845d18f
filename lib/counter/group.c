#include <sys/ioctl.h>

#include "counter/group-internal.h"

enum {
        ATTEMPTS = 4
};

static bool is_fatal(int code)
{
        return code == -ESRCH || code == -EMFILE || code == -ENFILE || code == -ENOMEM;
}

static struct perf_event_attr counter_attr(const struct group *group, const struct counter *counter)
{
        const struct encoding *encoding = group->members[counter->event].event.encoding;

        if (counter->variant < encoding->n_variants)
                return encoding->variants[counter->variant].attr;
        return (struct perf_event_attr){
                .type = PERF_TYPE_HARDWARE,
                .config = (uint64_t) encoding->absent[counter->variant - encoding->n_variants]
                                  << PERF_PMU_TYPE_SHIFT |
                          PERF_COUNT_HW_CPU_CYCLES,
                .exclude_kernel = 1,
                .exclude_guest = 1,
        };
}

/* A leader starts disabled: the kernel may leave a counter that joins a running group off the PMU until
 * the next context switch. */
static int open_counter(const struct group *group, const struct counter *counter, int leader_fd,
                        struct error *error)
{
        struct perf_event_attr attr = counter_attr(group, counter);

        attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                           (group_reads_batches(group) ? PERF_FORMAT_GROUP : 0);
        attr.disabled = leader_fd < 0;
        /* Arm leaves a disabled leader out when it checks that a group fits, unless it has this flag, and so
         * would take a group that can never run. The flag does nothing to a counter that is enabled. */
        attr.enable_on_exec =
                leader_fd < 0 && (group->spec.enable_on_exec || attr.type != PERF_TYPE_SOFTWARE);
        attr.inherit = group->spec.inherit;
        attr.inherit_thread = group->spec.inherit && group->spec.inherit_thread;
        if (group->spec.user_access)
                page_request_access(&attr);
        return counter_open(group->members[counter->event].event.name, &attr, group->spec.tid, -1, leader_fd,
                            error);
}

static bool belong_together(const struct group *group, const struct counter *a, const struct counter *b)
{
        const struct perf_event_attr a_attr = counter_attr(group, a), b_attr = counter_attr(group, b);
        const struct group_event *a_event = &group->members[a->event].event;
        const struct group_event *b_event = &group->members[b->event].event;

        if (a_attr.pinned || a_attr.exclusive)
                return false;
        if (attr_is_software(&a_attr) || attr_is_software(&b_attr))
                return attr_is_software(&a_attr) && attr_is_software(&b_attr);
        if (a_event->together == 0 || a_event->together != b_event->together ||
            a->variant >= a_event->encoding->n_variants || b->variant >= b_event->encoding->n_variants)
                return false;

        const struct variant *a_variant = &a_event->encoding->variants[a->variant];
        const struct variant *b_variant = &b_event->encoding->variants[b->variant];
        return a_variant->everywhere || b_variant->everywhere ||
               memcmp(&a_variant->cpus, &b_variant->cpus, sizeof(struct cpus)) == 0;
}

/* Joins the newest batch that suits it. If the kernel will not have it there, it leads a new one. */
static int place_counter(struct group *group, struct counter *counter, struct error *error)
{
        for (size_t i = (size_t) (counter - group->counters); i-- > 0;) {
                struct counter *leader = &group->counters[i];
                if (leader->batch_size == 0 || !belong_together(group, leader, counter))
                        continue;
                if (leader->batch_size == BATCH_MAX)
                        break;

                counter->fd = open_counter(group, counter, leader->fd, error);
                if (counter->fd < 0)
                        break;

                struct counter *last = leader;
                while (last->next)
                        last = last->next;
                last->next = counter;
                leader->batch_size++;
                return 0;
        }

        counter->fd = open_counter(group, counter, -1, error);
        counter->batch_size = counter->fd >= 0;
        return MIN(counter->fd, 0);
}

static void close_counters(struct group *group)
{
        for (size_t i = 0; i < group->n_counters; i++) {
                struct counter *counter = &group->counters[i];
                page_unmap(counter->page, 0);
                closep(&counter->fd);
                *counter = (struct counter){ .fd = -1, .event = counter->event, .variant = counter->variant };
        }
}

int member_refuse(struct member *member, const struct error *reason)
{
        if (!member->refusal && !(member->refusal = malloc(sizeof(*reason))))
                return -ENOMEM;
        *member->refusal = *reason;
        return 0;
}

static int open_counters(struct group *group, struct error *error)
{
        size_t next = 0;

        while (next < group->n_counters) {
                struct counter *counter = &group->counters[next++];
                struct member *member = &group->members[counter->event];
                if (member->refusal)
                        continue;

                int r = place_counter(group, counter, error);
                if (r >= 0)
                        continue;
                if (is_fatal(r))
                        return r;
                if (member_refuse(member, error) < 0)
                        return error_memory(error);
                /* Its other variants would hold counters for nothing, and may lead batches. */
                if (counter->variant > 0) {
                        close_counters(group);
                        next = 0;
                }
        }
        return 0;
}

static int enable_counters(struct group *group, struct error *error)
{
        group->mapped = group->spec.user_access;
        for (size_t i = 0; i < group->n_counters; i++) {
                struct counter *counter = &group->counters[i];
                if (counter->fd < 0)
                        continue;

                if (group->mapped && !(counter->page = page_map(counter->fd, 0)))
                        group->mapped = false;
                if (counter->batch_size > 0 && !group->spec.enable_on_exec &&
                    ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
                        return error_system(error, -errno, "cannot enable a counter");
        }
        return 0;
}

static struct group *group_new(const struct group_spec *spec)
{
        _cleanup_(group_freep) struct group *group =
                calloc(1, sizeof(*group) + spec->n_events * sizeof(group->members[0]));
        if (!group)
                return NULL;

        size_t n_counters = 0;
        for (size_t i = 0; i < spec->n_events; i++) {
                const struct encoding *encoding = spec->events[i].encoding;
                group->members[i].event = spec->events[i];
                group->members[i].n_counters = encoding->n_variants + encoding->n_absent;
                n_counters += group->members[i].n_counters;
        }
        group->counters = calloc(n_counters + 1, sizeof(*group->counters));
        if (!group->counters)
                return NULL;

        for (uint32_t i = 0; i < spec->n_events; i++) {
                group->members[i].counters = &group->counters[group->n_counters];
                for (size_t variant = 0; variant < group->members[i].n_counters; variant++)
                        group->counters[group->n_counters++] =
                                (struct counter){ .fd = -1, .event = i, .variant = (uint8_t) variant };
        }
        group->spec = *spec;
        group->spec.events = NULL;
        /* Reopening would lose the children that inherited a counter, or leave its mapping behind. */
        group->may_split = !spec->inherit && !spec->user_access;
        return TAKE_PTR(group);
}

/* Tries a requested group on the calling thread. The kernel accepts one that needs every counter, though
 * it never runs while the NMI watchdog holds one of them. */
static bool runs_together(const struct group *group, uint32_t together)
{
        struct group_event events[BATCH_MAX];
        struct reading readings[BATCH_MAX];
        struct group_spec spec = { .events = events };
        struct error ignored;

        for (size_t i = 0; i < group->spec.n_events && spec.n_events < BATCH_MAX; i++) {
                const struct group_event *event = &group->members[i].event;
                if (event->together == together && !attr_is_software(&event->encoding->variants[0].attr))
                        events[spec.n_events++] = *event;
        }
        if (spec.n_events < 2)
                return true;

        _cleanup_(group_freep) struct group *trial = group_new(&spec);
        if (!trial || open_counters(trial, &ignored) < 0 || enable_counters(trial, &ignored) < 0 ||
            group_read(trial, readings) < 0)
                return false;
        for (size_t i = 0; i < spec.n_events; i++)
                if (!group_refusal(trial, i) && readings[i].running == 0)
                        return false;
        return true;
}

static void split_in_advance(struct group *group)
{
        for (size_t i = 0; i < group->spec.n_events; i++) {
                uint32_t together = group->members[i].event.together;
                size_t first = 0;
                while (group->members[first].event.together != together)
                        first++;
                if (together == 0 || first < i || runs_together(group, together))
                        continue;

                for (size_t j = i; j < group->spec.n_events; j++)
                        if (group->members[j].event.together == together)
                                group->members[j].event.together = 0;
        }
}

/* A child born while a batch was half open inherits half of it, and then the kernel refuses to read it. */
static bool inherited_whole(const struct group *group)
{
        uint64_t values[3 + BATCH_MAX];

        for (size_t i = 0; group->spec.inherit && i < group->n_counters; i++)
                if (group->counters[i].batch_size > 1 &&
                    read(group->counters[i].fd, values, sizeof(values)) < 0 && errno == ECHILD)
                        return false;
        return true;
}

int group_open(const struct group_spec *spec, struct group **ret, struct error *error)
{
        _cleanup_(group_freep) struct group *group = group_new(spec);
        if (!group)
                return error_memory(error);

        if (!group->may_split)
                split_in_advance(group);

        int r = open_counters(group, error);
        for (int attempt = 1; r >= 0 && attempt < ATTEMPTS && !inherited_whole(group); attempt++) {
                close_counters(group);
                r = open_counters(group, error);
        }
        if (r >= 0)
                r = enable_counters(group, error);
        if (r < 0)
                return r == -ENFILE ? -EMFILE : r;

        *ret = TAKE_PTR(group);
        return 0;
}

void group_split(struct group *group, struct counter *leader)
{
        int fds[BATCH_MAX];
        size_t opened = 0;
        struct error ignored;

        group->spec.enable_on_exec = false; /* it has been enabled, so the exec is past */
        for (const struct counter *counter = leader; counter; counter = counter->next) {
                fds[opened] = open_counter(group, counter, -1, &ignored);
                if (fds[opened] < 0) {
                        while (opened > 0)
                                close(fds[--opened]);
                        return;
                }
                opened++;
        }

        struct counter *counter = leader;
        for (size_t i = 0; i < opened; i++, counter = TAKE_PTR(counter->next)) {
                close(counter->fd);
                counter->fd = fds[i];
                counter->batch_size = 1;
                counter->before = counter->now;
                ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
        }
}

void group_forget_pages(struct group *group)
{
        for (size_t i = 0; group && i < group->n_counters; i++) {
                group->counters[i].page = NULL;
                group->mapped = false;
        }
}

void group_free(struct group *group)
{
        if (!group)
                return;
        close_counters(group);
        for (size_t i = 0; i < group->spec.n_events; i++)
                free(group->members[i].refusal);
        free(group->counters);
        free(group);
}

const struct error *group_refusal(const struct group *group, size_t event)
{
        return group->members[event].refusal;
}

size_t group_descriptor_count(const struct group *group)
{
        size_t count = 0;

        for (size_t i = 0; i < group->n_counters; i++)
                count += group->counters[i].fd >= 0;
        return count;
}
