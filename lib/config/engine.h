/* The engines, as the config and the command lines name them. */
#pragma once

#include "base/error.h"

enum engine_kind {
        ENGINE_AUTO,
        ENGINE_BPF,
        ENGINE_FD,
};

int engine_kind_from_name(const char *name, enum engine_kind *ret, struct error *error);
