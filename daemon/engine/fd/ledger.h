/* Finds the work that no thread was given: what inherited counters saw, less what was assigned.
 * It makes no system call.
 *
 * Read the inherited counters before the threads' own. A running thread is then debited a little more than
 * was credited, which the next credit repays, and no work is ever made up. */
#pragma once

#include "daemon/engine/fd/counters.h"

enum account_kind {
        ACCOUNT_UNCOUNTED, /* nothing counts the unknown threads */
        ACCOUNT_TIME,      /* it is the time on a CPU */
        ACCOUNT_INHERITED, /* credits cover all threads */
        ACCOUNT_DIRECT,    /* credits cover just the unknown threads */
};

struct ledger {
        int64_t time;
        struct account {
                enum account_kind kind;
                int64_t value;
                bool estimated;          /* a counter was multiplexed since the last settlement */
                struct reading credited; /* since then */
        } accounts[SLOTS_MAX];
};

void ledger_credit(struct ledger *ledger, const struct work *work);
/* A known thread's work went to its span. */
void ledger_assign(struct ledger *ledger, const struct work *work);
/* A known thread's work has no certain name, and stays here. */
void ledger_keep(struct ledger *ledger, const struct work *work);
/* A ledger within this one has paid out. */
void ledger_debit(struct ledger *ledger, const struct work *work);
/* Pays out the rest. Returns whether there is any. */
bool ledger_settle(struct ledger *ledger, struct work *ret);
