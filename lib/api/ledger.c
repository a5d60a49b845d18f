#include "api/ledger.h"

#include <sys/prctl.h>
#include <utlist.h>

static int need_region(struct ledger *ledger, const char *name, struct region **ret, struct error *error)
{
        size_t length = strlen(name);
        struct region *region;

        if (length == 0 || length > REGION_NAME_MAX)
                return error_set(error, -EINVAL, "a region's tag must have 1 to %d bytes", REGION_NAME_MAX);

        HASH_FIND(hh, ledger->regions, name, length, region);
        if (!region && HASH_COUNT(ledger->regions) == REGIONS_MAX) {
                error_set(error, -ENOSPC, "cannot add the region '%s': the limit is %d", name, REGIONS_MAX);
                return error_remedy(error, -ENOSPC, "keep changing values, such as ids, out of the tags");
        }
        if (!region) {
                region = calloc(1, sizeof(*region) + length + 1);
                if (!region)
                        return error_memory(error);
                memcpy(region->name, name, length + 1);
                HASH_ADD_KEYPTR(hh, ledger->regions, region->name, length, region);
                if (!region->hh.tbl) {
                        free(region);
                        return error_memory(error);
                }
        }
        *ret = region;
        return 0;
}

struct account *region_find_account(const struct region *region, int32_t tid)
{
        struct account *account;

        HASH_FIND(tid_hh, region->by_tid, &tid, sizeof(tid), account);
        return account;
}

/* Makes the account the one that its id finds, in place of `present`, which may be NULL. */
static bool index_account(struct account *account, struct account *present)
{
        HASH_ADD(tid_hh, account->region->by_tid, tid, sizeof(account->tid), account);
        if (account->tid_hh.tbl && present)
                HASH_DELETE(tid_hh, account->region->by_tid, present);
        return account->tid_hh.tbl;
}

/* Returns false if memory ran out, so that the earlier ones can no longer be found. */
static bool unindex_account(struct account *account)
{
        struct account *newest = region_find_account(account->region, account->tid);

        if (newest != account) {
                while (newest && newest->earlier != account)
                        newest = newest->earlier;
                if (newest)
                        newest->earlier = account->earlier;
                return true;
        }
        if (account->earlier && index_account(account->earlier, account))
                return true;
        HASH_DELETE(tid_hh, account->region->by_tid, account);
        return !account->earlier;
}

static void account_free(struct account *account)
{
        free(account->running);
        totals_done(&account->closed);
        free(account);
}

DEFINE_CLEANUP(struct account *, account_free)

int ledger_open(struct ledger *ledger, const struct layout *layout, const char *name, struct account **ret,
                struct error *error)
{
        struct region *region = NULL;

        int r = need_region(ledger, name, &region, error);
        if (r < 0)
                return r;

        _cleanup_(account_freep) struct account *account = calloc(1, sizeof(*account));
        if (!account || !(account->running = running_totals_new(layout)))
                return error_memory(error);

        account->region = region;
        account->tid = gettid();
        account->earlier = region_find_account(region, account->tid);
        if (!index_account(account, account->earlier))
                return error_memory(error);

        prctl(PR_GET_NAME, account->thread);
        DL_APPEND(region->accounts, account);
        *ret = TAKE_PTR(account);
        return 0;
}

void ledger_close(struct ledger *ledger, const struct layout *layout, struct account *account)
{
        ledger->lost |= totals_add_running(&account->closed, ledger->plan, layout, account->running) < 0;
        free(TAKE_PTR(account->running));
        DL_APPEND2(ledger->exited, account, older, newer);
        if (++ledger->n_exited <= EXITED_ACCOUNTS_MAX)
                return;

        struct account *oldest = ledger->exited;
        ledger->lost |= totals_merge(&oldest->region->folded, &oldest->closed) < 0;
        ledger->lost |= !unindex_account(oldest);
        DL_DELETE2(ledger->exited, oldest, older, newer);
        DL_DELETE(oldest->region->accounts, oldest);
        ledger->n_exited--;
        account_free(oldest);
}

void ledger_clear(struct ledger *ledger)
{
        struct region *region = ledger->regions;

        HASH_CLEAR(hh, ledger->regions);
        while (region) {
                struct account *account, *next;
                HASH_CLEAR(tid_hh, region->by_tid);
                DL_FOREACH_SAFE(region->accounts, account, next)
                        account_free(account);
                totals_done(&region->folded);
                free(TAKE(region, region->hh.next));
        }
        *ledger = (struct ledger){ .plan = ledger->plan };
}

int ledger_add_account(const struct ledger *ledger, const struct layout *layout,
                       const struct account *account, struct totals *into)
{
        return account->running ? totals_add_running(into, ledger->plan, layout, account->running)
                                : totals_merge(into, &account->closed);
}
