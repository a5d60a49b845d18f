/* The kinds of section that a file may hold, and their keys. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

struct config; /* whatever the reading program builds */
struct section;

enum value_form {
        VALUE_WORD,    /* one line */
        VALUE_NAME,    /* one line, which may hold what elsewhere starts a comment */
        VALUE_LIST,    /* comma separated; may go on over indented lines */
        VALUE_FORMULA, /* may go on over indented lines */
};

struct config_key {
        const char *name; /* NULL ends a table */
        enum value_form form;
        bool repeats;
        bool required;
        /* section_fill() stores the value at this offset of its target. */
        int (*parse)(const char *value, void *field, struct error *error);
        size_t offset;
};

struct config_kind {
        const char *name; /* NULL ends the table */
        bool named;       /* as [watch NAME]; such a section also takes `enabled` */
        size_t limit;     /* of enabled sections, if named */
        const struct config_key *keys;
        /* Checks one enabled section and adds it to the config. */
        int (*apply)(const struct section *section, struct config *config, struct error *error);
};

extern const struct config_key config_key_enabled;

/* These ignore letter case. They return NULL, and offer the nearest name, for an unknown one. */
const struct config_kind *config_kind_find(const struct config_kind *kinds, const char *name,
                                           struct error *error);
const struct config_key *config_key_find(const struct config_kind *kind, const char *name,
                                         struct error *error);

/* For a key's `parse`: into a bool, a struct strings, a struct buffer and a uint64_t. */
int config_parse_switch(const char *value, void *field, struct error *error);
int config_parse_strings(const char *value, void *field, struct error *error);
int config_parse_text(const char *value, void *field, struct error *error);
int config_parse_count(const char *value, void *field, struct error *error);
