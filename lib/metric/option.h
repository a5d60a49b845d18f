/* The options that follow an event: @rate, @average, @utilization, @cpu or @node, and @latency. */
#pragma once

#include "metric/plan.h"
#include "metric/scan.h"

enum option_kind {
        OPTION_RATE,
        OPTION_AVERAGE,
        OPTION_UTILIZATION,
        OPTION_DISAGGREGATION,
        OPTION_LATENCY,
};

#define OPTION_BIT(kind) (UINT32_C(1) << (kind))
#define OPTIONS_NORMALIZING \
        (OPTION_BIT(OPTION_RATE) | OPTION_BIT(OPTION_AVERAGE) | OPTION_BIT(OPTION_UTILIZATION))

enum option_type {
        OPTION_TYPE_NONE,
        OPTION_TYPE_U32,
        OPTION_TYPE_U64,
};

/* One way to write an option. Disaggregation has two. */
struct option_form {
        const char *keyword; /* after the @ */
        const char *symbol;  /* the name of its kind */
        enum option_kind kind;
        enum option_type type; /* an option with a value also takes A-B and `each` */
        uint32_t excludes;     /* OPTION_BIT()s */
        bool by_node;
        const char *meaning;
};

/* A single number if first equals last; else an inclusive range. */
struct option_value {
        uint64_t first, last;
};

/* What can serve options here. */
struct option_support {
        const struct topology *topology; /* NULL if counts cannot be told apart by CPU */
        bool latency;
};

/* The next option that the event takes here: NULL gives the first, and follows the last. */
const struct option_form *option_next(const char *event, const struct option_support *support,
                                      const struct option_form *form);
/* The lowest allowed values that are `from` or above; false if there are none.
 *
 *     for (uint64_t from = 0; option_next_value(form, support, from, &value); from = value.last + 1)
 */
bool option_next_value(const struct option_form *form, const struct option_support *support, uint64_t from,
                       struct option_value *ret);
/* Appends the allowed values as "0-3, 8, each"; nothing for an option that takes none. */
void option_describe_values(const struct option_form *form, const struct option_support *support,
                            struct buffer *out);
/* "u32", "u64" or "none". */
const char *option_type_name(enum option_type type);
/* The unit of a column with these OPTION_BIT()s, whose event has `unit`. */
enum unit option_unit(enum unit unit, uint32_t options);

/* The options of one item. All zeroes is none. */
struct options {
        uint32_t given;                  /* OPTION_BIT()s */
        const struct option_form *place; /* @cpu, @node or NULL */
        struct option_value where;
        bool each;
};

/* Adds the options in `part` of `text`: blanks, or "@..." any number of times. */
int options_parse(const char *text, struct slice part, const char *event,
                  const struct option_support *support, struct options *options, struct error *error);
/* The CPUs that some values of @cpu or @node stand for. */
void option_cpus(const struct option_form *form, const struct topology *topology, struct option_value value,
                 struct cpus *ret);
