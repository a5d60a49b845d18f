/* A tally's sums as cells: options, percentiles and formulas, and why a cell is NA. */
#include <math.h>

#include "base/clock.h"
#include "metric/plan-internal.h"
#include "metric/tally-internal.h"

struct row {
        const struct tally *tally;
        const struct extent *extent;
        uint32_t status;
};

struct values {
        double numbers[VALUES_MAX];
        float shares[VALUES_MAX];
};

static const struct cell not_available = { .kind = CELL_NA };

/* A value made of several is as uncertain as the least counted. 0 means not scaled. */
static float least_share(float a, float b)
{
        return a > 0 && (b <= 0 || a < b) ? a : b;
}

static struct cell real_cell(double real, float share)
{
        /* Adding zero turns -0 into 0. */
        struct cell cell = cell_real(real + 0.0);

        cell.share = share;
        return isfinite(real) ? cell : not_available;
}

static struct cell uncounted(struct row *row)
{
        row->status |= STATUS_NA;
        return not_available;
}

static struct cell source_cell(struct row *row, size_t index)
{
        const struct source *source = &row->tally->plan->sources[index];
        if (source->unavailable)
                return uncounted(row);

        struct cell cell = cell_count(row->tally->sources[index].value);
        if (row->tally->sources[index].time == TIME_IN_SCALING) {
                const struct tally_sum sum = tally_sum(row->tally, index);
                if (sum.pending > 0)
                        return uncounted(row);
                cell.count = sum.value;
                if (sum.running < sum.enabled) {
                        cell.share = (float) (wide_to_double(sum.running) / wide_to_double(sum.enabled));
                        row->status |= STATUS_SCALED;
                }
        }
        if (source->builtin == BUILTIN_OFF_CPU)
                cell.count = row->extent->lifetime - MIN(cell.count, row->extent->lifetime);
        return cell;
}

static struct cell normalize(struct row *row, const struct measure *measure, struct cell sum)
{
        double value = cell_number(&sum);

        if (measure->options & OPTION_BIT(OPTION_RATE))
                value = value * (double) NSEC_PER_SEC / (double) row->extent->time;
        if (measure->options & OPTION_BIT(OPTION_UTILIZATION)) {
                const struct cell whole = measure->cycles == NO_SOURCE ? cell_count(row->extent->lifetime)
                                                                       : source_cell(row, measure->cycles);
                value = value * 100 / cell_number(&whole);
                sum.share = least_share(sum.share, whole.share);
        }
        if (measure->options & OPTION_BIT(OPTION_AVERAGE))
                value /= (double) row->extent->threads;
        return real_cell(value, sum.share);
}

static struct cell event_cell(struct row *row, const struct measure *measure)
{
        if (measure->kind == MEASURE_SUM) {
                const struct cell sum = source_cell(row, measure->source);
                return measure->options & OPTIONS_NORMALIZING ? normalize(row, measure, sum) : sum;
        }

        if (row->tally->plan->sources[measure->source].unavailable)
                return uncounted(row);
        const struct histogram *histogram = tally_histogram(row->tally, measure->source);
        return histogram ? cell_count(histogram_percentile(histogram, measure->percent)) : not_available;
}

static inline void set_value(struct values *values, size_t slot, struct cell cell)
{
        values->numbers[slot] = cell_number(&cell);
        values->shares[slot] = cell.share;
}

/* The values hold the plan's inputs. */
static void fill_formulas(const struct row *row, struct values *values, struct cell *cells, size_t count)
{
        set_value(values, VALUE_TIME, cell_count(row->extent->time));
        set_value(values, VALUE_THREADS, cell_count(row->extent->threads));

        for (size_t i = 0; i < count; i++) {
                const struct formula *formula = &row->tally->plan->formulas[i];
                double number = expression_evaluate(&formula->expression, values->numbers);
                float share = 0;

                if (row->status & STATUS_SCALED)
                        for (size_t k = 0; k < formula->expression.names.count; k++)
                                share = least_share(share, values->shares[formula->operands[k]]);
                values->numbers[VALUE_FORMULAS + i] = number;
                values->shares[VALUE_FORMULAS + i] = share;
                cells[i] = real_cell(number, share);
        }
}

/* Most cells are, and a cell that is handed back through calls costs several times one written in place. */
static bool is_plain_count(const struct tally *tally, const struct measure *measure)
{
        const struct source *source = &tally->plan->sources[measure->source];

        return measure->kind == MEASURE_SUM && !(measure->options & OPTIONS_NORMALIZING) &&
               !source->unavailable && source->builtin != BUILTIN_OFF_CPU &&
               tally->sources[measure->source].time != TIME_IN_SCALING;
}

uint32_t tally_fill(const struct tally *tally, const struct extent *extent, struct cell *cells)
{
        const struct plan *plan = tally->plan;
        size_t n_events = plan->n_columns - plan->n_formulas - 1;
        struct row row = { .tally = tally, .extent = extent };

        for (size_t i = 0; i < n_events; i++) {
                const struct measure *measure = &plan->columns[i];
                if (is_plain_count(tally, measure))
                        cells[i] = cell_count(tally->sources[measure->source].value);
                else
                        cells[i] = event_cell(&row, measure);
        }

        struct values values;
        for (size_t i = 0; i < plan->n_inputs; i++)
                set_value(&values, VALUE_INPUTS + i, cells[plan->inputs[i]]);
        fill_formulas(&row, &values, cells + n_events, plan->n_formulas);

        cells[plan->n_columns - 1] = cell_count(extent->time);
        return row.status;
}

