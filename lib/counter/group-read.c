#include <sched.h>

#include "base/clock.h"
#include "counter/group-internal.h"
#include "counter/variants.h"

/* Time on a CPU, many turns of multiplexing long, after which a batch that has not run is split. */
#define STARVED (100 * NSEC_PER_MSEC)

enum {
        READ_ATTEMPTS = 1000
};

struct batch_values {
        uint64_t count;
        uint64_t enabled;
        uint64_t running;
        uint64_t values[BATCH_MAX];
};

static uint64_t missed(const struct reading *reading)
{
        return reading->enabled - reading->running;
}

/* The kernel gives end of file for a pinned batch that it could not keep on the PMU. */
static int refuse_evicted(struct group *group, const struct counter *leader)
{
        for (const struct counter *counter = leader; counter; counter = counter->next) {
                struct member *member = &group->members[counter->event];
                struct error reason;

                error_set(&reason, 0, "cannot count %s: it is pinned, and no counter was free for it",
                          member->event.name);
                error_remedy(&reason, 0, "pin fewer events with :D");
                if (member_refuse(member, &reason) < 0)
                        return -ENOMEM;
        }
        return 0;
}

static int read_batch(struct group *group, struct counter *leader)
{
        struct batch_values batch;
        ssize_t size;

        /* ECHILD passes: a child is halfway through inheriting the batch, or giving it back. */
        for (int attempt = 1; (size = read(leader->fd, &batch, sizeof(batch))) < 0; attempt++) {
                if (errno != ECHILD || attempt == READ_ATTEMPTS)
                        return -errno;
                sched_yield();
        }
        if (size == 0)
                return refuse_evicted(group, leader);

        if (!group_reads_batches(group))
                batch.values[0] = TAKE(batch.count, 1);

        if (leader->before.running + batch.running > leader->now.running)
                leader->missed_when_run = UINT64_MAX;

        /* When its thread exits, some kernels dissolve a group: each counter then reads alone. */
        size_t at = 0;
        for (struct counter *counter = leader; counter; counter = counter->next, at++) {
                if (at == batch.count) {
                        if (read(counter->fd, &batch, sizeof(batch)) <= 0)
                                return -EIO;
                        at = 0;
                }
                counter->now = (struct reading){ counter->before.value + batch.values[at],
                                                 counter->before.enabled + batch.enabled,
                                                 counter->before.running + batch.running };
        }
        return 0;
}

/* While one of an event's counters is on the PMU, its others are not, so their pages are current too. */
static bool read_pages(struct group *group)
{
        for (size_t i = 0; i < group->spec.n_events; i++) {
                struct member *member = &group->members[i];
                size_t live = 0;
                if (member->refusal)
                        continue;

                uint32_t sequence = *(const volatile uint32_t *) &member->counters[0].page->lock;
                for (size_t j = 0; j < member->n_counters; j++) {
                        enum page_state state = page_read(member->counters[j].page, &member->counters[j].now);
                        if (state == PAGE_UNUSABLE)
                                return false;
                        live += state == PAGE_LIVE;
                }
                if (live != 1 || (member->n_counters > 1 &&
                                  sequence != *(const volatile uint32_t *) &member->counters[0].page->lock))
                        return false;
        }
        return true;
}

static void sum_member(struct member *member)
{
        if (member->n_counters == 1) {
                /* A page's clock and the kernel's differ by a little. */
                const struct reading *now = &member->counters[0].now;
                uint64_t running = MAX(now->running, member->sum.running);
                uint64_t enabled = running + MAX(missed(now), missed(&member->sum));
                member->sum = (struct reading){ MAX(now->value, member->sum.value), enabled, running };
                return;
        }

        struct reading variants[EVENT_COUNTERS_MAX];
        for (size_t i = 0; i < member->n_counters; i++) {
                variants[i] = member->counters[i].now;
                if (i >= member->event.encoding->n_variants)
                        variants[i].value = 0;
        }
        variants_sum(variants, member->n_counters, &member->sum);
}

static void split_starved(struct group *group)
{
        for (size_t i = 0; i < group->n_counters; i++) {
                struct counter *leader = &group->counters[i];
                if (leader->batch_size < 2)
                        continue;

                uint64_t missed_now = missed(&group->members[leader->event].sum);
                if (leader->missed_when_run == UINT64_MAX)
                        leader->missed_when_run = missed_now;
                else if (missed_now - leader->missed_when_run >= STARVED) {
                        leader->missed_when_run = missed_now;
                        group_split(group, leader);
                }
        }
}

int group_read(struct group *group, struct reading *readings)
{
        if (!group->mapped || !read_pages(group))
                for (size_t i = 0; i < group->n_counters; i++) {
                        int r = group->counters[i].batch_size > 0 ? read_batch(group, &group->counters[i])
                                                                  : 0;
                        if (r < 0)
                                return r;
                }

        for (size_t i = 0; i < group->spec.n_events; i++) {
                sum_member(&group->members[i]);
                readings[i] = group->members[i].sum;
        }
        if (group->may_split)
                split_starved(group);
        return 0;
}
