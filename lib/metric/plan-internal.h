/* A plan's layout, shared by the files that build and read it. */
#pragma once

#include "base/cleanup.h"
#include "base/lookup.h"
#include "metric/expression.h"
#include "metric/option.h"

enum {
        INPUTS_MAX = 1024
};

/* All formulas of a row read one array of numbers, so each cell is converted once. */
enum {
        VALUE_TIME,
        VALUE_THREADS,
        VALUE_FORMULAS,
        VALUE_INPUTS = VALUE_FORMULAS + PLAN_FORMULAS_MAX,
        VALUES_MAX = VALUE_INPUTS + INPUTS_MAX,
};

struct formula {
        char *tag;
        enum unit unit;
        bool user_only; /* it was given :u events in place of the ones that it names */
        struct expression expression;
        uint32_t *operands; /* by the expression's names: where each is among the values */
};

struct plan {
        struct source *sources;
        size_t n_sources, sources_capacity;
        struct measure *columns; /* events, then formulas, then time */
        size_t n_columns, columns_capacity;
        struct formula *formulas;
        size_t n_formulas, formulas_capacity;
        size_t *inputs; /* the event columns that formulas use */
        size_t n_inputs, inputs_capacity;

        /* With @cpu=each there may be thousands of each. */
        struct lookup *columns_by_name, *sources_by_key;

        size_t n_items;
        uint32_t n_groups;
        int32_t next_id;
        uint64_t fixed_ids; /* a bit for each that is taken */
        bool user_only;
};

/* plan.c */

/* The source of an event, under any of its names, on all CPUs. NO_SOURCE if there is none. */
size_t plan_find_source(const struct plan *plan, const char *event);
/* Finds or adds a source. `place` has one value or range, never `each`; `group` may be 0. */
int plan_need_source(struct plan *plan, const char *event, const struct options *place,
                     const struct topology *topology, uint32_t group, size_t *ret);
/* Puts sources on the PMU together, as far as they are hardware events and likely to fit. */
void plan_group_sources(struct plan *plan, size_t a, size_t b);

/* Refuses a name that a sheet's own column has, or another of the plan. It came from `offset` in `text`. */
int plan_check_name(const struct plan *plan, const char *name, const char *text, size_t offset,
                    struct error *error);
/* Copies the name. A column with COLUMN_NO_ID, or a fixed id that is taken, gets the next free one. */
int plan_append_column(struct plan *plan, const struct measure *measure);

/* items.c */

int plan_add_events(struct plan *plan, const struct plan_spec *spec, const char *list, struct error *error);
/* The column of a source with these OPTION_BIT()s, yet without name, id and cycles. */
struct measure plan_sum_measure(const struct plan *plan, size_t source, uint32_t options);

/* formulas.c */

/* Compiles the spec's metrics, brings in their events, and then adds their columns. */
int plan_add_metrics(struct plan *plan, const struct plan_spec *spec, struct error *error);
void formula_done(struct formula *formula);
