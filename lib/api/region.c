/* Beginning and ending regions: the hot path. */
#include "api/recorder.h"
#include "base/array.h"

enum {
        DEPTH_MAX = 65536
};

static size_t frame_size(const struct layout *layout)
{
        return sizeof(struct account *) + sample_size(layout);
}

static struct account **frame_account(const struct recorder *recorder, size_t depth)
{
        return (struct account **) (recorder->frames + depth * frame_size(&recorder->tp->layout));
}

static struct sample *frame_sample(const struct recorder *recorder, size_t depth)
{
        return (struct sample *) (frame_account(recorder, depth) + 1);
}

static int grow_frames(struct recorder *recorder, struct error *error)
{
        size_t size = frame_size(&recorder->tp->layout), before = recorder->capacity;

        /* The lock keeps a fork from catching the array halfway moved. */
        library_lock();
        int r = array_reserve(&recorder->frames, &recorder->capacity, recorder->depth + 2, size);
        library_unlock();
        if (r < 0)
                return error_memory(error);

        explicit_bzero(recorder->frames + before * size, (recorder->capacity - before) * size);
        return 0;
}

static int open_account(struct recorder *recorder, const char *region, struct account **ret,
                        struct error *error)
{
        struct threadperf *tp = recorder->tp;
        struct account *account = NULL;

        library_lock();
        int r = ledger_open(&tp->ledger, &tp->layout, region, &account, error);
        if (r >= 0) {
                HASH_ADD_KEYPTR(hh, recorder->accounts, account->region->name, strlen(region), account);
                if (!account->hh.tbl) {
                        ledger_close(&tp->ledger, &tp->layout, account);
                        r = error_memory(error);
                }
        }
        library_unlock();
        *ret = account;
        return r;
}

int threadperf_region_begin(struct threadperf *tp, const char *region)
{
        if (!tp || !region)
                return refuse_null(__func__);

        struct error *error = last_error();
        struct recorder *recorder;
        int r = recorder_get(tp, &recorder, error);
        if (r < 0)
                return r;

        if (recorder->depth == DEPTH_MAX) {
                error_set(error, -EOVERFLOW, "cannot begin '%s': %d regions are open", region, DEPTH_MAX);
                return error_remedy(error, -EOVERFLOW, "end every region that is begun");
        }
        if (recorder->depth + 2 > recorder->capacity && (r = grow_frames(recorder, error)) < 0)
                return r;

        struct account *account;
        HASH_FIND(hh, recorder->accounts, region, strlen(region), account);
        if (!account && (r = open_account(recorder, region, &account, error)) < 0)
                return r;

        *frame_account(recorder, recorder->depth) = account;
        r = sampler_begin(recorder->sampler, frame_sample(recorder, recorder->depth), error);
        recorder->depth += r >= 0;
        return r;
}

static int mark_refusals(struct recorder *recorder, struct error *error)
{
        library_lock();
        int r = sampler_mark_refusals(recorder->sampler, recorder->tp->ledger.plan, error);
        library_unlock();
        if (r >= 0)
                recorder->refusals_marked = sampler_refusal_count(recorder->sampler);
        return r;
}

int threadperf_region_end(struct threadperf *tp, const char *region)
{
        if (!tp || !region)
                return refuse_null(__func__);

        struct error *error = last_error();
        struct recorder *recorder = recorder_find(tp);
        if (!recorder || recorder->depth == 0)
                return error_set(error, -EINVAL, "cannot end '%s': this thread has no open region", region);

        struct sample *end = frame_sample(recorder, recorder->depth);
        int r = sampler_end(recorder->sampler, end, error);

        struct account *account = *frame_account(recorder, recorder->depth - 1);
        if (!streq(account->region->name, region))
                return error_set(error, -EINVAL, "cannot end '%s': the innermost open region is '%s'", region,
                                 account->region->name);

        recorder->depth--;
        if (r >= 0 && sampler_refusal_count(recorder->sampler) != recorder->refusals_marked)
                r = mark_refusals(recorder, error);
        if (r >= 0)
                running_totals_add(account->running, &tp->layout, frame_sample(recorder, recorder->depth),
                                   end);
        return r;
}
