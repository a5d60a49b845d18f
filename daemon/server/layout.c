#include "daemon/server/layout.h"

int layout_from_request(const struct request *request, struct layout *ret, struct error *error)
{
        const char *const *values = request->values;
        struct layout layout = {
                .view = VIEW_POOL,
                .sort = values[OPTION_SORT],
                .limit = SIZE_MAX,
                .style = { .decimal_comma = values[OPTION_DECIMAL_COMMA], .bom = values[OPTION_BOM] },
        };

        int r = request_number(request, OPTION_LIMIT, 0, SIZE_MAX, &layout.limit, error);
        if (r >= 0 && values[OPTION_BY])
                r = view_from_name(values[OPTION_BY], &layout.view, error);
        if (r >= 0)
                r = sheet_style_set_format(&layout.style, values[OPTION_FORMAT], error);
        if (r < 0)
                return r;

        if (layout.style.format == FORMAT_PROMETHEUS &&
            (layout.view == VIEW_THREAD || layout.view == VIEW_PROCESS)) {
                error_set(error, -EINVAL, "in Prometheus, --by %s would leave a new series for every id",
                          values[OPTION_BY]);
                return error_remedy(error, -EINVAL, "use --by pool, cgroup or total, or -f csv or json");
        }

        *ret = layout;
        return 0;
}

int layout_for_table(const struct request *request, struct layout *ret, struct error *error)
{
        int r = layout_from_request(request, ret, error);
        if (r < 0)
                return r;

        if (ret->style.format == FORMAT_PROMETHEUS) {
                error_set(error, -EINVAL, "%s has no counters to give to Prometheus", request->verb->name);
                return error_remedy(error, -EINVAL, "use -f printf, csv or json");
        }
        ret->style.fit = true;
        return 0;
}

struct sheet *table_new(const struct column *columns, size_t count)
{
        _cleanup_(sheet_freep) struct sheet *table = sheet_new();

        for (size_t i = 0; table && i < count; i++)
                if (sheet_add_column(table, &columns[i]) < 0)
                        return NULL;
        return TAKE_PTR(table);
}

static int render(struct call *call, const struct sheet *sheet, const struct layout *layout,
                  enum sheet_part part, struct error *error)
{
        if (sheet_render(sheet, &layout->style, part, call_text(call)) < 0)
                return error_memory(error);
        return call_send(call, error);
}

int send_sheet(struct call *call, struct sheet *sheet, const struct layout *layout, enum sheet_part part,
               struct error *error)
{
        int r = sheet_sort(sheet, layout->sort, layout->limit, error);
        return r < 0 ? r : render(call, sheet, layout, part, error);
}

int send_table(struct call *call, struct sheet *table, const struct layout *layout, struct error *error)
{
        if (layout->sort)
                return send_sheet(call, table, layout, SHEET_WHOLE, error);

        sheet_truncate(table, layout->limit);
        return render(call, table, layout, SHEET_WHOLE, error);
}
