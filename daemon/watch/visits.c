#include "daemon/watch/visits.h"

#include "base/array.h"
#include "daemon/watch/rows.h"

/* A thread that takes ever new names must not grow without end. The rows that it then forgets have
 * mostly been folded, and would be new ones if it came back. */
enum {
        VISITS_MAX = 4 * DEAD_ROWS_KEPT
};

struct visitor {
        const struct watch *watch;
        uint64_t *visits; /* ascending, so the oldest rows come first */
        size_t count, capacity;
        struct visitor *next;
};

static uint64_t visit_to(enum view view, uint64_t row_serial)
{
        return row_serial * VIEW_COUNT + view;
}

static struct visitor *visitor_in(const struct thread *thread, const struct watch *watch)
{
        struct visitor *visitor = thread->visitors;
        while (visitor && visitor->watch != watch)
                visitor = visitor->next;
        return visitor;
}

/* Where the visit is, or belongs. */
static size_t position_of(const struct visitor *visitor, uint64_t visit)
{
        size_t low = 0, high = visitor->count;

        while (low < high) {
                size_t middle = (low + high) / 2;
                if (visitor->visits[middle] < visit)
                        low = middle + 1;
                else
                        high = middle;
        }
        return low;
}

bool visits_include(const struct thread *thread, const struct watch *watch, enum view view,
                    uint64_t row_serial)
{
        const struct visitor *visitor = visitor_in(thread, watch);
        if (!visitor)
                return false;

        size_t at = position_of(visitor, visit_to(view, row_serial));
        return at < visitor->count && visitor->visits[at] == visit_to(view, row_serial);
}

int visits_add(struct thread *thread, const struct watch *watch, enum view view, uint64_t row_serial)
{
        if (visits_include(thread, watch, view, row_serial))
                return 0;

        struct visitor *visitor = visitor_in(thread, watch);
        if (!visitor) {
                visitor = calloc(1, sizeof(*visitor));
                if (!visitor)
                        return -ENOMEM;
                *visitor = (struct visitor){ .watch = watch, .next = thread->visitors };
                thread->visitors = visitor;
        }
        /* The very oldest stay: the total is among them, and the pools that it keeps returning to. */
        if (visitor->count == VISITS_MAX) {
                memmove(visitor->visits + VISITS_MAX / 4, visitor->visits + VISITS_MAX / 2,
                        VISITS_MAX / 2 * sizeof(uint64_t));
                visitor->count -= VISITS_MAX / 4;
        }
        if (ARRAY_RESERVE(visitor->visits, visitor->capacity, visitor->count + 1) < 0)
                return -ENOMEM;

        size_t at = position_of(visitor, visit_to(view, row_serial));
        memmove(visitor->visits + at + 1, visitor->visits + at, (visitor->count++ - at) * sizeof(uint64_t));
        visitor->visits[at] = visit_to(view, row_serial);
        return 0;
}

void visits_forget(struct thread *thread, const struct watch *watch)
{
        for (struct visitor **link = &thread->visitors; *link;) {
                struct visitor *visitor = *link;
                if (watch && visitor->watch != watch) {
                        link = &visitor->next;
                        continue;
                }
                *link = visitor->next;
                free(visitor->visits);
                free(visitor);
        }
}
