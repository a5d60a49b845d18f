#include "daemon/engine/bpf/replay.h"

#include "base/cleanup.h"
#include "daemon/engine/bpf/marks.h"

/* Each walks all threads. After an overflow there may be thousands, and then all are looked at anyway. */
enum {
        ADOPTIONS_MAX = 32
};

struct strangers {
        struct buffer found;
        uint32_t tried[ADOPTIONS_MAX];
        size_t n_tried;
};

static void strangers_done(struct strangers *strangers)
{
        buffer_done(&strangers->found);
}

static const struct block *next_block(const struct replay *replay, const struct block *block)
{
        size_t at = block ? (size_t) ((const char *) block - replay->blocks) + block->size : 0;

        block = (const struct block *) (replay->blocks + at);
        return at < replay->size && block->size > 0 ? block : NULL;
}

/* A thread that we do not know was started by one that the kernel does not report on. Inside a pid
 * namespace it is just one from outside. */
static void meet(const struct replay *replay, struct strangers *strangers, uint32_t tid)
{
        struct error ignored;

        if (replay->kernel->control->own_level > 0 || timeline_find(replay->timelines, tid))
                return;
        /* One that has exited is never found, however many births and records name it. */
        for (size_t i = 0; i < strangers->n_tried; i++)
                if (strangers->tried[i] == tid)
                        return;
        if (strangers->n_tried == ADOPTIONS_MAX ||
            (!strangers->found.data && kernel_find_all(replay->kernel, &strangers->found, &ignored) < 0)) {
                timelines_lose(replay->timelines, LOSS_STRANGERS);
                return;
        }
        strangers->tried[strangers->n_tried++] = tid;
        timelines_adopt(replay->timelines, &strangers->found, tid);
}

static void replay_marks(const struct replay *replay, struct strangers *strangers)
{
        for (const struct block *block = NULL; (block = next_block(replay, block));) {
                const struct mark *mark = (const struct mark *) block;
                if (block->kind == MARK_BORN)
                        meet(replay, strangers, mark->creator_tid);

                if (block->kind == BLOCK_CUT)
                        timelines_apply_cut(replay->timelines, (const struct cut *) block);
                else if (block->kind != BLOCK_CHUNK)
                        timelines_apply_mark(replay->timelines, mark, &strangers->found);
        }
}

static void replay_record(const struct replay *replay, struct strangers *strangers,
                          const struct record *record)
{
        struct timeline *timeline = timeline_find(replay->timelines, record->tid);
        if (!timeline && record->switches > 0) {
                meet(replay, strangers, record->tid);
                timeline = timeline_find(replay->timelines, record->tid);
                tracker_publish(replay->timelines->tracker);
        }

        bool unwanted = timeline ? record_deliver(record, replay->layout, replay->feeds, timeline,
                                                  replay->timelines->tracker)
                                 : replay->kernel->control->own_level > 0;
        /* With a mark missing, the stamp may be that of a name which some watch does want. */
        if (unwanted && replay->give_verdicts && !replay->timelines->incomplete)
                kernel_ignore(replay->kernel, VERDICT(record->tid, record->stamp));
}

static void replay_records(const struct replay *replay, struct strangers *strangers)
{
        for (const struct block *block = NULL; (block = next_block(replay, block));)
                for (size_t at = CACHE_LINE; block->kind == BLOCK_CHUNK && at < block->size;
                     at += replay->layout->record_size) {
                        const struct record *record = (const struct record *) ((const char *) block + at);
                        if (record->tid == 0)
                                break;
                        replay_record(replay, strangers, record);
                }
}

uint64_t replay_half(const struct replay *replay)
{
        _cleanup_(strangers_done) struct strangers strangers = { 0 };
        uint64_t unseen = 0;

        replay_marks(replay, &strangers);
        tracker_publish(replay->timelines->tracker);
        replay_records(replay, &strangers);
        for (const struct block *block = NULL; (block = next_block(replay, block));)
                if (block->kind == MARK_UNSEEN) {
                        timelines_apply_unseen(replay->timelines, (const struct mark *) block);
                        unseen++;
                }
        timelines_age(replay->timelines);
        return unseen;
}
