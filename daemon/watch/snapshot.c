/* A watch's window as bytes: first all of its rows, and from then on those that have changed. */
#include "base/cleanup.h"
#include "daemon/watch/saved.h"
#include "daemon/watch/window.h"
#include "metric/packed.h"

struct head {
        const char *boot;
        bool running;
        uint64_t time;
        uint32_t status;
        struct unpacker targets;
};

/* While saves are read, a row's lifetime runs on until the last of them. */
struct replay {
        struct rows *rows;
        uint64_t time_to_come;
        bool same_boot;
};

static void pack_sums(const struct row *row, uint64_t now, struct buffer *out)
{
        pack_number(out, row->threads);
        pack_number(out, row->worked);
        pack_number(out, row->present);
        pack_number(out, row_lifetime(row, now));
        tally_pack(row->tally, out);
}

static void pack_row(struct row *row, uint64_t now, struct buffer *out)
{
        row_pack_key(row, out);
        pack_sums(row, now, out);
        row->saved = true;
}

static void pack_view(struct rows *rows, bool whole, uint64_t now, struct buffer *out)
{
        pack_sums(rows->other, now, out);
        pack_sums(rows->exited, now, out);
        pack_bytes(out, rows->forgotten.data, whole ? 0 : rows->forgotten.length);

        pack_number(out, whole ? HASH_COUNT(rows->by_key) : rows->n_changed);
        for (size_t i = 0; !whole && i < rows->n_changed; i++)
                pack_row(rows->changed[i], now, out);
        /* The dead first, so that they keep their order. */
        for (struct row *row = rows->dead; whole && row; row = row->next)
                pack_row(row, now, out);
        for (struct row *row = rows->by_key; whole && row; row = row->hh.next)
                if (row->references > 0)
                        pack_row(row, now, out);
        rows_track_changes(rows, true);
}

bool watch_pack_window(struct watch *watch, const char *boot, bool whole, struct buffer *out)
{
        _cleanup_(buffer_done) struct buffer save = { 0 }, targets = { 0 };

        for (size_t view = 0; view < VIEW_COUNT; view++)
                whole |= !watch->views[view].tracks_changes || watch->views[view].forgotten.failed;

        scope_pack_targets(watch->scope, &targets);
        save.failed = targets.failed;
        pack_text(&save, boot);
        pack_number(&save, watch->info.running);
        pack_number(&save, watch_time(watch));
        pack_number(&save, watch->status);
        pack_bytes(&save, targets.data, targets.length);
        for (size_t view = 0; view < VIEW_COUNT; view++)
                pack_view(&watch->views[view], whole, watch->now, &save);
        /* Only a window that was started anew has this. */
        if (watch->opening.restarted)
                pack_signed(&save, watch->opening.second);
        pack_sealed(out, &save);
        return whole;
}

static struct head unpack_head(struct unpacker *in)
{
        struct head head = { .boot = unpack_text(in) };

        head.running = unpack_number(in, true);
        head.time = unpack_number(in, UINT64_MAX);
        head.status = (uint32_t) unpack_number(in, UINT32_MAX);
        head.targets = unpack_bytes(in);
        return head;
}

static int unpack_sums(const struct replay *replay, struct row *row, struct unpacker *in)
{
        row->threads = unpack_number(in, UINT64_MAX);
        row->worked = unpack_number(in, true);
        row->lifetime = (wide_t) unpack_number(in, UINT32_MAX) * replay->time_to_come;
        row->lifetime += unpack_wide(in);
        tally_clear(row->tally);
        return tally_unpack(row->tally, plan_source_count(replay->rows->plan), in);
}

/* A row with nothing in it is forgotten when it is released. */
static int unpack_row(const struct replay *replay, bool forgotten, struct unpacker *in)
{
        struct row_key key;

        row_unpack_key(in, &key);
        if (in->failed)
                return -EBADMSG;
        if (!replay->same_boot)
                key.ids.start_time = NO_START_TIME;

        struct row *row = rows_acquire(replay->rows, &key);
        int r = row == replay->rows->other ? -ENOMEM : 0;
        if (r >= 0 && forgotten)
                row_restart(row, 0);
        else if (r >= 0)
                r = unpack_sums(replay, row, in);
        rows_release(replay->rows, row);
        return r;
}

