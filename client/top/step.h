/* One step of the daemon's reply to top. */
#pragma once

#include <time.h>

#include "sheet/sheet.h"
#include "wire/line.h"

enum {
        TRAIL_LENGTH = 30
};

/* The total, a pool or a thread. NaN is a value that was not counted. */
struct entry {
        uint64_t id; /* the same from step to step */
        const char *unit, *process, *name;
        double pid, tid, threads;
        uint32_t status;
        double cpu;                /* percent of one CPU */
        size_t values;             /* where its columns' values start */
        size_t first, n_listed;    /* a pool's threads, busiest first */
        float trail[TRAIL_LENGTH]; /* a pool's `cpu` until now; NaN before the first step */
};

struct entries {
        struct entry *items;
        size_t count, capacity;
};

struct step {
        struct buffer text; /* all names point into it */
        time_t arrived;
        double seconds;
        bool is_private;
        const char *watch; /* empty if none was named */
        struct words watches;

        struct step_column {
                const char *name;
                enum unit unit; /* a total has become a rate */
                bool was_total;
        } * columns;
        size_t n_columns, columns_capacity;
        double *values;
        size_t n_values, values_capacity;

        struct entry total;
        struct entries pools, threads;
};

/* The size of the first step in the text, or 0 if it has not all arrived. */
size_t step_size(const struct buffer *text);
int step_parse(const char *text, size_t size, struct step **ret, struct error *error);
void step_free(struct step *step);
