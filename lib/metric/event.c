#include "metric/event.h"

#include <linux/perf_event.h>

#include "metric/scan.h"

static const char *find_modifiers(const char *event)
{
        const char *mark = strrchr(event, ':');
        if (!mark)
                mark = strrchr(event, '/');
        return mark && mark[1] && !mark[1 + strspn(mark + 1, MODIFIER_LETTERS)] ? mark + 1 : NULL;
}

static bool looks_like_hardware(const char *event, size_t length)
{
        if (strchr(event, '/'))
                return startswith(event, "cpu") || startswith(event, "armv");

        /* A tracepoint is system:name in small letters; libpfm4 has pmu::NAME and NAME:MASK. */
        size_t system = strspn(event, "abcdefghijklmnopqrstuvwxyz_-" DIGITS);
        return system >= length || event[system] != ':' || event[system + 1] == ':';
}

struct event_traits event_traits(const char *event)
{
        struct event_traits traits = { .modifiers = find_modifiers(event), .unit = UNIT_COUNT };
        size_t length = traits.modifiers ? (size_t) (traits.modifiers - 1 - event) : strlen(event);

        traits.known = known_event_find(event, length);
        if (!traits.known) {
                traits.hardware = looks_like_hardware(event, length);
                return traits;
        }

        traits.builtin = traits.modifiers ? BUILTIN_NONE : traits.known->builtin;
        traits.unit = traits.known->unit;
        traits.hardware =
                traits.known->type == PERF_TYPE_HARDWARE || traits.known->type == PERF_TYPE_HW_CACHE;
        return traits;
}

void event_add_usual_name(struct buffer *buffer, const char *event)
{
        const struct event_traits traits = event_traits(event);

        buffer_puts(buffer, traits.known ? traits.known->name : event);
        if (traits.known && traits.modifiers)
                buffer_puts(buffer, traits.modifiers - 1);
}

const char *event_cycles(const char *event, bool user_only)
{
        const char *modifiers = find_modifiers(event);
        return user_only && modifiers && strchr(modifiers, 'u') ? "cycles:u" : "cycles";
}
