/* The CPU makers' own event names, from libpfm4. Any call here loads its tables. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/strings.h"

/* -ENOENT if libpfm4 has no such event; -EINVAL if it has, but not with these masks or not for a thread. */
int vendor_encode(const char *name, struct perf_event_attr *ret, struct error *error);
/* Adds this CPU's events, as EVENT and EVENT:MASK. 0 or -ENOMEM. */
int vendor_list(struct strings *names);