int tally_check_source(const struct tally *tally, size_t source, struct error *error)
{
        const struct source *about = &tally->plan->sources[source];

        if (about->unavailable) {
                *error = *about->unavailable;
                return -ENODATA;
        }
        wide_t pending = tally_sum(tally, source).pending;
        if (pending == 0)
                return 0;
        if (about->builtin != BUILTIN_NONE || pending == TIME_UNSEEN) {
                /* Unseen work concerns every event, and one note is enough. */
                error_set(error, -ENODATA,
                          "%s was not counted for threads that the fd engine met too late, or that had no "
                          "counter",
                          pending == TIME_UNSEEN ? "work" : about->event);
                return error_remedy(error, -ENODATA,
                                    "use the BPF engine; 'perfctl doctor' says what it needs and has lost");
        }
        error_set(error, -ENODATA,
                  "%s never ran: other events held the hardware counters, or descriptors ran out",
                  about->event);
        return error_remedy(error, -ENODATA, "count for longer, or fewer hardware events at once");
}

int tally_note_reasons(const struct tally *tally, struct strings *notes)
{
        for (size_t i = 0; i < plan_source_count(tally_plan(tally)); i++) {
                struct error reason;
                if (tally_check_source(tally, i, &reason) == 0)
                        continue;
                if (!strings_contain(notes, reason.message) && strings_add(notes, reason.message) < 0)
                        return -ENOMEM;
                if (reason.remedy[0] && !strings_contain(notes, reason.remedy) &&
                    strings_add(notes, reason.remedy) < 0)
                        return -ENOMEM;
        }
        return 0;
}

static int explain_event(const struct row *row, const struct measure *measure, struct error *error)
{
        const char *name = measure->column.name;

        int r = tally_check_source(row->tally, measure->source, error);
        if (r == 0 && measure->cycles != NO_SOURCE)
                r = tally_check_source(row->tally, measure->cycles, error);
        if (r < 0)
                return r;

        if (measure->kind == MEASURE_PERCENTILE)
                return error_set(error, -ENODATA, "%s has no value: no span has ended in the window", name);
        const char *divisor = measure->cycles == NO_SOURCE ? "time" : "cycles";
        if (measure->options & OPTION_BIT(OPTION_AVERAGE) && row->extent->threads == 0)
                divisor = "threads";
        return error_set(error, -ENODATA, "%s has no value: the row has no %s to divide by", name, divisor);
}

/* Follows the first operand that is NA, down to an event or to the formula that is itself at fault. */
static int explain_formula(struct row *row, const struct cell *formulas, size_t index, struct error *error)
{
        const struct plan *plan = row->tally->plan;
        const struct formula *formula = &plan->formulas[index];

        for (size_t i = 0; i < formula->expression.names.count;) {
                uint32_t operand = formula->operands[i++];

                if (operand >= VALUE_INPUTS) {
                        const struct measure *input = &plan->columns[plan->inputs[operand - VALUE_INPUTS]];
                        if (event_cell(row, input).kind == CELL_NA)
                                return explain_event(row, input, error);
                } else if (operand >= VALUE_FORMULAS && formulas[operand - VALUE_FORMULAS].kind == CELL_NA) {
                        formula = &plan->formulas[operand - VALUE_FORMULAS];
                        i = 0;
                }
        }
        return error_set(error, -ENODATA, "%s has no value: its formula divides by zero or overflows",
                         formula->tag);
}

static struct cell measure_cell(struct row *row, const struct measure *measure, struct cell *formulas)
{
        const struct plan *plan = row->tally->plan;
        struct values values;

        if (measure->kind == MEASURE_TIME)
                return cell_count(row->extent->time);
        if (measure->kind != MEASURE_FORMULA)
                return event_cell(row, measure);

        for (size_t i = 0; i < plan->n_inputs; i++)
                set_value(&values, VALUE_INPUTS + i, event_cell(row, &plan->columns[plan->inputs[i]]));
        fill_formulas(row, &values, formulas, (size_t) measure->formula + 1);
        return formulas[measure->formula];
}

uint32_t tally_fill_one(const struct tally *tally, const struct extent *extent, const struct measure *measure,
                        struct cell *cell)
{
        struct cell formulas[PLAN_FORMULAS_MAX];
        struct row row = { .tally = tally, .extent = extent };

        *cell = measure_cell(&row, measure, formulas);
        return cell->kind == CELL_NA ? row.status & STATUS_NA : cell->share > 0 ? STATUS_SCALED : 0;
}

int tally_measure(const struct tally *tally, const struct extent *extent, const struct measure *measure,
                  struct cell *ret, struct error *error)
{
        struct cell formulas[PLAN_FORMULAS_MAX];
        struct row row = { .tally = tally, .extent = extent };

        const struct cell cell = measure_cell(&row, measure, formulas);
        if (cell.kind == CELL_NA)
                return measure->kind == MEASURE_FORMULA
                               ? explain_formula(&row, formulas, measure->formula, error)
                               : explain_event(&row, measure, error);
        *ret = cell;
        return 0;
}
