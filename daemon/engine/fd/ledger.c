#include "daemon/engine/fd/ledger.h"

#include "base/cleanup.h"

static void credit(struct account *account, const struct reading *reading)
{
        account->value += (int64_t) reading->value;
        account->estimated |= reading->running < reading->enabled;
        account->credited.value += reading->value;
        account->credited.enabled += reading->enabled;
        account->credited.running += reading->running;
}

void ledger_credit(struct ledger *ledger, const struct work *work)
{
        ledger->time += (int64_t) work->time;
        for (size_t slot = 0; slot < SLOTS_MAX; slot++)
                if (ledger->accounts[slot].kind != ACCOUNT_UNCOUNTED)
                        credit(&ledger->accounts[slot], &work->readings[slot]);
}

static void debit(struct ledger *ledger, const struct work *work, bool direct_too)
{
        ledger->time -= (int64_t) work->time;
        for (size_t slot = 0; slot < SLOTS_MAX; slot++) {
                struct account *account = &ledger->accounts[slot];
                const struct reading *reading = &work->readings[slot];

                if (account->kind == ACCOUNT_INHERITED || (account->kind == ACCOUNT_DIRECT && direct_too)) {
                        account->value -= (int64_t) reading->value;
                        account->estimated |= reading->running < reading->enabled;
                }
        }
}

void ledger_assign(struct ledger *ledger, const struct work *work)
{
        debit(ledger, work, false);
}

void ledger_debit(struct ledger *ledger, const struct work *work)
{
        debit(ledger, work, true);
}

void ledger_keep(struct ledger *ledger, const struct work *work)
{
        for (size_t slot = 0; slot < SLOTS_MAX; slot++)
                if (ledger->accounts[slot].kind != ACCOUNT_INHERITED)
                        credit(&ledger->accounts[slot], &work->readings[slot]);
}

/* The difference of two estimates is mostly noise. Take the share of the whole that the time stands for. */
static struct reading share_of(const struct reading *whole, uint64_t time)
{
        uint64_t enabled = MAX(whole->enabled, time);
        if (enabled == 0)
                return (struct reading){ 0 };
        return (struct reading){
                .value = (uint64_t) ((wide_t) whole->value * time / enabled),
                .enabled = time,
                .running = (uint64_t) ((wide_t) whole->running * time / enabled),
        };
}

static struct reading settle(struct account *account, uint64_t time)
{
        struct reading credited = TAKE(account->credited, (struct reading){ 0 });
        bool estimated = TAKE(account->estimated, false);

        if (account->kind == ACCOUNT_TIME)
                return (struct reading){ time, time, time };
        if (account->kind == ACCOUNT_UNCOUNTED) {
                uint64_t enabled = MAX(time, credited.value > 0);
                return (struct reading){ credited.value, enabled, MIN(credited.running, enabled) };
        }
        if (account->kind == ACCOUNT_INHERITED && estimated) {
                account->value = 0;
                return share_of(&credited, time);
        }
        /* Two hardware counters never start in the same cycle: a difference without time is not work. */
        if (account->value <= 0 || (account->kind == ACCOUNT_INHERITED && time == 0))
                return (struct reading){ 0, time, time };
        return (struct reading){ (uint64_t) TAKE(account->value, 0), MAX(time, 1), MAX(time, 1) };
}

bool ledger_settle(struct ledger *ledger, struct work *ret)
{
        bool any = false;

        ret->time = ledger->time > 0 ? (uint64_t) TAKE(ledger->time, 0) : 0;
        for (size_t slot = 0; slot < SLOTS_MAX; slot++) {
                ret->readings[slot] = settle(&ledger->accounts[slot], ret->time);
                any |= ret->readings[slot].enabled > 0;
        }
        return any;
}
