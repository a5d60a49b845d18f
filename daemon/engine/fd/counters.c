#include "daemon/engine/fd/counters.h"

#include "base/clock.h"
#include "counter/group.h"

/* A run on the PMU that is shorter than this, and than that part of its step. */
#define SLIVER NSEC_PER_MSEC
#define SLIVER_PART 8

/* One group of a list. The first holds software events, which are never multiplexed, so the time that
 * they were enabled is the thread's task-clock, at no cost in descriptors. */
struct counters {
        struct counters *next;
        struct group *group;
        struct budget *budget;
        size_t n_descriptors;
        size_t n_counts;
        struct count {
                struct fd_event *event; /* NULL for a counter that is only the clock */
                bool refused;
                struct reading now, taken;
        } counts[];
};

const struct encoding clock_encoding = {
        .n_variants = 1,
        .variants = { {
                .attr = { .size = sizeof(struct perf_event_attr),
                          .type = PERF_TYPE_SOFTWARE,
                          .config = PERF_COUNT_SW_DUMMY,
                          .exclude_kernel = true,
                          .exclude_hv = true },
                .everywhere = true,
        } },
};

struct fd_event *fd_event_new(const char *name, const struct encoding *encoding)
{
        size_t size = strlen(name) + 1;
        struct fd_event *event = calloc(1, sizeof(*event) + size);
        if (!event)
                return NULL;

        event->references = 1;
        if (encoding)
                event->encoding = *encoding;
        memcpy(event->name, name, size);
        return event;
}

void fd_event_unref(struct fd_event *event)
{
        if (event && --event->references == 0)
                free(event);
}

static bool is_software(const struct fd_event *event)
{
        return attr_is_software(&event->encoding.variants[0].attr);
}

/* Inherited counters stand alone: a child born while a group is being opened gets only part of it, and
 * the kernel then refuses to read the group. */
static bool share_group(const struct counters_spec *spec, const struct fd_event *a, const struct fd_event *b)
{
        if (spec->reach != REACH_ITSELF || is_software(a) != is_software(b))
                return false;
        return is_software(a) || (a->together > 0 && a->together == b->together);
}

static void free_group(struct counters *counters)
{
        counters->budget->used -= counters->n_descriptors;
        group_free(counters->group);
        for (size_t i = 0; i < counters->n_counts; i++)
                fd_event_unref(counters->counts[i].event);
        free(counters);
}

/* With no events, opens a clock. */
static int open_group(const struct counters_spec *spec, struct fd_event *const *events, size_t n_events,
                      struct counters **ret)
{
        struct group_event items[SLOTS_MAX] = { { .name = "task-clock", .encoding = &clock_encoding } };
        size_t n_counts = MAX(n_events, 1), n_descriptors = n_events == 0;

        for (size_t i = 0; i < n_events; i++) {
                items[i] = (struct group_event){ events[i]->name, &events[i]->encoding, events[i]->together };
                n_descriptors += events[i]->encoding.n_variants;
        }
        if (spec->budget->used + n_descriptors > spec->budget->limit)
                return -EMFILE;

        _cleanup_free_ struct counters *counters =
                calloc(1, sizeof(*counters) + n_counts * sizeof(struct count));
        if (!counters)
                return -ENOMEM;

        struct group_spec group_spec = {
                .events = items,
                .n_events = n_counts,
                .tid = spec->tid,
                .inherit = spec->reach != REACH_ITSELF,
                .inherit_thread = spec->reach == REACH_THREADS,
                .enable_on_exec = spec->from_exec,
        };
        struct error error;
        int r = group_open(&group_spec, &counters->group, &error);
        if (r < 0)
                return r;

        counters->budget = spec->budget;
        counters->n_descriptors = group_descriptor_count(counters->group);
        counters->budget->used += counters->n_descriptors;
        counters->n_counts = n_counts;
        for (size_t i = 0; i < n_counts; i++)
                counters->counts[i].refused = group_refusal(counters->group, i);
        for (size_t i = 0; i < n_events; i++) {
                counters->counts[i].event = events[i];
                events[i]->references++;
        }
        *ret = TAKE_PTR(counters);
        return 0;
}

/* Moves `first`, and the events that share its group, out of `rest`. Returns how many. */
static size_t gather(const struct counters_spec *spec, struct fd_event **rest, size_t first,
                     struct fd_event **ret)
{
        size_t count = 0;

        ret[count++] = TAKE_PTR(rest[first]);
        for (size_t i = first + 1; i < spec->n_events; i++)
                if (rest[i] && share_group(spec, ret[0], rest[i]))
                        ret[count++] = TAKE_PTR(rest[i]);
        return count;
}

