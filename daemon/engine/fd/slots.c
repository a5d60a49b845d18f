#include "daemon/engine/fd/slots.h"

#include "counter/group.h"

static bool is_time(enum builtin builtin)
{
        return builtin == BUILTIN_TASK_CLOCK || builtin == BUILTIN_OFF_CPU;
}

/* The KNOWN_ bit that the event is made from, or 0. */
static uint32_t source_of(enum builtin builtin)
{
        switch (builtin) {
        case BUILTIN_CONTEXT_SWITCHES:
                return KNOWN_SWITCHES;
        case BUILTIN_VOLUNTARY_SWITCHES:
        case BUILTIN_INVOLUNTARY_SWITCHES:
                return KNOWN_SWITCH_KINDS;
        case BUILTIN_CPU_MIGRATIONS:
                return KNOWN_MIGRATIONS;
        case BUILTIN_RUNQUEUE_WAIT:
                return KNOWN_WAIT;
        default:
                return 0;
        }
}

uint32_t known_from_files(uint32_t files)
{
        return (files & SCHED_FILE_SCHED ? KNOWN_FROM_JOURNAL : 0U) |
               (files & SCHED_FILE_STATUS ? KNOWN_SWITCHES | KNOWN_SWITCH_KINDS : 0U) |
               (files & SCHED_FILE_SCHEDSTAT ? KNOWN_WAIT : 0U);
}

/* The file of this kernel that has the event, or 0. */
static uint32_t file_of(const struct fd_slots *slots, enum builtin builtin)
{
        for (uint32_t file = SCHED_FILE_SCHED; file <= SCHED_FILE_SCHEDSTAT; file *= 2)
                if (known_from_files(slots->sched_files & file) & source_of(builtin))
                        return file;
        return 0;
}

void fd_slots_init(struct fd_slots *slots, int proc)
{
        int32_t self = getpid();
        struct sched_stat sched;
        char text[128];

        if (procfs_sched(proc, self, self, SCHED_FILE_SCHED, &sched) >= 0)
                slots->sched_files = SCHED_FILE_SCHED;
        else if (procfs_sched(proc, self, self, SCHED_FILE_STATUS, &sched) >= 0)
                slots->sched_files = SCHED_FILE_STATUS;
        if (procfs_read(proc, self, self, "schedstat", text, sizeof(text)) > 0 && !sched_file_is_off(text))
                slots->sched_files |= SCHED_FILE_SCHEDSTAT;
}

static struct fd_event *event_of_slot(const struct slot *slot)
{
        struct fd_event *event =
                fd_event_new(slot->event, slot->builtin == BUILTIN_NONE ? &slot->encoding : NULL);
        if (!event)
                return NULL;

        event->slot = slot->index;
        event->builtin = slot->builtin;
        if (slot->builtin == BUILTIN_CONTEXT_SWITCHES || slot->builtin == BUILTIN_CPU_MIGRATIONS) {
                struct perf_event_attr *attr = &event->encoding.variants[0].attr;

                /* These happen in the kernel: with exclude_kernel they would read 0. */
                event->encoding = clock_encoding;
                attr->exclude_kernel = attr->exclude_hv = false;
                attr->config = slot->builtin == BUILTIN_CONTEXT_SWITCHES ? PERF_COUNT_SW_CONTEXT_SWITCHES
                                                                         : PERF_COUNT_SW_CPU_MIGRATIONS;
        }
        return event;
}

/* -ENODATA, with the reason, if perf will not count the event. */
static int try_event(const struct fd_event *event, struct error *error)
{
        struct group_event item = { .name = event->name, .encoding = &event->encoding };
        _cleanup_(group_freep) struct group *group = NULL;

        int r = group_open(&(struct group_spec){ .events = &item, .n_events = 1 }, &group, error);
        if (r < 0 || !group_refusal(group, 0))
                return r;
        *error = *group_refusal(group, 0);
        return -ENODATA;
}

static int find_source(const struct fd_slots *slots, struct fd_event *event, struct error *error)
{
        if (event->encoding.n_variants > 0) {
                int r = try_event(event, error);
                if (r != -ENODATA || !file_of(slots, event->builtin))
                        return r;
                event->encoding.n_variants = 0;
        }
        if (is_time(event->builtin) || file_of(slots, event->builtin))
                return 0;

        error_set(error, -ENODATA, "cannot count %s: this kernel does not show it in /proc", event->name);
        return error_remedy(error, -ENODATA, "use the BPF engine, or a kernel with CONFIG_SCHED_INFO");
}

