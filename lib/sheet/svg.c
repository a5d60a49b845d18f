/* Draws a chart. Coordinates are integers, so the locale changes no byte. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "sheet/chart-internal.h"
#include "sheet/value.h"

enum {
        WIDTH = 1000,
        LEFT = 80,
        RIGHT = 960,
        TOP = 60,
        BOTTOM = 380,
        LEGEND_TOP = BOTTOM + 62,
        LEGEND_LINE = 20,
        LEGEND_CHARACTERS = 100,
        FINE = 10, /* bands are drawn in tenths of a pixel */
        TIME_TICKS_MAX = 8,
};

#define REST_COLOR "#bab0ac"
#define HOLE_FILL "url(#hole)"

static const char *const colors[] = { "#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#76b7b2",
                                      "#edc948", "#b07aa1", "#9c755f", "#ff9da7", "#2f4b7c" };

struct canvas {
        const struct chart *chart;
        struct buffer *out;
        size_t n_bins;
        double ceiling;           /* the rate at the top of the plot */
        double floor[CHART_BINS]; /* the rate on which the next band stands */
        int legend_lines;
};

static void add_text(struct buffer *out, const char *text, size_t characters)
{
        _cleanup_(buffer_done) struct buffer printable = { 0 };
        text_add_printable(&printable, text);
        out->failed |= printable.failed;

        for (text = buffer_text(&printable); *text && characters > 0; characters--) {
                uint32_t character;
                size_t length = text_decode(text, &character);
                if (character == '<' || character == '>' || character == '&')
                        buffer_printf(out, "&#%u;", character);
                else if (character == 0xfffe || character == 0xffff) /* XML forbids these */
                        buffer_printf(out, "\\u%x", character);
                else
                        buffer_add(out, text, length);
                text += length;
        }
        if (*text)
                buffer_puts(out, "…");
}

static void add_number(struct buffer *out, double number, bool for_people)
{
        static const char *const prefixes[] = { "", "k", "M", "G", "T", "P" };
        size_t prefix = 0;

        for (; number >= 1000 && prefix + 1 < ELEMENTSOF(prefixes); prefix++)
                number /= 1000;
        value_add_real(out, number,
                       &(struct notation){ .point = '.', .significant = 3, .for_people = for_people });
        buffer_puts(out, prefixes[prefix]);
}

static double rate(const struct chart *chart, double amount, double observed)
{
        return observed > 0 ? amount / observed * (chart->of_time ? 1 : (double) NSEC_PER_SEC) : 0;
}

static const char *unit_name(const struct chart *chart)
{
        if (!chart->of_time)
                return "per second";
        return strstr(chart->tag, "task-clock") || strstr(chart->tag, "cpu-clock") ? "CPUs"
                                                                                   : "seconds per second";
}

static long x_of_step(const struct chart *chart, double step)
{
        return lround(FINE * (LEFT + (RIGHT - LEFT) * MIN(step / (double) chart->n_steps, 1)));
}

static long x_of_bin(const struct chart *chart, size_t bin)
{
        return x_of_step(chart, (double) (bin * chart->steps_per_bin));
}

static long y_of(const struct canvas *canvas, double value)
{
        return lround(FINE * (BOTTOM - (BOTTOM - TOP) * value / canvas->ceiling));
}

static double highest_rate(const struct canvas *canvas)
{
        const struct chart *chart = canvas->chart;
        double highest = 0;

        for (size_t i = 0; i < canvas->n_bins; i++) {
                double sum = chart->rest[i];
                for (const struct band *band = chart->bands; band; band = band->hh.next)
                        sum += band->bins[i];
                highest = MAX(highest, rate(chart, sum, chart->observed[i]));
        }
        return highest > 0 ? highest : 1;
}

