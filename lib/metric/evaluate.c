/* The value of a parsed expression. */
#include <float.h>
#include <math.h>

#include "metric/expression.h"

enum {
        /* At each depth, a left operand may wait for each of the five kinds of infix, and two arguments. */
        STACK_SIZE = (EXPRESSION_DEPTH_MAX + 1) * (5 + 2) + 1
};

static double relate(enum node_kind kind, double left, double right)
{
        if (kind == NODE_AND)
                return truth_and(left, right);
        if (kind == NODE_OR)
                return truth_or(left, right);
        if (!isfinite(left) || !isfinite(right))
                return NAN;

        switch (kind) {
        case NODE_LESS:
                return left < right;
        case NODE_AT_MOST:
                return left <= right;
        case NODE_GREATER:
                return left > right;
        case NODE_AT_LEAST:
                return left >= right;
        case NODE_EQUAL:
                return left == right;
        case NODE_UNEQUAL:
                return left != right;
        default:
                return NAN;
        }
}

static double is_near(double value, double target, double margin)
{
        if (!isfinite(value) || !isfinite(target) || !isfinite(margin))
                return NAN;

        /* The edge is inside, though in binary 1.1 - 1 is a little more than 0.1. */
        double rounding = margin > 0 ? DBL_EPSILON * MAX(fabs(value), fabs(target)) : 0;
        return fabs(value - target) <= margin + rounding;
}

double expression_evaluate_node(const struct expression *expression, size_t root, const double *values)
{
        const struct node *last = &expression->nodes[root];
        double stack[STACK_SIZE], *waiting = stack, top = NAN;

        /* NOLINTBEGIN(clang-analyzer-core.*): the parser puts operands before their operator. */
        for (const struct node *node = &expression->nodes[last->first]; node <= last; node++)
                switch (node->kind) {
                case NODE_NUMBER:
                        *waiting++ = top;
                        top = node->number;
                        break;
                case NODE_NAME:
                        *waiting++ = top;
                        top = values[node->slot];
                        break;
                case NODE_NEGATE:
                        top = -top;
                        break;
                case NODE_ADD:
                        top = *--waiting + top;
                        break;
                case NODE_SUBTRACT:
                        top = *--waiting - top;
                        break;
                case NODE_MULTIPLY:
                        top = *--waiting * top;
                        break;
                case NODE_DIVIDE:
                        /* Only a division could turn an infinity back into a number. */
                        waiting--;
                        top = isfinite(top) ? *waiting / top : NAN;
                        break;
                case NODE_NOT:
                        top = 1 - top;
                        break;
                case NODE_NEAR:
                        waiting -= 2;
                        top = is_near(waiting[0], waiting[1], top);
                        break;
                default:
                        top = relate(node->kind, *--waiting, top);
                }
        /* NOLINTEND(clang-analyzer-core.*) */
        return isfinite(top) ? top : NAN;
}

double expression_evaluate(const struct expression *expression, const double *values)
{
        if (expression->n_nodes == 0)
                return NAN;
        return expression_evaluate_node(expression, expression->n_nodes - 1, values);
}
