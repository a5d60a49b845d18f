/* The object behind threadperf.h, and what its files share. */
#pragma once

#include "api/ledger.h"
#include "api/threadperf.h"

/* The stretch from start to end. Its user provides the locking, so it has a plan of its own to mark. */
struct window {
        struct plan *plan;
        struct tally *tally;
        struct sampler *other_thread; /* NULL if it counts whoever starts it */
        enum {
                WINDOW_UNUSED,
                WINDOW_OPEN,
                WINDOW_ENDED,
                WINDOW_TALLIED,
        } state;
        uint64_t recorder_serial; /* of the thread that started it */
        size_t refusals_marked;
        struct sample *begin, *end;
};

struct threadperf {
        struct layout layout;
        struct window window;
        const char *taken_tag; /* bars the regions' results, but not the window's */
        bool registered;       /* by recorders_init() */

        /* Under the library's lock. */
        struct ledger ledger;
        struct recorder *recorders;
        struct threadperf *prev, *next;
};

/* The first of the plan's tags that a column of the regions has too, or NULL. */
const char *regions_find_taken_tag(const struct plan *plan);

/* The calling thread's. */
struct error *last_error(void);
/* For a NULL argument. Returns -EINVAL. */
int refuse_null(const char *function);

/* Where a result goes: exactly one of the two is set. */
struct destination {
        uint64_t *count;
        double *real;
};

/* An event id in the text that a query takes. */
struct id_text {
        char text[sizeof("-2147483648")];
};

struct id_text id_text(int id);
int deliver_cell(const struct cell *cell, const char *tag, struct destination destination);
/* Renders in the manner of snprintf. */
int deliver_sheet(const struct sheet *sheet, enum format format, enum sheet_part part, char *buffer,
                  size_t size);
