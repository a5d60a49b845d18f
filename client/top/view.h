/* What the user has asked to see of a step: which rows, in which order, and where the cursor is. */
#pragma once

#include "base/strings.h"
#include "client/top/step.h"

/* From left to right. The step's columns come last. */
enum field {
        FIELD_UNIT,
        FIELD_PROCESS,
        FIELD_PID,
        FIELD_TID,
        FIELD_NAME,
        FIELD_THREADS,
        FIELD_CPU,
        FIELD_SHARE,
        FIELD_TRAIL,
        FIELD_BUSIEST,
        FIELD_STATUS,
        FIELD_COLUMNS,
};

struct listing {
        size_t sort; /* a field */
        bool reversed;
        char filter[64];
        bool moved; /* until then the cursor stays on the first row; afterwards, on its entry */
        uint64_t selected;
        size_t cursor, scroll;
};

struct view {
        const struct step *step; /* NULL until one has arrived */
        struct listing pools, threads;
        bool opened; /* the selected pool's threads are listed */
        struct buffer pool_title;
        bool paused, helping, typing, late;
        struct strings notes;

        /* Set by view_arrange(). */
        const struct entry *whole; /* what the rows are parts of; NULL if the opened pool has gone */
        const struct entry **rows;
        size_t n_rows, rows_capacity;
};

enum action {
        ACTION_NONE,
        ACTION_QUIT,
        ACTION_NEXT_WATCH,
        ACTION_PREVIOUS_WATCH,
};

void view_init(struct view *view);
void view_done(struct view *view);
/* For another watch, which has other pools and columns. */
void view_start_over(struct view *view);

/* After each change. Returns 0 or -ENOMEM. */
int view_arrange(struct view *view);
/* A key from curses, on an arranged view. A page has that many rows. */
enum action view_press(struct view *view, int key, size_t page);

size_t view_field_count(const struct view *view);
bool view_has_field(const struct view *view, size_t field);
/* NULL if the field is not text. */
const char *entry_text(const struct entry *entry, size_t field);
double entry_number(const struct view *view, const struct entry *entry, size_t field);

#define VIEW_LISTING(view) ((view)->opened ? &(view)->threads : &(view)->pools)
