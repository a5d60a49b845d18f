#include "api/sampler.h"

#include "api/bell.h"
#include "api/scheduler.h"
#include "base/clock.h"

/* Like perf's own clock, this one is never slewed. */
#define SAMPLE_CLOCK CLOCK_MONOTONIC_RAW
/* The two still drift apart a little, so no measurement begins from an older anchor. */
#define ANCHOR_AGE_MAX (10 * NSEC_PER_MSEC)
/* A slower read was interrupted, and does not tell when its values held. */
#define ANCHOR_READ_MAX (20 * NSEC_PER_USEC)

enum {
        ANCHOR_ATTEMPTS = 3,
        /* Arming and ringing the fault bell cost some tens of reads in a virtual machine. */
        QUIET_READS_TO_ARM = 2048,
};

struct sampler {
        const struct layout *layout;
        struct group *groups[LANES];
        struct scheduler *scheduler;
        struct error **refusals; /* of LANE_PROC, by route */
        size_t n_refusals;
        bool pinned;

        /* `latest` holds LANE_SCHEDULE and LANE_PROC as they were at this time and count of switches. */
        struct bell switch_bell;
        bool anchored;
        uint32_t anchor_switches;
        uint64_t anchor_time;

        /* And LANE_FAULTS as it was when these were the bells' values. */
        struct bell fault_bell;
        bool armed;
        uint32_t armed_switches;
        uint64_t armed_faults;
        uint32_t quiet_reads;

        struct reading latest[];
};

struct sample *sample_new(const struct layout *layout)
{
        struct sample *sample = malloc(sample_size(layout));
        if (sample)
                explicit_bzero(sample, sample_size(layout));
        return sample;
}

static int read_lane(struct sampler *sampler, enum lane lane, struct reading *readings, struct error *error)
{
        if (!sampler->groups[lane])
                return 0;

        int r = group_read(sampler->groups[lane], readings + sampler->layout->first[lane]);
        return r < 0 ? error_system(error, r, "cannot read the counters") : 0;
}

static int read_proc(struct sampler *sampler, struct error *error)
{
        const struct layout *layout = sampler->layout;

        for (size_t i = layout->first[LANE_PROC]; i < layout->first[LANE_PROC + 1]; i++) {
                if (sampler->refusals[i])
                        continue;
                int r = scheduler_read(sampler->scheduler, layout->routes[i].builtin,
                                       &sampler->latest[i].value, error);
                if (r >= 0)
                        continue;

                error_prefix(error, r, "cannot count %s", layout->events[i].name);
                if (r != -ENODATA)
                        return r;
                if (!(sampler->refusals[i] = malloc(sizeof(*error))))
                        return error_memory(error);
                *sampler->refusals[i] = *error;
                sampler->n_refusals++;
        }
        return 0;
}

static uint32_t switches(const struct sampler *sampler)
{
        return sampler->switch_bell.page ? bell_switches(&sampler->switch_bell) : 0;
}

static int anchor(struct sampler *sampler, struct error *error)
{
        sampler->anchored = false;
        for (int attempt = 0; attempt < ANCHOR_ATTEMPTS; attempt++) {
                sampler->anchor_switches = switches(sampler);
                int r = read_proc(sampler, error);
                if (r < 0)
                        return r;

                uint64_t before = clock_ns(SAMPLE_CLOCK);
                r = read_lane(sampler, LANE_SCHEDULE, sampler->latest, error);
                if (r < 0)
                        return r;
                sampler->anchor_time = clock_ns(SAMPLE_CLOCK);

                if (!sampler->switch_bell.page)
                        break;
                sampler->anchored = switches(sampler) == sampler->anchor_switches &&
                                    sampler->anchor_time - before <= ANCHOR_READ_MAX;
                if (sampler->anchored)
                        break;
        }
        return 0;
}

/* For as long as the thread keeps its CPU, task-clock keeps step with the clock and the rest stand still. */
static inline int sample_schedule(struct sampler *sampler, bool begin, struct sample *sample,
                                  struct error *error)
{
        const struct layout *layout = sampler->layout;
        uint32_t switches_before = switches(sampler);

