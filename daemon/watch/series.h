/* What a watch's total and each of its pools did in one step of time. Unlike rows, series know nothing of
 * windows or folding. One that nothing happens to is not touched, and costs nothing in that step. */
#pragma once

#include <uthash.h>

#include "metric/tally.h"

struct census {
        uint32_t present; /* spans, whose lifetime counts */
        uint32_t alive;   /* those of them that count as threads */
};

struct series {
        UT_hash_handle hh;
        struct census census;
        uint32_t references;

        bool touched; /* else the rest of this group is out of date */
        struct series *next_touched;
        struct tally *tally;
        uint32_t opening, peak; /* threads alive at the step's start, and the most at once */
        int64_t arrivals;       /* threads new to it; one that proves to have been passing is taken back */
        wide_t lifetime;        /* until lifetime_at */
        uint64_t lifetime_at;

        /* What the last record that named it said. */
        struct {
                uint64_t chain;
                uint32_t index;
                struct census census;
        } written;

        size_t labels_size;
        char labels[]; /* unit, process and pool, each with its NUL; nothing for the total */
};

struct series_set {
        const struct plan *plan;
        size_t limit;
        struct series *total, *other;
        struct series *pools;   /* by labels, `other` among them */
        struct series *touched; /* pools only */
        uint64_t time;          /* observed in this step */
        uint64_t now;           /* CLOCK_MONOTONIC */
        uint32_t status;
};

int series_set_init(struct series_set *set, const struct plan *plan, size_t limit);
void series_set_done(struct series_set *set);
void series_set_advance(struct series_set *set, uint64_t now);
/* Makes the total's counts the sum of the pools'. Returns 0 or -ENOMEM. */
int series_set_sum_up(struct series_set *set);
void series_set_next_step(struct series_set *set);

/* Past the limit, or out of memory, it is `other`. */
struct series *series_acquire(struct series_set *set, const char *labels, size_t labels_size);
void series_release(struct series_set *set, struct series *series);

void series_touch(struct series_set *set, struct series *series);
void series_enter(struct series_set *set, struct series *series, bool as_thread);
void series_leave(struct series_set *set, struct series *series, bool as_thread);
wide_t series_lifetime(const struct series_set *set, const struct series *series);
