#include "metric/report.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "sheet/json.h"
#include "sheet/value.h"

/* The worst comes last, next to the verdict. */
static const enum verdict order[] = { VERDICT_PASSED, VERDICT_MISSING, VERDICT_FAILED };

int report_format_from_name(const char *name, enum report_format *ret, struct error *error)
{
        static const char *const names[] = {
                [REPORT_PRINTF] = "printf", [REPORT_JSON] = "json", [REPORT_TAP] = "tap"
        };

        for (size_t i = 0; i < ELEMENTSOF(names); i++)
                if (streq(name, names[i])) {
                        *ret = (enum report_format) i;
                        return 0;
                }
        error_set(error, -EINVAL, "a report has no format '%.64s'", name);
        return error_remedy(error, -EINVAL, "use -f printf, json or tap");
}

static void add_number(double number, const struct notation *notation, const char *missing,
                       struct buffer *out)
{
        if (!isfinite(number))
                buffer_puts(out, missing);
        else if (number >= 0 && number < 0x1p64 && number == floor(number))
                value_add_count(out, (uint64_t) number, notation->group);
        else
                value_add_real(out, number, notation);
}

static void add_start(const struct step_mark *step, struct buffer *out)
{
        value_add_timestamp(out, step->start, step->start % NSEC_PER_SEC != 0);
}

static void add_evidence(const struct evidence *evidence, struct buffer *out)
{
        static const struct notation notation = {
                .point = '.', .group = ',', .significant = 6, .for_people = true
        };

        text_add_printable(out, *evidence->row ? evidence->row : "total");
        if (evidence->step.number > 0)
                buffer_printf(out, ", step %" PRIu64, evidence->step.number);
        if (evidence->step.start > 0) {
                buffer_puts(out, " at ");
                add_start(&evidence->step, out);
        }
        for (size_t i = 0; i < evidence->n_values; i++) {
                buffer_puts(out, i > 0 ? ", " : ": ");
                text_add_printable(out, evidence->names[i]);
                buffer_puts(out, " = ");
                add_number(evidence->values[i], &notation, "NA", out);
        }
        if (evidence->n_steps > 1 && evidence->n_alike > 0)
                buffer_printf(out, " (%" PRIu64 " of %" PRIu64 " steps)", evidence->n_alike,
                              evidence->n_steps);
        else if (evidence->n_steps > 1)
                buffer_printf(out, " (%" PRIu64 " steps)", evidence->n_steps);
}

static void add_title(const struct finding *finding, struct buffer *out)
{
        if (finding->name) {
                text_add_printable(out, finding->name);
                buffer_puts(out, ": ");
        }
        text_add_printable(out, finding->expression);
}

static void add_details(const struct finding *finding, const char *indent, struct buffer *out)
{
        const uint64_t *rows = finding->rows;
        uint64_t n_rows = rows[VERDICT_PASSED] + rows[VERDICT_MISSING] + rows[VERDICT_FAILED];

        for (size_t i = 0; i < finding->n_evidence && (finding->verdict != VERDICT_PASSED || n_rows == 1);
             i++) {
                buffer_puts(out, indent);
                add_evidence(&finding->evidence[i], out);
                buffer_putc(out, '\n');
        }
        if (n_rows > 1)
                buffer_printf(out, "%srows: %" PRIu64 " passed, %" PRIu64 " failed, %" PRIu64 " missing\n",
                              indent, rows[VERDICT_PASSED], rows[VERDICT_FAILED], rows[VERDICT_MISSING]);
        for (size_t i = 0; i < finding->reasons.count; i++) {
                buffer_puts(out, indent);
                text_add_printable(out, finding->reasons.items[i]);
                buffer_putc(out, '\n');
        }
}

static void add_verdict(enum verdict verdict, bool color, struct buffer *out)
{
        static const int colors[] = { [VERDICT_PASSED] = 32, [VERDICT_MISSING] = 33, [VERDICT_FAILED] = 31 };

        if (color)
                buffer_printf(out, "\033[%dm%s\033[0m", colors[verdict], verdict_name(verdict));
        else
                buffer_puts(out, verdict_name(verdict));
}

static void add_totals(const struct findings *findings, bool color, struct buffer *out)
{
        buffer_puts(out, "Result: ");
        add_verdict(findings->verdict, color, out);
        buffer_printf(out, " (%zu passed, %zu failed, %zu missing", findings_count(findings, VERDICT_PASSED),
                      findings_count(findings, VERDICT_FAILED), findings_count(findings, VERDICT_MISSING));
        if (findings->needed != findings->count)
                buffer_printf(out, "; %" PRIu64 " must pass", findings->needed);
        buffer_puts(out, ")\n");
}

static void render_printf(const struct findings *findings, bool color, struct buffer *out)
{
        for (size_t group = 0; group < ELEMENTSOF(order); group++)
                for (size_t i = 0; i < findings->count; i++) {
                        const struct finding *finding = &findings->items[i];
                        if (finding->verdict != order[group])
                                continue;
                        add_verdict(finding->verdict, color, out);
                        buffer_puts(out, finding->verdict == VERDICT_MISSING ? "  " : "   ");
                        add_title(finding, out);
                        buffer_putc(out, '\n');
                        add_details(finding, "           ", out);
                }
        add_totals(findings, color, out);
}

