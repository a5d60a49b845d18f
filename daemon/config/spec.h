/* A watch's definition as it was typed, in a config file or a request. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

enum {
        WATCH_NAME_MAX = 128
};

struct selector_spec {
        struct strings threads, processes, units, cgroups;
        struct strings users;      /* by id, so that no request waits for a name service */
        struct strings pids, tids; /* requests only */
};

struct watch_spec {
        char *name;
        struct selector_spec selector;
        struct strings events, metrics;
};

void selector_spec_done(struct selector_spec *spec);
bool selector_spec_is_empty(const struct selector_spec *spec);
int selector_spec_copy(const struct selector_spec *spec, struct selector_spec *ret);
/* The order of alternatives plays no part. */
bool selector_spec_equal(const struct selector_spec *a, const struct selector_spec *b);

void watch_spec_done(struct watch_spec *spec);
int watch_spec_copy(const struct watch_spec *spec, struct watch_spec *ret);
bool watch_spec_equal(const struct watch_spec *a, const struct watch_spec *b);
int watch_name_check(const char *name, struct error *error);
