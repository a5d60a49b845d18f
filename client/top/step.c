#include "client/top/step.h"

#include <math.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"

#define END_LINE "\nend\n"

enum word {
        WORD_UNIT_OR_PID = 1,
        WORD_PROCESS_OR_TID,
        WORD_NAME,
        WORD_THREADS,
        WORD_STATUS,
        WORD_CPU,
        WORD_VALUES,
};

DEFINE_CLEANUP(struct step *, step_free)

void step_free(struct step *step)
{
        if (!step)
                return;
        buffer_done(&step->text);
        words_done(&step->watches);
        free(step->columns);
        free(step->values);
        free(step->pools.items);
        free(step->threads.items);
        free(step);
}

size_t step_size(const struct buffer *text)
{
        const char *end = memmem(buffer_text(text), text->length, END_LINE, strlen(END_LINE));
        return end ? (size_t) (end - text->data) + strlen(END_LINE) : 0;
}

static double number(const char *word)
{
        return streq(word, "NA") ? NAN : strtod(word, NULL);
}

static int take_column(struct step *step, char *const *words)
{
        struct step_column column = { .name = words[1], .was_total = streq(words[2], "total") };

        for (enum unit unit = UNIT_COUNT; unit <= UNIT_PERCENT; unit++)
                if (streq(words[3], sheet_unit_name(unit)))
                        column.unit = unit;
        if (column.was_total)
                column.unit = column.unit == UNIT_NANOSECONDS ? UNIT_NANOSECONDS_PER_SECOND : UNIT_PER_SECOND;
        if (ARRAY_RESERVE(step->columns, step->columns_capacity, step->n_columns + 1) < 0)
                return -ENOMEM;
        step->columns[step->n_columns++] = column;
        return 0;
}

static int read_entry(struct step *step, const struct words *line, struct entry *ret)
{
        char *const *words = line->items;

        if (line->count != WORD_VALUES + step->n_columns)
                return -EPROTO;
        if (ARRAY_RESERVE(step->values, step->values_capacity, step->n_values + step->n_columns + 1) < 0)
                return -ENOMEM;

        *ret = (struct entry){
                .unit = words[WORD_UNIT_OR_PID],
                .process = words[WORD_PROCESS_OR_TID],
                .name = words[WORD_NAME],
                .threads = number(words[WORD_THREADS]),
                .status = (uint32_t) strtoul(words[WORD_STATUS], NULL, 10),
                .cpu = 100 * number(words[WORD_CPU]) / NSEC_PER_SEC / step->seconds,
                .values = step->n_values,
                .first = step->threads.count,
        };
        for (size_t i = 0; i < step->n_columns; i++)
                step->values[step->n_values++] =
                        number(words[WORD_VALUES + i]) / (step->columns[i].was_total ? step->seconds : 1);
        return 0;
}

static int take_entry(struct step *step, const struct words *line, struct entries *entries)
{
        if (ARRAY_RESERVE(entries->items, entries->capacity, entries->count + 1) < 0)
                return -ENOMEM;

        int r = read_entry(step, line, &entries->items[entries->count]);
        entries->count += r >= 0;
        return r;
}

static int take_thread(struct step *step, const struct words *line)
{
        int r = step->pools.count > 0 ? take_entry(step, line, &step->threads) : -EPROTO;
        if (r < 0)
                return r;

        struct entry *thread = &step->threads.items[step->threads.count - 1];
        thread->pid = number(TAKE(thread->unit, ""));
        thread->id = strtoull(TAKE(thread->process, ""), NULL, 10);
        thread->tid = (double) thread->id;
        step->pools.items[step->pools.count - 1].n_listed++;
        return 0;
}

static int take_line(struct step *step, struct words *line)
{
        char *const *words = line->items;
        const char *kind = line->count > 0 ? words[0] : "";

        if (streq(kind, "thread"))
                return take_thread(step, line);
        if (streq(kind, "pool"))
                return take_entry(step, line, &step->pools);
        if (streq(kind, "total"))
                return read_entry(step, line, &step->total);
        if (streq(kind, "column"))
                return line->count > 3 && !step->values ? take_column(step, words) : -EPROTO;

        if (streq(kind, "step") && line->count > 2) {
                step->seconds = number(words[1]) / NSEC_PER_SEC;
                step->is_private = streq(words[2], "private");
        } else if (streq(kind, "name") && line->count > 1) {
                step->watch = words[1];
        } else if (streq(kind, "watches") && !step->watches.items) {
                memmove(line->items, words + 1, --line->count * sizeof(char *));
                step->watches = TAKE(*line, (struct words){ 0 });
        }
        return 0;
}

int step_parse(const char *text, size_t size, struct step **ret, struct error *error)
{
        _cleanup_(words_done) struct words words = { 0 };
        _cleanup_(step_freep) struct step *step = calloc(1, sizeof(*step));
        if (!step)
                return error_memory(error);

        step->arrived = time(NULL);
        step->watch = "";
        buffer_add(&step->text, text, size);
        int r = step->text.failed ? -ENOMEM : 0;
        for (char *line = step->text.data, *end; r >= 0 && (end = strchr(line, '\n')); line = end + 1)
                r = line_split(line, (size_t) (end - line), &words, error) ?: take_line(step, &words);
        if (r < 0)
                return r == -ENOMEM ? error_memory(error)
                                    : error_set(error, -EPROTO, "the daemon's reply makes no sense");

        *ret = TAKE_PTR(step);
        return 0;
}
