/* Chooses among the formats. */
#include "base/suggest.h"
#include "sheet/json.h"
#include "sheet/render.h"

int format_from_name(const char *name, enum format *ret, struct error *error)
{
        static const char *const names[] = {
                [FORMAT_PRINTF] = "printf",
                [FORMAT_CSV] = "csv",
                [FORMAT_JSON] = "json",
                [FORMAT_PROMETHEUS] = "prometheus",
        };
        struct suggestion suggestion = { .typed = name };

        for (size_t i = 0; i < ELEMENTSOF(names); i++) {
                if (streq(name, names[i])) {
                        *ret = (enum format) i;
                        return 0;
                }
                suggest_consider(&suggestion, names[i]);
        }
        error_set(error, -EINVAL, "unknown format '%s'", name);
        error_remedy(error, -EINVAL, "use printf, csv, json or prometheus");
        return suggest_remedy(&suggestion, error, -EINVAL);
}

int sheet_style_set_format(struct sheet_style *style, const char *name, struct error *error)
{
        int r = name ? format_from_name(name, &style->format, error) : 0;
        if (r < 0 || style->format == FORMAT_CSV || !(style->decimal_comma || style->bom))
                return r;

        error_set(error, -EINVAL, "--%s is only for CSV", style->bom ? "bom" : "decimal-comma");
        return error_remedy(error, -EINVAL, "add -f csv");
}

static int render_json(const struct sheet *sheet, const struct sheet_style *style, enum sheet_part part,
                       struct buffer *out)
{
        int r = json_add_start(sheet, part, out);
        if (r >= 0 && (part & SHEET_RESULT))
                r = json_add_rows(sheet, style, false, out);
        buffer_puts(out, part & SHEET_RESULT ? JSON_END_ROWS : JSON_END_HEAD);
        return out->failed ? -ENOMEM : r;
}

int sheet_render(const struct sheet *sheet, const struct sheet_style *style, enum sheet_part part,
                 struct buffer *out)
{
        switch (style->format) {
        case FORMAT_CSV:
                return sheet_render_csv(sheet, style, part, out);
        case FORMAT_JSON:
                return render_json(sheet, style, part, out);
        case FORMAT_PROMETHEUS:
                /* An exposition has no head of its own: each family carries one. */
                return part & SHEET_RESULT ? sheet_render_prometheus(&sheet, 1, out) : 0;
        default:
                return sheet_render_printf(sheet, style, part, out);
        }
}

int sheet_stream_add(struct sheet_stream *stream, const struct sheet *batch, struct buffer *out)
{
        const struct sheet_style *style = &stream->style;
        int r;

        if (style->format == FORMAT_PROMETHEUS && stream->rows > 0 && sheet_row_count(batch) > 0)
                return -EOPNOTSUPP;
        if (style->format == FORMAT_JSON) {
                r = stream->begun ? 0 : json_add_start(batch, SHEET_WHOLE, out);
                if (r >= 0)
                        r = json_add_rows(batch, style, stream->rows > 0, out);
        } else {
                r = sheet_render(batch, style, stream->begun ? SHEET_RESULT : SHEET_WHOLE, out);
        }
        if (r < 0)
                return r;

        stream->begun = true;
        stream->rows += sheet_row_count(batch);
        return 0;
}

int sheet_stream_end(const struct sheet_stream *stream, struct buffer *out)
{
        if (stream->style.format == FORMAT_JSON)
                buffer_puts(out, stream->begun ? JSON_END_ROWS : "{\"columns\":[],\"rows\":[" JSON_END_ROWS);
        return out->failed ? -ENOMEM : 0;
}
