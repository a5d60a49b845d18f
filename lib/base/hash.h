#pragma once

#include "base/macro.h"

/* FNV-1a: an id for a name, the same in every run. */
static inline uint64_t hash_bytes(const char *bytes, size_t size)
{
        uint64_t hash = UINT64_C(0xcbf29ce484222325);

        for (size_t i = 0; i < size; i++)
                hash = (hash ^ (uint8_t) bytes[i]) * UINT64_C(0x100000001b3);
        return hash;
}