static int open_slot(struct fd_slots *slots, struct slot *slot, uint32_t together, struct error *error)
{
        struct fd_event *event = event_of_slot(slot);
        if (!event)
                return error_memory(error);

        struct error reason = { 0 };
        int r = find_source(slots, event, &reason);
        if (r >= 0) {
                event->together = together;
                slots->events[slot->index] = event;
                return 0;
        }

        fd_event_unref(event);
        if (r == -ENODATA)
                return slot_refuse(slot, &reason) < 0 ? error_memory(error) : 0;
        *error = reason;
        return r;
}

int fd_slots_open(struct fd_slots *slots, struct slot *const *opened, size_t count, struct error *error)
{
        uint32_t together = count > 1 ? ++slots->last_together : 0;

        for (size_t i = 0; i < count; i++) {
                int r = opened[i]->unavailable ? 0 : open_slot(slots, opened[i], together, error);
                if (r < 0) {
                        while (i-- > 0)
                                fd_slots_close(slots, opened[i]->index);
                        return r;
                }
        }
        return 0;
}

void fd_slots_close(struct fd_slots *slots, uint32_t index)
{
        if (slots->events[index])
                slots->events[index]->closed = true;
        fd_event_unref(TAKE_PTR(slots->events[index]));
}

size_t fd_slots_for_perf(const struct fd_slots *slots, const bool wanted[SLOTS_MAX],
                         const struct counters *open, bool frugal, struct fd_event *ret[SLOTS_MAX])
{
        size_t count = 0;

        for (uint32_t slot = 0; slot < SLOTS_MAX; slot++) {
                struct fd_event *event = wanted[slot] ? slots->events[slot] : NULL;
                if (event && event->encoding.n_variants > 0 && !counters_have(open, slot) &&
                    !(frugal && file_of(slots, event->builtin)))
                        ret[count++] = event;
        }
        return count;
}

uint32_t fd_slots_sched_files(const struct fd_slots *slots, const bool wanted[SLOTS_MAX],
                              const struct counters *open)
{
        uint32_t files = 0;

        for (uint32_t slot = 0; slot < SLOTS_MAX; slot++)
                if (wanted[slot] && slots->events[slot] && !counters_have(open, slot))
                        files |= file_of(slots, slots->events[slot]->builtin);
        return files;
}

bool fd_slots_need_switches(const struct fd_slots *slots, const bool wanted[SLOTS_MAX],
                            const struct counters *open)
{
        return fd_slots_sched_files(slots, wanted, open) & (SCHED_FILE_SCHED | SCHED_FILE_STATUS);
}

void fd_slots_complete(const struct fd_slots *slots, const struct counters *open,
                       const struct sched_stat *sched, uint32_t known, struct work *work)
{
        /* A reading needs some time, or it would not count as one. */
        uint64_t time = MAX(work->time, TIME_UNSEEN);

        for (uint32_t slot = 0; slot < SLOTS_MAX; slot++) {
                const struct fd_event *event = slots->events[slot];
                if (!event || counters_have(open, slot))
                        continue;

                if (is_time(event->builtin) && open)
                        work->readings[slot] = (struct reading){ work->time, work->time, work->time };
                else if (known & source_of(event->builtin))
                        work->readings[slot] =
                                (struct reading){ sched_stat_value(sched, event->builtin), time, time };
                else
                        work->readings[slot] = (struct reading){ .enabled = time };
        }
}

void fd_slots_open_accounts(const struct fd_slots *slots, const struct counters *inherited, bool journal,
                            struct ledger *ledger)
{
        for (uint32_t slot = 0; slot < SLOTS_MAX; slot++) {
                const struct fd_event *event = slots->events[slot];
                if (!event)
                        continue;

                if (is_time(event->builtin))
                        ledger->accounts[slot].kind = ACCOUNT_TIME;
                else if (counters_have(inherited, slot))
                        ledger->accounts[slot].kind = ACCOUNT_INHERITED;
                else if (journal && (source_of(event->builtin) & KNOWN_FROM_JOURNAL))
                        ledger->accounts[slot].kind = ACCOUNT_DIRECT;
        }
}
