/* Sums steps into a fixed number of bins, and pools into a bounded number of bands. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "sheet/chart-internal.h"
#include "sheet/value.h"

DEFINE_CLEANUP(struct chart *, chart_free)

static bool adds_up(const struct column *column)
{
        bool rate = column->unit == UNIT_PER_SECOND || column->unit == UNIT_NANOSECONDS_PER_SECOND;
        return column->kind == COLUMN_TOTAL || (column->kind == COLUMN_GAUGE && rate && !column->per_thread);
}

static int find_value(const struct sheet *head, const char *tag, size_t *ret, struct error *error)
{
        if (tag) {
                int r = sheet_find_column(head, tag, ret, error);
                if (r < 0)
                        return error_prefix(error, r, "cannot draw '%.64s'", tag);
                if (adds_up(sheet_column(head, *ret)))
                        return 0;
                error_set(error, -EINVAL, "cannot stack '%.64s': it does not add up over pools", tag);
        } else {
                for (*ret = 0; *ret < sheet_column_count(head); ++*ret)
                        if (adds_up(sheet_column(head, *ret)))
                                return 0;
                error_set(error, -EINVAL, "cannot draw a chart: no column adds up over pools");
        }
        return error_remedy(error, -EINVAL, "chart a count or a rate; export ratios and percentiles as CSV");
}

int chart_new(const struct sheet *head, const char *tag, uint64_t step_ns, struct chart **ret,
              struct error *error)
{
        _cleanup_(chart_freep) struct chart *chart = calloc(1, sizeof(*chart));
        if (!chart)
                return error_memory(error);

        chart->at_stamp = sheet_column_of_kind(head, COLUMN_TIMESTAMP);
        chart->at_time = sheet_column_of_kind(head, COLUMN_TIME);
        chart->at_status = sheet_column_of_kind(head, COLUMN_STATUS);
        if (chart->at_stamp == SIZE_MAX || step_ns == 0)
                return error_set(error, -EINVAL, "only a sheet of steps can be drawn as a chart");
        int r = find_value(head, tag, &chart->at_value, error);
        if (r < 0)
                return r;

        const struct column *column = sheet_column(head, chart->at_value);
        chart->of_time = column->unit == UNIT_NANOSECONDS || column->unit == UNIT_NANOSECONDS_PER_SECOND;
        chart->is_rate = column->kind == COLUMN_GAUGE;
        chart->step = step_ns;
        chart->steps_per_bin = 1;
        chart->tag = strdup(column->name);
        if (!chart->tag)
                return error_memory(error);

        *ret = TAKE_PTR(chart);
        return 0;
}

void chart_free(struct chart *chart)
{
        if (!chart)
                return;

        chart_fold(chart, 0);
        buffer_done(&chart->key);
        free(chart->watch);
        free(chart->tag);
        free(chart);
}

static int compare_bands(const struct band *a, const struct band *b)
{
        return (a->total < b->total) - (a->total > b->total);
}

void chart_fold(struct chart *chart, size_t keep)
{
        struct band *band, *next;
        size_t rank = 0;

        HASH_SORT(chart->bands, compare_bands);
        HASH_ITER(hh, chart->bands, band, next) {
                if (rank++ < keep)
                        continue;
                for (size_t i = 0; i < CHART_BINS; i++)
                        chart->rest[i] += band->bins[i];
                chart->folded = true;
                HASH_DEL(chart->bands, band); // NOLINT(clang-analyzer-unix.Malloc)
                free(band);
        }
}

static void halve(double bins[CHART_BINS])
{
        for (size_t i = 0; i < CHART_BINS; i++)
                bins[i] = i < CHART_BINS / 2 ? bins[2 * i] + bins[2 * i + 1] : 0;
}

static void widen_bins(struct chart *chart)
{
        for (struct band *band = chart->bands; band; band = band->hh.next)
                halve(band->bins);
        halve(chart->rest);
        halve(chart->observed);
        for (size_t i = 0; i < CHART_BINS; i++)
                chart->holed[i] = i < CHART_BINS / 2 && (chart->holed[2 * i] || chart->holed[2 * i + 1]);
        chart->steps_per_bin *= 2;
}

static void advance_to(struct chart *chart, uint64_t step)
{
        while (step / chart->steps_per_bin >= CHART_BINS)
                widen_bins(chart);

        /* A step that ran long has the time and the work of the missing ones after it: they are not idle. */
        uint64_t swallowed_until =
                chart->n_steps + MAX((chart->step_observed + chart->step / 2) / chart->step, 1) - 1;
        for (; chart->n_steps < MIN(step, swallowed_until); chart->n_steps++)
                chart->holed[chart->n_steps / chart->steps_per_bin] = true;

        while (chart->n_steps < step) {
                uint64_t bin = chart->n_steps / chart->steps_per_bin;
                uint64_t until = MIN(step, (bin + 1) * chart->steps_per_bin);
                chart->observed[bin] += (double) ((until - chart->n_steps) * chart->step);
                chart->n_steps = until;
        }
        chart->n_steps = step + 1;
        chart->step_observed = 0;
}

