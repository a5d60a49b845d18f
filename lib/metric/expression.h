/* Arithmetic on numbers and names, and conditions on it. What a name stands for is the caller's business. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

enum {
        EXPRESSION_DEPTH_MAX = 64, /* parentheses and signs inside one another */
        EXPRESSION_NAMES_MAX = 256,
};

enum node_kind {
        NODE_NUMBER,
        NODE_NAME,
        NODE_NEGATE,
        NODE_ADD,
        NODE_SUBTRACT,
        NODE_MULTIPLY,
        NODE_DIVIDE,

        /* Only in a condition. True is 1, false is 0, and NaN is missing. */
        NODE_LESS,
        NODE_AT_MOST,
        NODE_GREATER,
        NODE_AT_LEAST,
        NODE_EQUAL,
        NODE_UNEQUAL,
        NODE_NEAR,
        NODE_NOT,
        NODE_AND,
        NODE_OR,

        /* Functions of a series, which check.h gives their meaning. */
        NODE_ALL,
        NODE_ANY,
        NODE_IS_NUMBER,
        NODE_AVG,
        NODE_MIN,
        NODE_MAX,
        NODE_SUM,
};

/* A node follows its children, so a subtree is the run of nodes from `first` to its root. The last child
 * is the node before, and each child's elder is the node before its `first`. */
struct node {
        enum node_kind kind;
        uint32_t first;
        uint32_t offset; /* in the text */
        uint32_t name;   /* index into the names */
        union {
                double number;
                uint32_t slot; /* of a name: index into the values */
                uint32_t end;  /* of a function: just past its ')' in the text */
        };
};

/* All zeroes is no expression. */
struct expression {
        struct node *nodes; /* the root is last */
        size_t n_nodes, capacity;
        struct strings names; /* each once */
};

/* Parses from `offset` to the end. Positions in errors and nodes count from the start of `text`. */
int expression_parse(const char *text, size_t offset, struct expression *ret, struct error *error);
/* The same for a check's wider grammar. Whether numbers and conditions stand where they should is not
 * looked at. */
int expression_parse_condition(const char *text, struct expression *ret, struct error *error);
void expression_done(struct expression *expression);

/* Makes a name read another slot than its own index, so that expressions can share their values. */
void expression_bind(struct expression *expression, size_t name, uint32_t slot);
/* `values` go by slot. NaN stands for NA: it spreads, and a zero divisor or an overflow gives it. */
double expression_evaluate(const struct expression *expression, const double *values);
/* The same for the subtree of one node. It may hold no function of a series. */
double expression_evaluate_node(const struct expression *expression, size_t root, const double *values);

/* Each of these is decided by one operand if it can be, whatever the missing other might have been. */
static inline double truth_and(double a, double b)
{
        return a == 0 || b == 0 ? 0 : a * b;
}

static inline double truth_or(double a, double b)
{
        return 1 - truth_and(1 - a, 1 - b);
}

bool expression_has(const struct expression *expression, enum node_kind kind);
/* Where a name first stands in the text. */
size_t expression_name_offset(const struct expression *expression, size_t name);
