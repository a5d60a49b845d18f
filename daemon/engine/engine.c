#include "daemon/engine/engine.h"

#include <stdlib.h>

int slot_refuse(struct slot *slot, const struct error *reason)
{
        if (!slot->unavailable)
                slot->unavailable = malloc(sizeof(*reason));
        if (!slot->unavailable)
                return -ENOMEM;
        *slot->unavailable = *reason;
        return 0;
}
