/* perf's modifiers: the letters after the name in cycles:uk or cpu/event=0x3c/u. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* Where the modifiers of a name start, at their colon if they have one; its end if it has none. */
size_t modifiers_offset(const char *name);
bool modifiers_valid(const char *modifiers);
void modifiers_apply(const char *modifiers, struct perf_event_attr *attr);
/* Says which there are. Returns -EINVAL. */
int modifiers_refuse(const char *modifiers, struct error *error);
