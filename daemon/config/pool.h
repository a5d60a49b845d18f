/* The pool and the unit that a thread belongs to. */
#pragma once

#include "base/error.h"
#include "base/strings.h"
#include "daemon/config/spec.h"
#include "daemon/engine/identity.h"

enum {
        POOL_NAME_SIZE = 64,
        UNIT_NAME_SIZE = 256
};

/* The [pool] sections. NULL is a valid, empty set. */
struct pool_rules;

/* The first rule that selects a thread names its pool. */
int pool_rules_add(struct pool_rules **rules, const char *name, const struct selector_spec *spec,
                   struct error *error);
void pool_rules_free(struct pool_rules *rules);
bool pool_rules_equal(const struct pool_rules *a, const struct pool_rules *b);

void pool_name(const struct pool_rules *rules, const struct identity *identity, char ret[POOL_NAME_SIZE]);
/* The systemd service or container that a cgroup path lies in, else "". */
void unit_name(const char *cgroup, char ret[UNIT_NAME_SIZE]);
