#include "daemon/watch/slots.h"

#include "base/cleanup.h"

_Static_assert((int) SLOTS_MAX <= NO_SLOT, "an index is one byte");

struct shared_slot {
        struct slot slot;
        char *event;
        char *group; /* all the events that it is scheduled with; empty if it stands alone */
        uint32_t references;
        bool open;
};

static void shared_slot_free(struct shared_slot *shared)
{
        if (!shared)
                return;
        free(shared->slot.unavailable);
        free(shared->event);
        free(shared->group);
        free(shared);
}

DEFINE_CLEANUP(struct shared_slot *, shared_slot_free)

static void release(struct slots *slots, uint8_t *index)
{
        if (*index == NO_SLOT)
                return;

        struct shared_slot **shared = &slots->items[TAKE(*index, NO_SLOT)];
        if (--(*shared)->references > 0)
                return;
        if ((*shared)->open && !(*shared)->slot.unavailable)
                slots->engine->ops->close(slots->engine, &(*shared)->slot);
        shared_slot_free(TAKE_PTR(*shared));
}

void slots_release(struct slots *slots, const struct plan *plan, uint8_t *indexes)
{
        for (size_t i = 0; i < plan_source_count(plan); i++)
                release(slots, &indexes[i]);
}

static int find(const struct slots *slots, const char *event, const char *group)
{
        for (int i = 0; i < SLOTS_MAX; i++)
                if (slots->items[i] && streq(slots->items[i]->event, event) &&
                    streq(slots->items[i]->group, group))
                        return i;
        return -ENOENT;
}

/* Returns the index of a slot, which may yet have to be opened. */
static int find_or_add(struct slots *slots, const struct source *source, const char *group,
                       struct error *error)
{
        if (source->builtin != BUILTIN_NONE)
                group = "";
        int index = find(slots, source->event, group);
        if (index >= 0)
                return index;

        _cleanup_(shared_slot_freep) struct shared_slot *shared = calloc(1, sizeof(*shared));
        if (!shared)
                return error_memory(error);
        if (source->builtin == BUILTIN_NONE) {
                int r = encoding_from_name(source->event, &shared->slot.encoding, error);
                if (r < 0)
                        return r;
        }

        for (index = 0; slots->items[index];)
                if (++index == SLOTS_MAX)
                        return error_set(error, -E2BIG,
                                         "the watches count more than the limit of %d distinct events",
                                         SLOTS_MAX);
        shared->event = strdup(source->event);
        shared->group = strdup(group);
        if (!shared->event || !shared->group)
                return error_memory(error);

        shared->slot.index = (uint32_t) index;
        shared->slot.event = shared->event;
        shared->slot.builtin = source->builtin;
        slots->items[index] = TAKE_PTR(shared);
        return index;
}

static bool together(const struct plan *plan, size_t a, size_t b)
{
        return a == b || (plan_source(plan, a)->group > 0 &&
                          plan_source(plan, a)->group == plan_source(plan, b)->group);
}

static int name_group(const struct plan *plan, size_t first, struct buffer *ret)
{
        _cleanup_(strings_done) struct strings events = { 0 };

        for (size_t i = first; i < plan_source_count(plan) && plan_source(plan, first)->group > 0; i++) {
                const char *event = plan_source(plan, i)->event;
                if (!together(plan, first, i) || strings_contain(&events, event))
                        continue;
                if (strings_add(&events, event) < 0)
                        return -ENOMEM;
                buffer_printf(ret, "%s ", event);
        }
        return ret->failed ? -ENOMEM : 0;
}

static int acquire_group(struct slots *slots, struct plan *plan, size_t first, uint8_t *indexes,
                         struct error *error)
{
        _cleanup_(buffer_done) struct buffer group = { 0 };
        struct slot *unopened[SLOTS_MAX];
        size_t n_unopened = 0;

        if (name_group(plan, first, &group) < 0)
                return error_memory(error);
        for (size_t i = first; i < plan_source_count(plan); i++) {
                if (!together(plan, first, i) || plan_source(plan, i)->unavailable)
                        continue;

                int r = find_or_add(slots, plan_source(plan, i), buffer_text(&group), error);
                if (r == -ENODATA && plan_mark_unavailable(plan, i, error) < 0)
                        return error_memory(error);
                if (r == -ENODATA)
                        continue;
                if (r < 0)
                        return r;
                indexes[i] = (uint8_t) r;
                if (slots->items[r]->references++ == 0)
                        unopened[n_unopened++] = &slots->items[r]->slot;
        }

        for (size_t i = 0; i < n_unopened; i++)
                slots->items[unopened[i]->index]->open = true;
        return n_unopened > 0 ? slots->engine->ops->open(slots->engine, unopened, n_unopened, error) : 0;
}

static bool starts_group(const struct plan *plan, size_t index)
{
        for (size_t i = 0; i < index && plan_source(plan, index)->group > 0; i++)
                if (together(plan, i, index))
                        return false;
        return true;
}

int slots_acquire(struct slots *slots, struct plan *plan, uint8_t *indexes, struct error *error)
{
        size_t count = plan_source_count(plan);
        int r = 0;

        memset(indexes, NO_SLOT, count);
        for (size_t i = 0; i < count && r >= 0; i++)
                if (starts_group(plan, i))
                        r = acquire_group(slots, plan, i, indexes, error);

        for (size_t i = 0; i < count && r >= 0; i++) {
                const struct error *reason =
                        indexes[i] == NO_SLOT ? NULL : slots->items[indexes[i]]->slot.unavailable;
                if (!reason)
                        continue;
                if (plan_mark_unavailable(plan, i, reason) < 0)
                        r = error_memory(error);
                release(slots, &indexes[i]);
        }
        if (r < 0)
                slots_release(slots, plan, indexes);
        return MIN(r, 0);
}
