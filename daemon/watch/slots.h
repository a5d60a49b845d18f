/* The events that the engine has open. Watches share them, and the last one to go closes them. */
#pragma once

#include "daemon/engine/engine.h"

enum {
        NO_SLOT = 0xff
};

struct slots {
        struct engine *engine;
        struct shared_slot *items[SLOTS_MAX];
};

/* Sets `indexes`, by source. A source that cannot be counted gets NO_SLOT, and is marked in the plan. */
int slots_acquire(struct slots *slots, struct plan *plan, uint8_t *indexes, struct error *error);
void slots_release(struct slots *slots, const struct plan *plan, uint8_t *indexes);
