/* What the name of an event tells, without asking the machine. */
#pragma once

#include "metric/known.h"

struct event_traits {
        const struct known_event *known; /* also under modifiers; NULL for any other event */
        const char *modifiers;           /* the end of the name, as in cycles:uk or cpu/event=1/u; or NULL */
        enum builtin builtin;
        enum unit unit;
        bool hardware; /* looks as if it takes a counter of the core PMU; only a hint for grouping */
};

struct event_traits event_traits(const char *event);
/* Appends the event, an alias replaced by the usual name. */
void event_add_usual_name(struct buffer *buffer, const char *event);
/* The cycles that its @utilization divides by. */
const char *event_cycles(const char *event, bool user_only);

/* Modifiers in perf's syntax. */
#define MODIFIER_LETTERS "ukhpPGHSDIWeb"
