/* An event list and its formulas, compiled: the sources to count, and the columns made from them. */
#pragma once

#include "base/cpus.h"
#include "base/strings.h"
#include "sheet/sheet.h"

enum {
        PLAN_ITEMS_MAX = 64,
        PLAN_FORMULAS_MAX = 64,
};

/* Events that an engine may know without a perf counter. Only the plain event is one: cs:u is not. */
enum builtin {
        BUILTIN_NONE,
        BUILTIN_TASK_CLOCK, /* and cpu-clock */
        BUILTIN_CONTEXT_SWITCHES,
        BUILTIN_CPU_MIGRATIONS,
        BUILTIN_VOLUNTARY_SWITCHES,
        BUILTIN_INVOLUNTARY_SWITCHES,
        BUILTIN_RUNQUEUE_WAIT,
        BUILTIN_OFF_CPU, /* is fed with time on a CPU: the column is the rest of the threads' lifetime */
};

/* One thing to count. Several columns may share it. */
struct source {
        char *event; /* without tag and options; an alias is replaced by the usual name */
        enum builtin builtin;
        uint32_t group;    /* sources that share a number above 0 should be on the PMU together */
        struct cpus *cpus; /* counts only there; NULL for everywhere */
        bool latency;      /* also wants the single spans */
        /* Why it is NA, or NULL. Set through plan_mark_unavailable() by whoever opens the counters. */
        struct error *unavailable;
};

/* What the @cpu and @node options may name. */
struct topology {
        struct cpus cpus;
        size_t n_nodes;
        struct topology_node {
                uint32_t number;
                struct cpus cpus;
        } * nodes;
};

struct plan_spec {
        const struct strings *events;        /* lists as typed; none means the default list */
        const struct strings *metrics;       /* TAG=FORMULA, or the name of a known metric or set */
        const struct strings *known_metrics; /* NAME=FORMULA from the user's config; may be NULL */
        const struct topology *topology;     /* NULL refuses @cpu and @node */
        bool hardware_defaults;              /* the default list gains cycles and instructions */
        bool user_only;                      /* the defaults that need it are tagged :u */
        bool no_latency;                     /* refuses @latency */
};

enum measure_kind {
        MEASURE_SUM,
        MEASURE_PERCENTILE,
        MEASURE_FORMULA,
        MEASURE_TIME,
};

#define NO_SOURCE SIZE_MAX

/* How one value is made from a tally: a column of the plan, or a query. It borrows from the plan. */
struct measure {
        struct column column; /* a query with options has the name of the event that they apply to */
        enum measure_kind kind;
        uint32_t options; /* OPTION_BIT()s */
        size_t source;    /* NO_SOURCE for a formula and for `time` */
        size_t cycles;    /* the source that @utilization divides by, or NO_SOURCE */
        uint32_t percent; /* of a percentile; 100 is the maximum */
        uint32_t formula;
};

struct plan;

int plan_new(const struct plan_spec *spec, struct plan **ret, struct error *error);
void plan_free(struct plan *plan);
DEFINE_CLEANUP(struct plan *, plan_free)

size_t plan_source_count(const struct plan *plan);
const struct source *plan_source(const struct plan *plan, size_t index);
int plan_mark_unavailable(struct plan *plan, size_t source, const struct error *reason);

/* Adds the events, the formulas and `time` to a sheet: plan_column_count() columns. */
size_t plan_column_count(const struct plan *plan);
int plan_add_columns(const struct plan *plan, struct sheet *sheet);
const struct measure *plan_column(const struct plan *plan, size_t index);
/* By its tag, or NULL. */
const struct measure *plan_find_column(const struct plan *plan, const char *name, size_t length);

/* Looks up an event id or tag, or an event of the plan with @rate, @average or @utilization. */
int plan_query(const struct plan *plan, const char *query, struct measure *ret, struct error *error);
/* The source behind a @latency item, by its tag, one of its columns or its event. */
int plan_find_histogram(const struct plan *plan, const char *tag, size_t *ret_source, struct error *error);
