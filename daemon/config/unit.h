/* Units and cgroups as people name them, held against cgroup paths. unit_name() is in pool.h. */
#pragma once

#include "daemon/config/pool.h"

struct unit_pattern {
        char typed[UNIT_NAME_SIZE];
        char systemd[UNIT_NAME_SIZE]; /* with .service, unless a type was given */
        size_t clue;                  /* from here on, `typed` is part of every path that matches */
};

int unit_pattern_compile(const char *name, struct unit_pattern *ret, struct error *error);
/* Whether the cgroup is that unit's, or lies anywhere below it. */
bool unit_pattern_matches(const struct unit_pattern *pattern, const char *cgroup);

/* Adds the path from the cgroup root, with no final slash: the root itself is "". */
int cgroup_path_add(struct strings *paths, const char *typed, struct error *error);
bool cgroup_path_contains(const char *path, const char *cgroup);