static void draw_value_axis(struct canvas *canvas)
{
        double highest = highest_rate(canvas), tick = pow(10, floor(log10(highest / 6)));
        tick *= highest / tick <= 6 ? 1 : highest / tick <= 12 ? 2 : highest / tick <= 30 ? 5 : 10;
        long ticks = lround(ceil(highest / tick));
        canvas->ceiling = tick * (double) ticks;

        for (long i = 0; i <= ticks; i++) {
                long y = y_of(canvas, tick * (double) i) / FINE;
                buffer_printf(canvas->out,
                              "<path d='M%d %ldH%d' stroke='#ddd'/><text x='%d' y='%ld' text-anchor='end'>",
                              LEFT - 4, y, RIGHT, LEFT - 8, y + 4);
                add_number(canvas->out, tick * (double) i, tick < 0.01);
                buffer_puts(canvas->out, "</text>\n");
        }
        buffer_printf(canvas->out,
                      "<text transform='translate(20 %d)rotate(-90)' text-anchor='middle'>%s</text>\n",
                      (TOP + BOTTOM) / 2, unit_name(canvas->chart));
}

static uint64_t time_tick(uint64_t span)
{
        static const uint32_t seconds[] = { 1,   2,   5,    10,   15,   30,    60,    120,   300,
                                            600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400 };
        uint64_t tick = 0;

        for (size_t i = 0; i < ELEMENTSOF(seconds) && (!tick || span / tick > TIME_TICKS_MAX); i++)
                tick = seconds[i] * NSEC_PER_SEC;
        while (span / tick > TIME_TICKS_MAX)
                tick *= 2;
        return tick;
}

static void add_time(struct buffer *out, uint64_t ns, const char *format)
{
        time_t seconds = (time_t) (ns / NSEC_PER_SEC);
        struct tm utc;
        char text[64];

        buffer_add(out, text, strftime(text, sizeof(text), format, gmtime_r(&seconds, &utc)));
}

static void draw_time_axis(const struct canvas *canvas)
{
        const struct chart *chart = canvas->chart;
        const uint64_t day = 86400 * NSEC_PER_SEC, span = chart->n_steps * chart->step,
                       tick = time_tick(span);

        for (uint64_t offset = (tick - chart->origin % tick) % tick; offset <= span; offset += tick) {
                uint64_t at = chart->origin + offset;
                long x = x_of_step(chart, (double) offset / (double) chart->step) / FINE;
                buffer_printf(canvas->out,
                              "<path d='M%ld %dv5' stroke='#333'/><text x='%ld' y='%d' text-anchor='middle'>",
                              x, BOTTOM, x, BOTTOM + 19);
                add_time(canvas->out, at, at % day == 0 ? "%F" : tick < 60 * NSEC_PER_SEC ? "%T" : "%R");
                buffer_puts(canvas->out, "</text>\n");
        }
        buffer_printf(canvas->out,
                      "<path d='M%d %dV%dH%d' fill='none' stroke='#333'/>\n"
                      "<text x='%d' y='%d' text-anchor='middle'>time (UTC)</text>\n",
                      LEFT, TOP, BOTTOM, RIGHT, (LEFT + RIGHT) / 2, BOTTOM + 38);
}

/* Leaves a text element open for the name. */
static void start_legend_line(struct canvas *canvas, const char *fill)
{
        int y = LEGEND_TOP + LEGEND_LINE * canvas->legend_lines++;
        buffer_printf(canvas->out,
                      "<rect x='%d' y='%d' width='14' height='14' fill='%s'/><text x='%d' y='%d'>", LEFT,
                      y - 11, fill, LEFT + 22, y);
}

static void draw_band(struct canvas *canvas, const double *bins, const char *fill, const char *name,
                      bool at_least)
{
        const struct chart *chart = canvas->chart;
        struct buffer *out = canvas->out;
        double total = 0, observed = 0;

        /* Back along the band below, then forward along its own top. */
        buffer_printf(out, "<path transform='scale(.1)' fill='%s' d='M%d %d", fill, RIGHT * FINE,
                      BOTTOM * FINE);
        for (size_t i = canvas->n_bins; i-- > 0;)
                buffer_printf(out, "V%ldH%ld", y_of(canvas, canvas->floor[i]), x_of_bin(chart, i));
        for (size_t i = 0; i < canvas->n_bins; i++) {
                canvas->floor[i] += rate(chart, bins[i], chart->observed[i]);
                buffer_printf(out, "V%ldH%ld", y_of(canvas, canvas->floor[i]), x_of_bin(chart, i + 1));
                total += bins[i];
                observed += chart->observed[i];
        }
        buffer_puts(out, "Z'><title>");
        add_text(out, name, LEGEND_CHARACTERS);
        buffer_puts(out, "</title></path>\n");

        start_legend_line(canvas, fill);
        add_text(out, name, LEGEND_CHARACTERS);
        buffer_printf(out, "<tspan dx='12' fill='#666'>mean %s", at_least ? "at least " : "");
        add_number(out, rate(chart, total, observed), true);
        buffer_printf(out, " %s</tspan></text>\n", unit_name(chart));
}

