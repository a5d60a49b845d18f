/* [check NAME] sections. */
#pragma once

#include "daemon/config/schema.h"
#include "metric/judge.h"

enum {
        CONFIG_CHECKS_MAX = 256
};

struct check_spec {
        char *name, *watch;
        struct judge_spec judge;
        bool by_pool;
        uint64_t window, step, every; /* seconds; a step of 0 is the finest that is kept */
};

void check_spec_done(struct check_spec *spec);

extern const struct config_key check_keys[];
int apply_check(const struct section *section, struct config *config, struct error *error);