/* In a description, # would start a directive. */
static void add_tap_title(const struct finding *finding, struct buffer *out)
{
        _cleanup_(buffer_done) struct buffer title = { 0 };

        add_title(finding, &title);
        out->failed |= title.failed;
        for (const char *at = buffer_text(&title); *at; at++) {
                if (*at == '#' || *at == '\\')
                        buffer_putc(out, '\\');
                buffer_putc(out, *at);
        }
}

/* A TAP reader comes to the same verdict as the exit status: what the threshold excuses is skipped. */
static void render_tap(const struct findings *findings, struct buffer *out)
{
        bool excused = findings->verdict == VERDICT_PASSED;

        buffer_printf(out, "TAP version 13\n1..%zu\n", findings->count);
        for (size_t i = 0; i < findings->count; i++) {
                const struct finding *finding = &findings->items[i];
                bool passed = finding->verdict == VERDICT_PASSED;

                buffer_printf(out, "%sok %zu - ", passed || excused ? "" : "not ", i + 1);
                add_tap_title(finding, out);
                if (!passed)
                        buffer_printf(out, excused ? " # SKIP %s, but enough others passed" : "\n# %s",
                                      verdict_name(finding->verdict));
                buffer_putc(out, '\n');
                add_details(finding, "# ", out);
        }
        buffer_puts(out, "# ");
        add_totals(findings, false, out);
}

static void add_json_evidence(const struct evidence *evidence, struct buffer *out)
{
        buffer_puts(out, "{\"row\":");
        json_add_text(*evidence->row ? evidence->row : "total", out);
        buffer_printf(out, ",\"steps\":%" PRIu64, evidence->n_steps);
        if (evidence->step.number > 0)
                buffer_printf(out, ",\"step\":%" PRIu64 ",\"time\":%" PRIu64, evidence->step.number,
                              evidence->step.length);
        if (evidence->step.start > 0) {
                buffer_puts(out, ",\"time_utc\":\"");
                add_start(&evidence->step, out);
                buffer_putc(out, '"');
        }
        if (evidence->n_alike > 0)
                buffer_printf(out, ",\"alike\":%" PRIu64, evidence->n_alike);
        buffer_puts(out, ",\"values\":{");
        for (size_t i = 0; i < evidence->n_values; i++) {
                buffer_puts(out, i > 0 ? "," : "");
                json_add_text(evidence->names[i], out);
                buffer_putc(out, ':');
                add_number(evidence->values[i], &NOTATION_PLAIN, "null", out);
        }
        buffer_puts(out, "}}");
}

static void add_json_finding(const struct finding *finding, struct buffer *out)
{
        buffer_putc(out, '{');
        if (finding->name) {
                buffer_puts(out, "\"name\":");
                json_add_text(finding->name, out);
                buffer_putc(out, ',');
        }
        buffer_puts(out, "\"expression\":");
        json_add_text(finding->expression, out);
        buffer_puts(out, ",\"rows\":{");
        for (size_t i = 0; i < ELEMENTSOF(order); i++)
                buffer_printf(out, "%s\"%s\":%" PRIu64, i > 0 ? "," : "", verdict_name(order[i]),
                              finding->rows[order[i]]);
        buffer_puts(out, "},\"evidence\":[");
        for (size_t i = 0; i < finding->n_evidence; i++) {
                buffer_puts(out, i > 0 ? "," : "");
                add_json_evidence(&finding->evidence[i], out);
        }
        buffer_puts(out, "],\"reasons\":[");
        for (size_t i = 0; i < finding->reasons.count; i++) {
                buffer_puts(out, i > 0 ? "," : "");
                json_add_text(finding->reasons.items[i], out);
        }
        buffer_puts(out, "]}");
}

static void render_json(const struct findings *findings, struct buffer *out)
{
        buffer_printf(out, "{\"verdict\":\"%s\",\"needed\":%" PRIu64, verdict_name(findings->verdict),
                      findings->needed);
        for (size_t group = 0; group < ELEMENTSOF(order); group++) {
                const char *separator = "";

                buffer_printf(out, ",\"%s\":[", verdict_name(order[group]));
                for (size_t i = 0; i < findings->count; i++)
                        if (findings->items[i].verdict == order[group]) {
                                buffer_puts(out, TAKE(separator, ","));
                                add_json_finding(&findings->items[i], out);
                        }
                buffer_putc(out, ']');
        }
        buffer_puts(out, "}\n");
}

void report_render(const struct findings *findings, const struct report_style *style, struct buffer *out)
{
        if (style->format == REPORT_JSON)
                render_json(findings, out);
        else if (style->format == REPORT_TAP)
                render_tap(findings, out);
        else
                render_printf(findings, style->color, out);
}

void report_add_summary(const struct findings *findings, struct buffer *out)
{
        for (size_t i = 0; i < findings->count; i++) {
                const struct finding *finding = &findings->items[i];
                if (finding->verdict != findings->verdict)
                        continue;

                add_title(finding, out);
                if (finding->n_evidence > 0) {
                        buffer_puts(out, "; ");
                        add_evidence(&finding->evidence[0], out);
                }
                if (finding->reasons.count > 0) {
                        buffer_puts(out, "; ");
                        text_add_printable(out, finding->reasons.items[0]);
                }
                return;
        }
}
