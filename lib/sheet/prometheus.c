/* The text exposition format. A row's labels are written once and used for each of its samples. */
#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "sheet/family.h"
#include "sheet/names.h"
#include "sheet/value.h"

/* Tells apart rows whose labels are alike, as when a thread id is reused. */
#define REPEAT_LABEL "repeat"
#define STATUS_LABEL "status"

struct family {
        const struct column *column; /* the first that gave it */
        bool of_step;
        const struct sheet *last_sheet;
        const char *name;
        struct buffer samples;
};

struct exposition {
        struct family *families;
        size_t n_families;
        size_t families_capacity;
        struct lookup *family_names;
        struct lookup *series;
        struct buffer labels;    /* of the row at hand, with commas between */
        struct buffer timestamp; /* of the row at hand, after a space */
        struct buffer scratch;
};

/* Where a column's cells go. */
struct route {
        const char *label; /* or else */
        size_t family;
};

static void exposition_done(struct exposition *exposition)
{
        for (size_t i = 0; i < exposition->n_families; i++)
                buffer_done(&exposition->families[i].samples);
        free(exposition->families);
        lookup_done(&exposition->family_names);
        lookup_done(&exposition->series);
        buffer_done(&exposition->labels);
        buffer_done(&exposition->timestamp);
        buffer_done(&exposition->scratch);
}

/* Quotes are escaped in a label's value, but not in a help text. */
static void add_escaped(struct buffer *out, const char *text, const char *special, struct buffer *scratch)
{
        buffer_clear(scratch);
        text_add_printable_lines(scratch, text);
        out->failed |= scratch->failed;

        for (text = buffer_text(scratch);; text++) {
                size_t plain = strcspn(text, special);
                buffer_add(out, text, plain);
                text += plain;
                if (!*text)
                        return;
                if (*text == '\r' || *text == '\n')
                        buffer_puts(out, *text == '\r' ? "\\\\x0d" : "\\n");
                else
                        buffer_printf(out, "\\%c", *text);
        }
}

static bool belongs(const struct family *family, const struct column *column, bool of_step)
{
        return family->column->kind == column->kind && family->column->unit == column->unit &&
               family->of_step == of_step && streq(family->column->name, column->name);
}

static int find_family(struct exposition *exposition, const struct sheet *sheet, const struct column *column,
                       bool of_step, size_t *ret)
{
        of_step = of_step && column->kind == COLUMN_TOTAL;
        for (*ret = 0; *ret < exposition->n_families; ++*ret) {
                struct family *family = &exposition->families[*ret];
                if (family->last_sheet != sheet && belongs(family, column, of_step)) {
                        family->last_sheet = sheet;
                        return 0;
                }
        }

        struct buffer *stem = &exposition->scratch;
        buffer_clear(stem);
        const char *suffix = family_add_stem(stem, column, of_step);
        const char *name =
                stem->failed ? NULL : names_take(&exposition->family_names, stem->data, "_", suffix);
        if (!name || ARRAY_RESERVE(exposition->families, exposition->families_capacity, *ret + 1) < 0)
                return -ENOMEM;

        exposition->families[exposition->n_families++] =
                (struct family){ .column = column, .of_step = of_step, .last_sheet = sheet, .name = name };
        return 0;
}

static const char *take_label(struct lookup **taken, const char *column, struct buffer *name)
{
        buffer_clear(name);
        if (!(*column >= 'a' && *column <= 'z'))
                buffer_puts(name, "label");
        family_add_words(name, column);
        return name->failed ? NULL : names_take(taken, name->data, "_", "");
}

static int route_columns(struct exposition *exposition, const struct sheet *sheet, struct lookup **labels,
                         struct route *routes)
{
        static const char *const reserved[] = { "le", "quantile", REPEAT_LABEL, STATUS_LABEL };
        size_t count = sheet_column_count(sheet);
        bool of_step = false;

        for (size_t i = 0; i < ELEMENTSOF(reserved); i++)
                if (names_count(labels, reserved[i]) == 0)
                        return -ENOMEM;
        for (size_t i = 0; i < count; i++)
                of_step |= sheet_column(sheet, i)->kind == COLUMN_TIMESTAMP;