static void draw_bands(struct canvas *canvas)
{
        _cleanup_(buffer_done) struct buffer name = { 0 };
        size_t rank = 0;

        for (const struct band *band = canvas->chart->bands; band; band = band->hh.next) {
                buffer_clear(&name);
                for (const char *label = band->labels; *label; label += strlen(label) + 1)
                        buffer_printf(&name, "%s%s", label == band->labels ? "" : " › ", label);
                draw_band(canvas, band->bins, colors[rank++], name.length > 0 ? name.data : "total",
                          band->partial);
        }
        if (canvas->chart->folded)
                draw_band(canvas, canvas->chart->rest, REST_COLOR, "all other pools", false);
        canvas->out->failed |= name.failed;
}

static void draw_holes(struct canvas *canvas)
{
        const struct chart *chart = canvas->chart;
        bool any = false;

        for (size_t first = 0, end; first < canvas->n_bins; first = end + 1) {
                for (end = first; end < canvas->n_bins && chart->holed[end];)
                        end++;
                if (end == first)
                        continue;
                long left = x_of_bin(chart, first) / FINE, right = x_of_bin(chart, end) / FINE;
                buffer_printf(canvas->out,
                              "<rect class='gap' x='%ld' y='%d' width='%ld' height='%d' fill='%s'/>\n", left,
                              TOP, MAX(right - left, 1), BOTTOM - TOP, HOLE_FILL);
                any = true;
        }
        if (any) {
                start_legend_line(canvas, HOLE_FILL);
                buffer_puts(canvas->out, "gap: not counted, in whole or in part</text>\n");
        }
}

static void draw_heading(const struct chart *chart, struct buffer *out)
{
        buffer_printf(out, "<text x='%d' y='26' font-size='16' font-weight='bold'>", LEFT);
        add_text(out, chart->tag, LEGEND_CHARACTERS / 2);
        buffer_puts(out, chart->watch ? " of watch " : "");
        add_text(out, chart->watch ?: "", LEGEND_CHARACTERS / 2);
        buffer_printf(out, "</text>\n<text x='%d' y='45' fill='#666'>", LEFT);
        if (chart->n_steps == 0) {
                buffer_puts(out, "no data");
        } else {
                add_time(out, chart->origin, "%F %T to ");
                add_time(out, chart->origin + chart->n_steps * chart->step, "%F %T UTC, in means over ");
                value_add_real(out, (double) (chart->steps_per_bin * chart->step) / NSEC_PER_SEC,
                               &NOTATION_PLAIN);
                buffer_puts(out, " s");
        }
        if (chart->status != 0) {
                buffer_puts(out, "; status: ");
                value_add_status(out, chart->status);
        }
        buffer_puts(out, "</text>\n");
}

int chart_render_svg(struct chart *chart, struct buffer *out)
{
        chart_fold(chart, ELEMENTSOF(colors));
        struct canvas canvas = { .chart = chart, .out = out, .n_bins = chart_bin_count(chart) };
        int height = LEGEND_TOP + LEGEND_LINE * ((int) HASH_COUNT(chart->bands) + chart->folded + 1);

        buffer_printf(out,
                      "<?xml version='1.0' encoding='UTF-8'?>\n"
                      "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
                      "font-family='sans-serif' font-size='12' fill='#222'>\n"
                      "<defs><pattern id='hole' width='6' height='6' patternUnits='userSpaceOnUse'>"
                      "<path d='M0 6L6 0' stroke='#888'/></pattern></defs>\n"
                      "<rect width='100%%' height='100%%' fill='#fff'/>\n",
                      WIDTH, height, WIDTH, height);
        draw_heading(chart, out);
        if (chart->n_steps > 0) {
                draw_value_axis(&canvas);
                draw_bands(&canvas);
                draw_holes(&canvas);
                draw_time_axis(&canvas);
        }
        buffer_puts(out, "</svg>\n");
        return out->failed ? -ENOMEM : 0;
}
