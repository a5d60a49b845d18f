/* Every event name that this machine knows, for listings and suggestions. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

enum name_source {
        NAMES_GENERIC, /* perf's own, and ours from the scheduler */
        NAMES_SYSFS,
        NAMES_VENDOR,
        NAMES_TRACEPOINT,
        NAME_SOURCES,
};

/* 0 or -ENOMEM. */
int names_list(const char *root, enum name_source source, struct strings *names);
/* Sets the remedy to the nearest names, if any is near. Returns `code`. */
int names_suggest(const char *root, const char *typed, struct error *error, int code);

/* The type and config of one of perf's generic names, in any of its spellings. */
bool names_find_generic(const char *name, uint32_t *ret_type, uint64_t *ret_config);
