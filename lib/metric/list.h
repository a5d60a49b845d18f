/* The syntax of an event list: [TAG=]EVENT[@OPTION...], with commas and perf's {groups}. */
#pragma once

#include "base/error.h"
#include "metric/scan.h"

enum {
        EVENT_LENGTH_MAX = 255,
        TAG_LENGTH_MAX = 128,
};

/* Valid during the call that it is passed to. */
struct item {
        const char *list;
        size_t offset;
        struct slice tag;        /* empty without TAG= */
        const char *event;       /* as written, less blanks, with its group's modifiers */
        struct slice options[2]; /* its own, then its group's */
        bool grouped;
        bool leader; /* the first of its group */
};

typedef int (*item_handler)(void *context, const struct item *item, struct error *error);

/* Passes on each item, and stops at the first failure. A list with no item is refused. */
int list_parse(const char *list, item_handler handler, void *context, struct error *error);

/* Checks an explicit tag, which is a part of `text`. */
int tag_check(const char *text, struct slice tag, struct error *error);
