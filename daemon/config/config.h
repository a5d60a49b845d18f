/* The config file and the conf.d beside it, read and checked. */
#pragma once

#include "base/clock.h"
#include "config/engine.h"
#include "daemon/config/pool.h"
#include "daemon/config/spec.h"
#include "daemon/engine/engine.h"

enum {
        CONFIG_WATCHES_MAX = 128
};

struct history_config {
        bool enabled;
        uint64_t keep; /* nanoseconds */
        uint64_t max_size;
};

#define HISTORY_DEFAULTS ((struct history_config){ true, NSEC_PER_SEC * 86400 * 30, 256 << 20 })

struct config {
        enum engine_kind engine;
        uint64_t buffer_size; /* 0 unless set */
        struct history_config history;

        struct watch_spec *watches; /* the enabled ones */
        size_t n_watches;
        struct check_spec *checks;
        size_t n_checks;
        struct pool_rules *pools;
        struct strings metrics; /* NAME=FORMULA, from [metric NAME] */

        struct strings notes; /* to be logged; each names its file and line */
};

/* All zeroes is the empty config. Unless `required`, a missing main file reads as an empty one. */
int config_load(const char *path, bool required, struct config *ret, struct error *error);
void config_done(struct config *config);