static int open_clock(const struct counters_spec *spec, struct fd_event **rest, struct counters **ret)
{
        struct fd_event *events[SLOTS_MAX];
        size_t first = 0;

        while (first < spec->n_events && !is_software(rest[first]))
                first++;
        int r = open_group(spec, events, first < spec->n_events ? gather(spec, rest, first, events) : 0, ret);
        if (r < 0 || !(*ret)->counts[0].refused)
                return r;

        free_group(TAKE_PTR(*ret));
        return -EACCES;
}

int counters_add(struct counters **counters, const struct counters_spec *spec)
{
        struct fd_event *rest[SLOTS_MAX], *events[SLOTS_MAX];

        for (size_t i = 0; i < spec->n_events; i++)
                rest[i] = spec->events[i];
        int r = *counters ? 0 : open_clock(spec, rest, counters);

        for (size_t i = 0; r >= 0 && i < spec->n_events; i++) {
                if (!rest[i])
                        continue;

                struct counters *added;
                r = open_group(spec, events, gather(spec, rest, i, events), &added);
                if (r >= 0)
                        added->next = TAKE((*counters)->next, added);
        }
        return r;
}

static bool is_live(const struct count *count)
{
        return count->event && !count->event->closed;
}

void counters_prune(struct counters *counters, const bool wanted[SLOTS_MAX])
{
        for (struct counters **link = &counters->next; *link;) {
                bool needed = false;
                for (size_t i = 0; i < (*link)->n_counts; i++)
                        needed |= is_live(&(*link)->counts[i]) && wanted[(*link)->counts[i].event->slot];

                if (needed)
                        link = &(*link)->next;
                else
                        free_group(TAKE(*link, (*link)->next));
        }
}

void counters_free(struct counters *counters)
{
        while (counters)
                free_group(TAKE(counters, counters->next));
}

bool counters_have(const struct counters *counters, uint32_t slot)
{
        for (; counters; counters = counters->next)
                for (size_t i = 0; i < counters->n_counts; i++)
                        if (is_live(&counters->counts[i]) && counters->counts[i].event->slot == slot)
                                return true;
        return false;
}

uint64_t counters_untaken_time(const struct counters *counters)
{
        return counters->counts[0].now.enabled - counters->counts[0].taken.enabled;
}

static void read_group(struct counters *counters)
{
        struct reading readings[SLOTS_MAX];

        /* Counts are cumulative, so a read that fails is made up for by the next. */
        if (group_read(counters->group, readings) >= 0)
                for (size_t i = 0; i < counters->n_counts; i++)
                        counters->counts[i].now = readings[i];
}

uint64_t counters_refresh(struct counters *counters)
{
        read_group(counters);

        uint64_t time = counters_untaken_time(counters);
        for (struct counters *other = counters->next; time > 0 && other; other = other->next)
                read_group(other);
        return time;
}

void counters_peek(const struct counters *counters, struct work *work)
{
        uint64_t time = counters_untaken_time(counters);

        work->time += time;
        for (; counters; counters = counters->next)
                for (size_t i = 0; i < counters->n_counts; i++) {
                        const struct count *count = &counters->counts[i];
                        if (!is_live(count))
                                continue;

                        struct reading *sum = &work->readings[count->event->slot];
                        sum->value += count->now.value - count->taken.value;
                        sum->enabled += count->refused ? time : count->now.enabled - count->taken.enabled;
                        sum->running += count->now.running - count->taken.running;
                }
}

void counters_take(struct counters *counters, struct work *work)
{
        counters_peek(counters, work);
        for (; counters; counters = counters->next)
                for (size_t i = 0; i < counters->n_counts; i++)
                        counters->counts[i].taken = counters->counts[i].now;
}

void counters_withhold_slivers(struct counters *counters, bool last, struct work *work)
{
        for (; counters; counters = counters->next)
                for (struct count *count = counters->counts; count < counters->counts + counters->n_counts;
                     count++) {
                        uint64_t enabled = count->now.enabled - count->taken.enabled;
                        uint64_t running = count->now.running - count->taken.running;
                        bool all_there_is = last && count->taken.running == 0;
                        if (!is_live(count) || running >= MIN(SLIVER, enabled / SLIVER_PART) || all_there_is)
                                continue;

                        work->readings[count->event->slot].enabled += last ? enabled : enabled - running;
                        if (last) {
                                count->taken = count->now;
                        } else {
                                count->taken.enabled += enabled - running;
                                count->now = count->taken; /* until the next refresh */
                        }
                }
}
