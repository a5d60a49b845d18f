#include "client/bench/results.h"

#include <stdio.h>

#include "base/clock.h"

enum field {
        FIELD_NAME,
        FIELD_TEST,
        FIELD_MODE,
        FIELD_WORKERS,
        FIELD_ELEMENT,
        FIELD_CHUNK,
        FIELD_CODE,
        FIELD_SIZE,
        FIELD_THREADS,
        FIELD_RATE,
        FIELD_SLOWEST,
        FIELD_FASTEST,
        FIELD_LAUNCHES,
        FIELD_RUNS,
        FIELD_BYTES,
        FIELDS,
};

static const struct own_column {
        const char *name;
        enum column_kind kind;
        bool detail;           /* left out of printf, which is wide enough */
        const char *base_unit; /* Prometheus has a rate under this name, in bytes per second */
} own_columns[FIELDS] = {
        [FIELD_NAME] = { "name", COLUMN_TEXT },
        [FIELD_TEST] = { "test", COLUMN_TEXT, .detail = true },
        [FIELD_MODE] = { "mode", COLUMN_TEXT, .detail = true },
        [FIELD_WORKERS] = { "workers", COLUMN_TEXT, .detail = true },
        [FIELD_ELEMENT] = { "element", COLUMN_ID, .detail = true },
        [FIELD_CHUNK] = { "chunk", COLUMN_TEXT },
        [FIELD_CODE] = { "code", COLUMN_TEXT, .detail = true },
        [FIELD_SIZE] = { "size", COLUMN_GAUGE },
        [FIELD_THREADS] = { "threads", COLUMN_THREADS },
        [FIELD_RATE] = { "GB/s", COLUMN_GAUGE, .base_unit = "bandwidth-bytes" },
        [FIELD_SLOWEST] = { "slowest", COLUMN_GAUGE, .base_unit = "slowest-bytes" },
        [FIELD_FASTEST] = { "fastest", COLUMN_GAUGE, .base_unit = "fastest-bytes" },
        [FIELD_LAUNCHES] = { "launches", COLUMN_GAUGE, .detail = true },
        [FIELD_RUNS] = { "runs", COLUMN_GAUGE, .detail = true },
        [FIELD_BYTES] = { "bytes", COLUMN_TOTAL, .detail = true },
};

static bool is_shown(enum field field, enum format format)
{
        return format != FORMAT_PRINTF || !own_columns[field].detail;
}

static int check_tag(const struct plan *plan, const char *taken, struct error *error)
{
        if (!plan_find_column(plan, taken, strlen(taken)))
                return 0;
        error_set(error, -EINVAL, "the tag '%s' is taken by a column of bench", taken);
        return error_remedy(error, -EINVAL, "use another tag");
}

int results_add_columns(struct sheet *sheet, const struct plan *plan, enum format format, struct error *error)
{
        for (enum field field = 0; field < FIELDS; field++) {
                const struct own_column *own = &own_columns[field];
                struct column column = { .name = own->name, .kind = own->kind, .id = COLUMN_NO_ID };

                int r = check_tag(plan, own->name, error);
                if (r < 0)
                        return r;
                if (format == FORMAT_PROMETHEUS && own->base_unit) {
                        column.name = own->base_unit;
                        column.unit = UNIT_PER_SECOND;
                }
                if (is_shown(field, format) && sheet_add_column(sheet, &column) < 0)
                        return error_memory(error);
        }

        return plan_add_columns(plan, sheet) < 0 || sheet_add_status(sheet) < 0 ? error_memory(error) : 0;
}

static int add_row(struct sheet *sheet, const struct scores *scores, size_t index, enum format format)
{
        const struct combination_names names = combination_names(&scores->combination);
        const struct score *score = &scores->items[index];
        /* A byte per nanosecond is a GB/s. */
        double scale = format == FORMAT_PROMETHEUS ? NSEC_PER_SEC : 1;
        char chunk[COMBINATION_NAME_SIZE] = "total";

        if (index + 1 < scores->count)
                snprintf(chunk, sizeof(chunk), "chunk-%zu", index);

        const struct cell own[FIELDS] = {
                [FIELD_NAME] = cell_text(names.whole),
                [FIELD_TEST] = cell_text(names.test),
                [FIELD_MODE] = cell_text(names.mode),
                [FIELD_WORKERS] = cell_text(names.workers),
                [FIELD_ELEMENT] = cell_count(scores->combination.element),
                [FIELD_CHUNK] = cell_text(chunk),
                [FIELD_CODE] = cell_text(score->code),
                [FIELD_SIZE] = cell_count(score->size),
                [FIELD_THREADS] = cell_count(score->extent.threads),
                [FIELD_RATE] = cell_real(scale * (double) score->bytes / (double) score->extent.time),
                [FIELD_SLOWEST] = cell_real(scale * score->slowest),
                [FIELD_FASTEST] = cell_real(scale * score->fastest),
                [FIELD_LAUNCHES] = cell_count(scores->launches),
                [FIELD_RUNS] = cell_count(scores->runs),
                [FIELD_BYTES] = cell_count(score->bytes),
        };

        struct cell *cell = sheet_add_row(sheet);
        if (!cell)
                return -ENOMEM;
        for (enum field field = 0; field < FIELDS; field++) {
                if (!is_shown(field, format))
                        continue;
                *cell = own[field];
                if (cell->kind == CELL_TEXT && !(cell->text = sheet_keep(sheet, cell->text)))
                        return -ENOMEM;
                cell++;
        }

        uint32_t status = tally_fill(score->tally, &score->extent, cell);
        cell[plan_column_count(tally_plan(score->tally))] = cell_count(status);
        return 0;
}

int results_add_rows(struct sheet *sheet, const struct scores *scores, enum format format)
{
        for (size_t i = 0; i < scores->count; i++)
                if (add_row(sheet, scores, i, format) < 0)
                        return -ENOMEM;
        return 0;
}