        for (size_t i = 0; i < count; i++) {
                const struct column *column = sheet_column(sheet, i);
                if (column->kind == COLUMN_TEXT || column->kind == COLUMN_ID) {
                        routes[i].label = take_label(labels, column->name, &exposition->scratch);
                        if (!routes[i].label)
                                return -ENOMEM;
                } else if (i > 0 && sheet_column(sheet, i - 1)->kind == COLUMN_BUCKET) {
                        routes[i].family = routes[i - 1].family;
                } else if (column->kind != COLUMN_TIMESTAMP &&
                           find_family(exposition, sheet, column, of_step, &routes[i].family) < 0) {
                        return -ENOMEM;
                }
        }
        return 0;
}

static void start_label(struct buffer *out, bool follows, const char *name)
{
        if (follows)
                buffer_putc(out, ',');
        buffer_puts(out, name);
        buffer_puts(out, "=\"");
}

static int set_labels(struct exposition *exposition, const struct sheet *sheet, const struct route *routes,
                      const struct cell *row)
{
        struct buffer *labels = &exposition->labels, *timestamp = &exposition->timestamp;

        buffer_clear(labels);
        buffer_clear(timestamp);
        for (size_t i = 0; i < sheet_column_count(sheet); i++) {
                if (sheet_column(sheet, i)->kind == COLUMN_TIMESTAMP && row[i].kind == CELL_COUNT) {
                        buffer_putc(timestamp, ' ');
                        value_add_count(timestamp, row[i].count / NSEC_PER_MSEC, 0);
                }
                /* To Prometheus an empty label is no label. */
                if (!routes[i].label || !cell_has_value(&row[i]) ||
                    (row[i].kind == CELL_TEXT && !*row[i].text))
                        continue;
                start_label(labels, labels->length > 0, routes[i].label);
                if (row[i].kind == CELL_TEXT)
                        add_escaped(labels, row[i].text, "\\\r\n\"", &exposition->scratch);
                else
                        cell_render_bare(&row[i], labels);
                buffer_putc(labels, '"');
        }

        struct buffer *key = &exposition->scratch;
        buffer_clear(key);
        buffer_puts(key, buffer_text(labels));
        buffer_puts(key, buffer_text(timestamp));
        size_t uses = key->failed ? 0 : names_count(&exposition->series, key->data);
        if (uses > 1) {
                start_label(labels, labels->length > 0, REPEAT_LABEL);
                buffer_printf(labels, "%zu\"", uses);
        }
        return uses == 0 || labels->failed || timestamp->failed ? -ENOMEM : 0;
}

static void add_seconds(struct buffer *out, wide_t nanoseconds)
{
        value_add_count(out, nanoseconds / NSEC_PER_SEC, 0);

        /* The leading 1 keeps the fraction's zeroes, and then gives its place to the point. */
        size_t point = out->length;
        value_add_count(out, NSEC_PER_SEC + nanoseconds % NSEC_PER_SEC, 0);
        if (!out->failed)
                out->data[point] = '.';
}

static void add_value(struct buffer *out, enum unit unit, const struct cell *cell)
{
        bool nanoseconds = unit == UNIT_NANOSECONDS || unit == UNIT_NANOSECONDS_PER_SECOND;

        if (nanoseconds && cell->kind == CELL_COUNT)
                add_seconds(out, cell->count);
        else if (nanoseconds || unit == UNIT_PERCENT)
                value_add_real(out, cell_number(cell) / (nanoseconds ? 1e9 : 100), &NOTATION_PLAIN);
        else
                cell_render_bare(cell, out);
}

/* In the status family the cell holds one word, which becomes a label. */
static void add_sample(const struct exposition *exposition, struct family *family, const struct cell *cell)
{
        struct buffer *out = &family->samples;
        const struct buffer *labels = &exposition->labels;

        buffer_puts(out, family->name);
        buffer_putc(out, '{');
        buffer_add(out, labels->data, labels->length);
        if (family->column->kind == COLUMN_STATUS) {
                start_label(out, labels->length > 0, STATUS_LABEL);
                value_add_status(out, (uint32_t) cell->count);
                buffer_puts(out, "\"} 1");
        } else {
                buffer_puts(out, "} ");
                add_value(out, family->column->unit, cell);
        }
        buffer_add(out, exposition->timestamp.data, exposition->timestamp.length);
        buffer_putc(out, '\n');
}