        sample->time = clock_ns(SAMPLE_CLOCK);
        if (layout->first[LANE_FAULTS] == 0)
                return 0;

        if (!sampler->anchored || switches(sampler) != sampler->anchor_switches ||
            (begin && sample->time - sampler->anchor_time > ANCHOR_AGE_MAX)) {
                int r = anchor(sampler, error);
                if (r < 0)
                        return r;
                /* An end keeps its time, and so leaves this read out, unless a switch came between. */
                if (begin || !sampler->anchored || sampler->anchor_switches != switches_before)
                        sample->time = sampler->anchor_time;
        }

        uint64_t clock = growth(sampler->anchor_time, sampler->latest[layout->clock].value + sample->time);
        for (size_t i = 0; i < layout->first[LANE_FAULTS]; i++)
                sample->readings[i].value = layout->routes[i].clock ? clock : sampler->latest[i].value;
        return 0;
}

static uint64_t sum_faults(const struct sampler *sampler)
{
        uint64_t sum = 0;

        for (size_t i = sampler->layout->first[LANE_FAULTS]; i < sampler->layout->first[LANE_OTHER]; i++)
                sum += sampler->latest[i].value;
        return sum;
}

static bool fault_bell_silent(const struct sampler *sampler)
{
        return sampler->armed && bell_faults(&sampler->fault_bell) == sampler->armed_faults;
}

/* Each bell is noted before the step that relies on it, so that nothing in between is overlooked. */
static int read_faults(struct sampler *sampler, struct error *error)
{
        uint64_t before = sum_faults(sampler);
        bool armed = false;

        sampler->armed_switches = switches(sampler);
        if (fault_bell_silent(sampler)) {
                armed = bell_keep_armed(&sampler->fault_bell);
        } else if (sampler->quiet_reads >= QUIET_READS_TO_ARM && sampler->fault_bell.page) {
                sampler->armed_faults = bell_faults(&sampler->fault_bell);
                sampler->quiet_reads = 0;
                armed = bell_arm(&sampler->fault_bell);
        }

        int r = read_lane(sampler, LANE_FAULTS, sampler->latest, error);
        sampler->armed = armed && r >= 0;
        sampler->quiet_reads = sum_faults(sampler) == before ? sampler->quiet_reads + 1 : 0;
        return r;
}

static inline int sample_faults(struct sampler *sampler, struct sample *sample, struct error *error)
{
        const struct layout *layout = sampler->layout;

        if (!sampler->groups[LANE_FAULTS])
                return 0;
        if (!fault_bell_silent(sampler) || switches(sampler) != sampler->armed_switches) {
                int r = read_faults(sampler, error);
                if (r < 0)
                        return r;
        }
        for (size_t i = layout->first[LANE_FAULTS]; i < layout->first[LANE_OTHER]; i++)
                sample->readings[i].value = sampler->latest[i].value;
        return 0;
}

static const struct error *refusal(const struct sampler *sampler, size_t route)
{
        enum lane lane = 0;

        while (route >= sampler->layout->first[lane + 1])
                lane++;
        if (lane == LANE_PROC)
                return sampler->refusals[route];
        return group_refusal(sampler->groups[lane], route - sampler->layout->first[lane]);
}

static void count_refusals(struct sampler *sampler)
{
        sampler->n_refusals = 0;
        for (size_t i = 0; i < sampler->layout->n_routes; i++)
                sampler->n_refusals += refusal(sampler, i) != NULL;
}

int sampler_begin(struct sampler *sampler, struct sample *ret, struct error *error)
{
        int r = sample_faults(sampler, ret, error);
        if (r >= 0)
                r = sample_schedule(sampler, true, ret, error);
        return r < 0 ? r : read_lane(sampler, LANE_OTHER, ret->readings, error);
}

int sampler_end(struct sampler *sampler, struct sample *ret, struct error *error)
{
        int r = read_lane(sampler, LANE_OTHER, ret->readings, error);
        if (r >= 0)
                r = sample_schedule(sampler, false, ret, error);
        if (sampler->pinned)
                count_refusals(sampler);
        return r < 0 ? r : sample_faults(sampler, ret, error);
}