static int unpack_view(const struct replay *replay, struct unpacker *in)
{
        int r = unpack_sums(replay, replay->rows->other, in) ?: unpack_sums(replay, replay->rows->exited, in);

        for (struct unpacker keys = unpack_bytes(in); r >= 0 && unpacker_left(&keys) > 0;)
                r = unpack_row(replay, true, &keys);
        for (uint64_t left = unpack_number(in, unpacker_left(in)); r >= 0 && left > 0; left--)
                r = unpack_row(replay, false, in);
        return r < 0 || !in->failed ? r : -EBADMSG;
}

static bool has_its_labels(const struct rows *rows, size_t count)
{
        for (const struct row *row = rows->by_key; row; row = row->hh.next) {
                size_t found = 0;
                for (size_t i = 0; i < row->hh.keylen - sizeof(row->ids); i++)
                        found += row->labels[i] == '\0';
                if (found != count)
                        return false;
        }
        return true;
}

int watch_unpack_window(struct watch *watch, const char *boot, struct unpacker in)
{
        static const size_t label_counts[VIEW_COUNT] = {
                [VIEW_POOL] = 3, [VIEW_PROCESS] = 1, [VIEW_CGROUP] = 1, [VIEW_THREAD] = 2
        };
        struct head last;
        struct unpacker all = in;

        do {
                struct unpacker save = unpack_sealed(&all);
                last = unpack_head(&save);
                if (save.failed)
                        return -EBADMSG;
        } while (unpacker_left(&all) > 0);

        bool same_boot = *boot && streq(last.boot, boot);
        while (unpacker_left(&in) > 0) {
                struct unpacker save = unpack_sealed(&in);
                const struct head head = unpack_head(&save);
                for (size_t view = 0; view < VIEW_COUNT; view++) {
                        int r = unpack_view(
                                &(struct replay){ &watch->views[view], last.time - head.time, same_boot },
                                &save);
                        if (r < 0)
                                return r;
                }
                if (unpacker_left(&save) > 0)
                        watch->opening =
                                (struct opening){ .restarted = true, .second = unpack_signed(&save) };
        }
        for (size_t view = 0; view < VIEW_COUNT; view++)
                if (!has_its_labels(&watch->views[view], label_counts[view]))
                        return -EBADMSG;

        scope_unpack_targets(watch->scope, same_boot, &last.targets);
        watch->began = 0;
        watch->now = last.time;
        watch->status |= last.status | (last.running ? STATUS_GAP : 0);
        return last.targets.failed ? -EBADMSG : last.running;
}

static int by_tid(const void *a, const void *b)
{
        return (*(struct thread *const *) a)->tid - (*(struct thread *const *) b)->tid;
}

static int recognize_threads(struct rows *rows, const struct tracker *tracker)
{
        size_t count = 0;
        for (struct thread *thread = NULL; (thread = tracker_next_thread(tracker, thread));)
                count++;

        _cleanup_free_ struct thread **threads = calloc(count + 1, sizeof(struct thread *));
        if (!threads)
                return -ENOMEM;
        count = 0;
        for (struct thread *thread = NULL; (thread = tracker_next_thread(tracker, thread));)
                if (!thread->unattributed)
                        threads[count++] = thread;
        qsort(threads, count, sizeof(struct thread *), by_tid);

        for (struct row *row = rows->dead; row; row = row->next) {
                const struct thread *wanted = &(struct thread){ .tid = row->ids.tid };
                struct thread **found = bsearch(&wanted, threads, count, sizeof(struct thread *), by_tid);
                if (found && (*found)->start_time == row->ids.start_time &&
                    rows_renumber(rows, row, (*found)->serial) < 0)
                        return -ENOMEM;
        }
        return 0;
}

int watch_recognize(struct watch *watch, const struct tracker *tracker)
{
        struct rows *rows = &watch->views[VIEW_PROCESS];

        for (struct row *row = rows->dead; row; row = row->next) {
                const struct process *process = tracker_find_process(tracker, row->ids.pid);
                if (process && process->start_time == row->ids.start_time &&
                    rows_renumber(rows, row, process->serial) < 0)
                        return -ENOMEM;
        }
        return recognize_threads(&watch->views[VIEW_THREAD], tracker);
}
