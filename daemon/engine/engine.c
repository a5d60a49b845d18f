#include "daemon/engine/engine.h"

#include <stdarg.h>
#include <stdio.h>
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

int facts_add(struct strings *facts, const char *format, ...)
{
        char line[512];
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(line, sizeof(line), format, arguments);
        va_end(arguments);
        return strings_add(facts, line);
}
