#include "daemon/history/source.h"

#include "daemon/watch/window.h"

struct record_source {
        struct job job;
        struct history *history;
        struct batch unsaved;
        bool under_way, done, abandoned;

        struct block_range range;
        struct records records;
        int code;
        struct error error;
};

void record_source_free(struct record_source *source)
{
        if (!source)
                return;
        source->abandoned = true;
        if (source->under_way)
                return;
        source->history->n_walks--;
        batch_done(&source->unsaved);
        records_done(&source->records);
        free(source);
}

static void run(struct job *job)
{
        struct record_source *source = (struct record_source *) job;
        struct database *database = source->history->database;
        struct buffer *bytes = &source->records.bytes;

        source->code = store_read_blocks(database, &source->range, bytes, &source->error);
        if (source->code < 0)
                return;

        for (size_t i = 0; i < source->unsaved.count; i++) {
                const struct change *step = &source->unsaved.changes[i];
                int64_t minute = round_down(step->second, MINUTE);
                if (minute >= source->range.from && minute < source->range.until)
                        buffer_add(bytes, batch_data(&source->unsaved, step).at, step->size);
        }
        int r = records_parse(&source->records);
        source->code = r < 0 ? database_blame(database, r, &source->error) : 0;
}

static void finish(struct job *job)
{
        struct record_source *source = (struct record_source *) job;
        const struct history_listener *listener = &source->history->listener;

        source->under_way = false;
        source->done = true;
        if (source->abandoned)
                record_source_free(source);
        else
                listener->progressed(listener->context);
}

static void copy_steps(struct record_source *source, const struct batch *batch)
{
        for (const struct change *change = batch->changes; change < batch->changes + batch->count; change++) {
                if (change->kind != CHANGE_STEP || change->watch != source->range.watch)
                        continue;

                size_t offset = source->unsaved.bytes.length;
                buffer_add(&source->unsaved.bytes, batch_data(batch, change).at, change->size);
                batch_add(&source->unsaved, (struct change){ .second = change->second, .offset = offset });
                source->range.step_limit = MIN(source->range.step_limit, change->id);
        }
}

struct record_source *record_source_new(struct history *history, const struct entry *entry)
{
        struct record_source *source = malloc(sizeof(*source));
        if (!source)
                return NULL;

        *source = (struct record_source){
                .job = { .run = run, .finish = finish },
                .history = history,
                .range = { .watch = entry->info.id, .step_limit = history->counters.last_step + 1 },
        };
        history->n_walks++;
        copy_steps(source, &history->commit.batch);
        copy_steps(source, &history->pending);

        if (entry->watch && entry->watch->info.running) {
                int64_t second = open_second(history);
                size_t offset = source->unsaved.bytes.length;

                entry_sum_up(entry);
                record_write_alone(&entry->watch->step, &(struct record_head){ second, second + 1, false },
                                   &source->unsaved.bytes);
                batch_add(&source->unsaved, (struct change){ .second = second, .offset = offset });
        }
        if (!source->unsaved.bytes.failed)
                return source;
        record_source_free(source);
        return NULL;
}

int record_source_read(struct record_source *source, int64_t from, int64_t until, struct records *ret,
                       int64_t *ret_end, struct error *error)
{
        if (!source->done) {
                if (!TAKE(source->under_way, true)) {
                        source->range.from = from;
                        source->range.until = until;
                        worker_submit(source->history->worker, &source->job);
                }
                return 0;
        }

        source->done = false;
        if (source->code < 0) {
                *error = source->error;
                return source->code;
        }
        *ret = TAKE(source->records, (struct records){ 0 });
        *ret_end = source->range.until;
        return 1;
}