size_t sampler_refusal_count(const struct sampler *sampler)
{
        return sampler->n_refusals;
}

int sampler_mark_refusals(const struct sampler *sampler, struct plan *plan, struct error *error)
{
        for (size_t i = 0; i < sampler->layout->n_routes; i++) {
                const struct error *reason = refusal(sampler, i);
                if (reason && plan_mark_unavailable(plan, sampler->layout->routes[i].source, reason) < 0)
                        return error_memory(error);
        }
        return 0;
}

static int open_lanes(struct sampler *sampler, int32_t tid, struct error *error)
{
        const struct layout *layout = sampler->layout;

        for (enum lane lane = 0; lane < LANES; lane++) {
                const struct group_spec spec = { .events = layout->events + layout->first[lane],
                                                 .n_events = layout_count(layout, lane),
                                                 .tid = tid,
                                                 .user_access = tid == 0 && lane == LANE_OTHER };
                int r = 0;
                if (spec.n_events > 0 && lane != LANE_PROC)
                        r = group_open(&spec, &sampler->groups[lane], error);
                else if (spec.n_events > 0 && !(sampler->scheduler = scheduler_new(tid)))
                        r = error_memory(error);
                if (r < 0)
                        return r;
        }
        for (size_t i = layout->first[LANE_OTHER]; i < layout->n_routes; i++)
                sampler->pinned |= layout->events[i].encoding->variants[0].attr.pinned;
        return 0;
}

static void open_bells(struct sampler *sampler)
{
        const struct layout *layout = sampler->layout;
        bool user_only = true;

        if (layout->first[LANE_OTHER] > 0)
                sampler->switch_bell = bell_open_switches();

        for (size_t i = layout->first[LANE_FAULTS]; i < layout->first[LANE_OTHER]; i++)
                user_only &=
                        refusal(sampler, i) || layout->events[i].encoding->variants[0].attr.exclude_kernel;
        if (sampler->switch_bell.page && sampler->groups[LANE_FAULTS])
                sampler->fault_bell = bell_open_faults(user_only);
}

int sampler_new(const struct layout *layout, int32_t tid, struct sampler **ret, struct error *error)
{
        _cleanup_(sampler_freep) struct sampler *sampler =
                calloc(1, sizeof(*sampler) + layout->n_routes * sizeof(sampler->latest[0]));
        if (!sampler)
                return error_memory(error);
        sampler->layout = layout;
        sampler->switch_bell = sampler->fault_bell = BELL_NONE;

        _cleanup_free_ struct sample *trial = sample_new(layout);
        sampler->refusals = calloc(layout->n_routes + 1, sizeof(*sampler->refusals));
        if (!trial || !sampler->refusals)
                return error_memory(error);

        int r = open_lanes(sampler, tid, error);
        if (r < 0)
                return r;
        if (tid == 0)
                open_bells(sampler);

        /* Finds what /proc lacks, and pages in our own code before it can count. */
        r = sampler_begin(sampler, trial, error);
        if (r >= 0)
                r = sampler_end(sampler, trial, error);
        if (r < 0)
                return r;

        count_refusals(sampler);
        *ret = TAKE_PTR(sampler);
        return 0;
}

void sampler_forget_pages(struct sampler *sampler)
{
        sampler->switch_bell.page = sampler->fault_bell.page = NULL;
        group_forget_pages(sampler->groups[LANE_OTHER]);
}

void sampler_free(struct sampler *sampler)
{
        if (!sampler)
                return;
        bell_close(&sampler->switch_bell);
        bell_close(&sampler->fault_bell);
        for (enum lane lane = 0; lane < LANES; lane++)
                group_free(sampler->groups[lane]);
        scheduler_free(sampler->scheduler);
        for (size_t i = 0; sampler->refusals && i < sampler->layout->n_routes; i++)
                free(sampler->refusals[i]);
        free(sampler->refusals);
        free(sampler);
}
