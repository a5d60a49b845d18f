/* Sections as they were written, with the place of each part. */
#pragma once

#include "config/keys.h"

struct entry {
        const struct config_key *key;
        char *value;
        unsigned line;
};

struct section {
        const struct config_kind *kind;
        char *name; /* "" unless the kind is named */
        char *file;
        unsigned line;
        struct entry *entries;
        size_t n_entries, capacity;
};

/* All zeroes but `kinds` is the empty list. */
struct sections {
        const struct config_kind *kinds; /* that it may hold */
        struct section *items;
        size_t count, capacity;
};

void sections_done(struct sections *sections);
/* Starts a section, in place of any of the same name. *ret is valid until the next call. */
int sections_open(struct sections *sections, const struct config_kind *kind, const char *name,
                  const char *file, unsigned line, struct section **ret, struct strings *notes,
                  struct error *error);

int section_add(struct section *section, const struct config_key *key, const char *value, unsigned line,
                struct error *error);
/* 1 or 0, or -EINVAL. */
int section_enabled(const struct section *section, struct error *error);
/* Parses every entry into the struct that the keys' offsets refer to. */
int section_fill(const struct section *section, void *target, struct error *error);
int entry_fill(const struct entry *entry, void *target, struct error *error);

/* These put the file and line in front. */
int section_blame(const struct section *section, unsigned line, int code, struct error *error);
int section_note(const struct section *section, unsigned line, const char *text, struct strings *notes);
