/* A glob over the 15 bytes that the kernel keeps of a name. The locale plays no part. */
#pragma once

#include "base/error.h"
#include "base/strings.h"
#include "daemon/engine/identity.h"

/* An automaton with a bit for each state. In state N, N of the glob's steps have each taken a byte. */
struct pattern {
        uint16_t advances[UINT8_MAX + 1]; /* by byte: the states that it leads on from */
        uint16_t stays;                   /* the states that a '*' follows */
        uint16_t accepts;
        char typed[NAME_SIZE]; /* a name always selects itself, even if it holds brackets */
};

/* `notes`, which may be NULL, gains a line if the glob is too long for a name. */
int pattern_compile(const char *glob, struct pattern *ret, struct strings *notes, struct error *error);

static inline bool pattern_matches(const struct pattern *pattern, const char name[NAME_SIZE])
{
        unsigned states = 1;

        for (size_t i = 0; states && i < NAME_SIZE - 1 && name[i]; i++)
                states = (states & pattern->advances[(uint8_t) name[i]]) << 1 | (states & pattern->stays);
        return (states & pattern->accepts) || memcmp(name, pattern->typed, NAME_SIZE) == 0;
}
