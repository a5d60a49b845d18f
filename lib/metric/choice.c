#include "metric/choice.h"

#include "base/array.h"
#include "metric/list.h"

struct choosing {
        struct choice *choice;
        const struct plan *plan;
};

void choice_done(struct choice *choice)
{
        free(choice->measures);
        strings_done(&choice->names);
        *choice = (struct choice){ 0 };
}

static int add_query(struct choice *choice, const struct plan *plan, const char *query, struct error *error)
{
        struct measure measure;

        int r = plan_query(plan, query, &measure, error);
        if (r < 0 || measure.kind == MEASURE_TIME)
                return r;

        const char *name = strchr(query, '@') ? query : measure.column.name;
        if (strings_contain(&choice->names, name))
                return error_set(error, -EINVAL, "the column '%.64s' is asked for twice", name);
        if (choice->count == PLAN_ITEMS_MAX)
                return error_set(error, -EINVAL, "a query can choose at most %d columns", PLAN_ITEMS_MAX);
        if (strings_add(&choice->names, name) < 0 ||
            ARRAY_RESERVE(choice->measures, choice->capacity, choice->count + 1) < 0)
                return error_memory(error);

        measure.column.name = choice->names.items[choice->count];
        choice->measures[choice->count++] = measure;
        return 0;
}

static int take_item(void *context, const struct item *item, struct error *error)
{
        const struct choosing *choosing = context;
        _cleanup_(buffer_done) struct buffer query = { 0 };

        if (slice_length(item->tag) > 0)
                return error_at(error, item->list, item->offset, "a query cannot give a column a new tag");
        buffer_puts(&query, item->event);
        for (size_t i = 0; i < ELEMENTSOF(item->options); i++)
                if (slice_length(item->options[i]) > 0)
                        buffer_add(&query, item->options[i].start, slice_length(item->options[i]));
        return query.failed ? error_memory(error)
                            : add_query(choosing->choice, choosing->plan, query.data, error);
}

int choice_add(struct choice *choice, const struct plan *plan, const char *list, struct error *error)
{
        if (is_one_of(*list, DIGITS "-"))
                return add_query(choice, plan, list, error);
        return list_parse(list, take_item, &(struct choosing){ choice, plan }, error);
}

size_t choice_column_count(const struct choice *choice, const struct plan *plan)
{
        return choice->count > 0 ? choice->count + 1 : plan_column_count(plan);
}

int choice_add_columns(const struct choice *choice, const struct plan *plan, struct sheet *sheet)
{
        if (choice->count == 0)
                return plan_add_columns(plan, sheet);

        int r = 0;
        for (size_t i = 0; r >= 0 && i < choice->count; i++)
                r = sheet_add_column(sheet, &choice->measures[i].column);
        return r ?: sheet_add_column(sheet, &plan_column(plan, plan_column_count(plan) - 1)->column);
}

uint32_t choice_fill(const struct choice *choice, const struct tally *tally, const struct extent *extent,
                     struct cell *cells)
{
        if (choice->count == 0)
                return tally_fill(tally, extent, cells);

        uint32_t status = 0;
        for (size_t i = 0; i < choice->count; i++)
                status |= tally_fill_one(tally, extent, &choice->measures[i], &cells[i]);
        cells[choice->count] = cell_count(extent->time);
        return status;
}