static struct band *find_band(struct chart *chart, const struct sheet *batch, const struct cell *row)
{
        struct buffer *key = &chart->key;

        buffer_clear(key);
        for (size_t i = 0; i < sheet_column_count(batch); i++)
                if (row[i].kind == CELL_TEXT && *row[i].text && !streq(sheet_column(batch, i)->name, "watch"))
                        buffer_add(key, row[i].text, strlen(row[i].text) + 1);
        buffer_putc(key, '\0');
        if (key->failed)
                return NULL;

        struct band *band;
        HASH_FIND(hh, chart->bands, key->data, (unsigned) key->length, band);
        if (band)
                return band;

        if (HASH_COUNT(chart->bands) >= CHART_BANDS_MAX)
                chart_fold(chart, CHART_BANDS_MAX / 2);
        band = calloc(1, sizeof(*band) + key->length);
        if (!band)
                return NULL;
        band->partial = chart->folded;
        memcpy(band->labels, key->data, key->length);
        HASH_ADD_KEYPTR(hh, chart->bands, band->labels, (unsigned) key->length, band);
        if (band->hh.tbl)
                return band;
        free(band);
        return NULL;
}

static uint64_t count_at(const struct cell *row, size_t column, uint64_t otherwise)
{
        return column != SIZE_MAX && row[column].kind == CELL_COUNT ? (uint64_t) row[column].count
                                                                    : otherwise;
}

static int add_row(struct chart *chart, const struct sheet *batch, const struct cell *row)
{
        uint64_t stamp = count_at(row, chart->at_stamp, 0);
        /* The first step may have been cut, and so begin late. */
        if (chart->n_steps == 0)
                chart->origin = stamp - stamp % chart->step;
        uint64_t step = stamp > chart->origin ? (stamp - chart->origin) / chart->step : 0;
        if (step >= chart->n_steps)
                advance_to(chart, step);

        size_t bin = step / chart->steps_per_bin;
        uint32_t status = (uint32_t) count_at(row, chart->at_status, 0);
        const struct cell *cell = &row[chart->at_value];
        chart->status |= status & ~(uint32_t) (STATUS_NA | STATUS_GAP);
        chart->holed[bin] |= (status & STATUS_GAP) || !cell_has_value(cell);
        if (!cell_has_value(cell))
                return 0;

        uint64_t observed = count_at(row, chart->at_time, chart->step);
        if (observed > chart->step_observed) {
                chart->observed[bin] += (double) (observed - chart->step_observed);
                chart->step_observed = observed;
        }

        double amount = cell_number(cell) * (chart->is_rate ? (double) observed / NSEC_PER_SEC : 1);
        if (amount <= 0)
                return 0;
        struct band *band = find_band(chart, batch, row);
        if (!band)
                return -ENOMEM;
        band->bins[bin] += amount;
        band->total += amount;
        return 0;
}

static int name_watch(struct chart *chart, const struct sheet *batch)
{
        struct error ignored;
        size_t at;

        if (chart->watch || sheet_row_count(batch) == 0 ||
            sheet_find_column(batch, "watch", &at, &ignored) < 0 || sheet_row(batch, 0)[at].kind != CELL_TEXT)
                return 0;
        chart->watch = strdup(sheet_row(batch, 0)[at].text);
        return chart->watch ? 0 : -ENOMEM;
}

int chart_add(struct chart *chart, const struct sheet *batch)
{
        int r = name_watch(chart, batch);

        for (size_t i = 0; r >= 0 && i < sheet_row_count(batch); i++)
                r = add_row(chart, batch, sheet_row(batch, i));
        return r;
}
