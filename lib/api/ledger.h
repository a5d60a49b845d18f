/* Every region of an object, with an account for each thread that ran it. All under the library's lock. */
#pragma once

#include <uthash.h>

#include "api/totals.h"

enum {
        REGIONS_MAX = 4096,
        REGION_NAME_MAX = 255,
        EXITED_ACCOUNTS_MAX = 1000, /* older ones are folded into their region */
        THREAD_NAME_SIZE = 16,
};

struct region {
        UT_hash_handle hh;
        struct account *accounts;
        struct account *by_tid; /* the newest of each id */
        struct totals folded;
        char name[];
};

/* One region in one thread. */
struct account {
        UT_hash_handle hh; /* the thread's own table, by the region's name */
        UT_hash_handle tid_hh;
        struct account *earlier; /* of an exited thread that had the same id */
        struct region *region;
        struct account *prev, *next;   /* in the region */
        struct account *older, *newer; /* among the exited */
        int32_t tid;
        char thread[THREAD_NAME_SIZE];
        struct running_totals *running; /* NULL once the thread has exited */
        struct totals closed;
};

struct ledger {
        struct plan *plan;
        struct region *regions;
        struct account *exited; /* oldest first */
        size_t n_exited;
        bool lost; /* memory ran out as a thread exited, so the totals are short */
};

/* Opens an account for the calling thread. */
int ledger_open(struct ledger *ledger, const struct layout *layout, const char *name, struct account **ret,
                struct error *error);
/* Its thread has exited. This may free the account. */
void ledger_close(struct ledger *ledger, const struct layout *layout, struct account *account);
/* Frees every region and account. */
void ledger_clear(struct ledger *ledger);

/* The newest account of that thread id, or NULL. */
struct account *region_find_account(const struct region *region, int32_t tid);
/* 0 or -ENOMEM. */
int ledger_add_account(const struct ledger *ledger, const struct layout *layout,
                       const struct account *account, struct totals *into);