static void add_histogram_sample(const struct exposition *exposition, struct family *family,
                                 const char *suffix, uint64_t bound, const struct cell *cell)
{
        struct buffer *out = &family->samples;

        buffer_puts(out, family->name);
        buffer_puts(out, suffix);
        buffer_add(out, exposition->labels.data, exposition->labels.length);
        if (bound > 0) {
                start_label(out, exposition->labels.length > 0, "le");
                if (bound == UINT64_MAX)
                        buffer_puts(out, "+Inf");
                else
                        add_seconds(out, bound);
                buffer_putc(out, '"');
        }
        buffer_puts(out, "} ");
        add_value(out, streq(suffix, "_sum{") ? UNIT_NANOSECONDS : UNIT_COUNT, cell);
        buffer_putc(out, '\n');
}

static void add_cell(const struct exposition *exposition, struct family *family, const struct column *column,
                     const struct cell *cell)
{
        if (!cell_has_value(cell) || cell->kind == CELL_TEXT)
                return;
        if (family->column->kind == COLUMN_BUCKET) {
                add_histogram_sample(exposition, family, column->kind == COLUMN_BUCKET ? "_bucket{" : "_sum{",
                                     column->bound, cell);
                if (column->bound == UINT64_MAX)
                        add_histogram_sample(exposition, family, "_count{", 0, cell);
                return;
        }
        if (family->column->kind != COLUMN_STATUS || cell->count == 0) {
                add_sample(exposition, family, cell);
                return;
        }
        for (uint32_t rest = (uint32_t) cell->count; rest != 0; rest &= rest - 1) {
                struct cell word = cell_count(rest & -rest);
                add_sample(exposition, family, &word);
        }
}

static int add_sheet(struct exposition *exposition, const struct sheet *sheet)
{
        size_t count = sheet_column_count(sheet);
        _cleanup_(lookup_done) struct lookup *labels = NULL;
        _cleanup_free_ struct route *routes = calloc(count + 1, sizeof(*routes));
        if (!routes || route_columns(exposition, sheet, &labels, routes) < 0)
                return -ENOMEM;

        for (size_t index = 0; index < sheet_row_count(sheet); index++) {
                const struct cell *row = sheet_walk(sheet, index);
                int r = set_labels(exposition, sheet, routes, row);
                if (r < 0)
                        return r;
                for (size_t i = 0; i < count; i++)
                        if (!routes[i].label && sheet_column(sheet, i)->kind != COLUMN_TIMESTAMP)
                                add_cell(exposition, &exposition->families[routes[i].family],
                                         sheet_column(sheet, i), &row[i]);
        }
        return 0;
}

static void add_help(const struct family *family, struct buffer *scratch, struct buffer *out)
{
        const struct column *column = family->column;

        if (column->help) {
                buffer_puts(out, column->help);
        } else if (column_is_event(column)) {
                buffer_puts(out, column->kind == COLUMN_TOTAL ? "Total of " : "Value of ");
                add_escaped(out, column->name, "\\\r\n", scratch);
                buffer_puts(out, family->of_step ? " in the step." : " in the window.");
        } else if (column->kind == COLUMN_THREADS) {
                buffer_puts(out, "Threads that were in the row during the window.");
        } else if (column->kind == COLUMN_TIME) {
                buffer_puts(out, "Time observed in the window.");
        } else {
                buffer_puts(out, "1 for each word of the row's status: ok, na, scaled, polled, lost or gap.");
        }
}

int sheet_render_prometheus(const struct sheet *const *sheets, size_t count, struct buffer *out)
{
        _cleanup_(exposition_done) struct exposition exposition = { 0 };

        for (size_t i = 0; i < count; i++) {
                int r = add_sheet(&exposition, sheets[i]);
                if (r < 0)
                        return r;
        }

        for (size_t i = 0; i < exposition.n_families; i++) {
                struct family *family = &exposition.families[i];
                if (family->samples.failed)
                        return -ENOMEM;
                if (family->samples.length == 0)
                        continue;
                buffer_printf(out, "# HELP %s ", family->name);
                add_help(family, &exposition.scratch, out);
                buffer_printf(out, "\n# TYPE %s %s\n", family->name,
                              family_type(family->column, family->of_step));
                buffer_add(out, family->samples.data, family->samples.length);
                buffer_done(&family->samples);
        }
        return out->failed ? -ENOMEM : 0;
}
