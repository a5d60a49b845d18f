#include "metric/expression.h"

#include <locale.h>
#include <math.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "metric/event.h"
#include "metric/scan.h"

enum precedence {
        PRECEDENCE_SUM,
        PRECEDENCE_PRODUCT,
        PRECEDENCE_OPERAND,
};

enum {
        /* At each depth, one left operand may wait for every precedence. */
        STACK_SIZE = (EXPRESSION_DEPTH_MAX + 1) * PRECEDENCE_OPERAND + 1
};

static const struct infix {
        const char *text;
        enum precedence precedence;
        enum node_kind kind;
} infixes[] = {
        { "+", PRECEDENCE_SUM, NODE_ADD },
        { "-", PRECEDENCE_SUM, NODE_SUBTRACT },
        { "*", PRECEDENCE_PRODUCT, NODE_MULTIPLY },
        { "/", PRECEDENCE_PRODUCT, NODE_DIVIDE },
};

struct parser {
        const char *text;
        const char *at; /* never at a blank between tokens */
        uint32_t depth;
        struct expression *expression;
        struct error *error;
};

static int parse_level(struct parser *parser, enum precedence precedence);

static uint32_t position(const struct parser *parser)
{
        return (uint32_t) (parser->at - parser->text);
}

static int expected(const struct parser *parser, const char *what)
{
        error_at(parser->error, parser->text, position(parser), "expected %s", what);
        return error_remedy(parser->error, -EINVAL, "a formula has tags, numbers, + - * / and parentheses");
}

/* The node's subtree starts where its first child's does; a leaf is its own. */
static struct node start_node(const struct parser *parser, enum node_kind kind)
{
        return (struct node){ .kind = kind,
                              .first = (uint32_t) parser->expression->n_nodes,
                              .offset = position(parser) };
}

static int add_node(struct parser *parser, struct node node)
{
        struct expression *expression = parser->expression;

        if (ARRAY_RESERVE(expression->nodes, expression->capacity, expression->n_nodes + 1) < 0)
                return error_memory(parser->error);
        expression->nodes[expression->n_nodes++] = node;
        return 0;
}

static int parse_number(struct parser *parser)
{
        struct node node = start_node(parser, NODE_NUMBER);
        char *end;

        locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t) 0);
        if (!plain)
                return error_memory(parser->error);
        node.number = strtod_l(parser->at, &end, plain);
        freelocale(plain);

        if (end == parser->at)
                return expected(parser, "a number");
        if (!isfinite(node.number))
                return error_at(parser->error, parser->text, node.offset, "this number is too large");
        parser->at = skip_blanks(end);
        return add_node(parser, node);
}

/* What follows the terms and modifiers of PMU/TERMS/, or `slash` if it divides: a/b/c does. */
static const char *skip_pmu_terms(const char *slash)
{
        size_t length = strspn(slash + 1, LETTERS DIGITS "_.,=-");
        const char *close = slash + 1 + length;

        if (length == 0 || *close != '/')
                return slash;
        if (memchr(slash, '=', length + 1))
                return close + 1 + strspn(close + 1, MODIFIER_LETTERS);

        char next = *skip_blanks(close + 1);
        return next == '\0' || is_one_of(next, ")*/+@:") ? close + 1 : slash;
}

/* A name is any tag, so also an item as written: cycles:u, msr/tsc/, task-clock@cpu=0-3@rate. */
static const char *skip_name(const char *at)
{
        static const char plain[] = LETTERS DIGITS "_.:-";

        at += strspn(at, plain);
        if (*at == '/')
                at = skip_pmu_terms(at);
        at += strspn(at, plain);
        while (*at == '@') {
                at += 1 + strspn(at + 1, plain);
                if (*at == '=' && is_one_of(at[1], LETTERS DIGITS))
                        at += 1 + strspn(at + 1, plain);
        }
        return at;
}

static int parse_name(struct parser *parser)
{
        struct strings *names = &parser->expression->names;
        struct node node = start_node(parser, NODE_NAME);
        const struct slice name = { parser->at, skip_name(parser->at) };

        while (node.name < names->count && !slice_is(name, names->items[node.name]))
                node.name++;
        if (node.name == EXPRESSION_NAMES_MAX)
                return error_at(parser->error, parser->text, node.offset,
                                "there are more names than the limit of %d", EXPRESSION_NAMES_MAX);
        if (node.name == names->count) {
                _cleanup_free_ char *copy = strndup(name.start, slice_length(name));
                if (!copy || strings_add(names, copy) < 0)
                        return error_memory(parser->error);
        }

        node.slot = node.name;
        parser->at = skip_blanks(name.end);
        return add_node(parser, node);
}

/* Steps over a sign or an opening parenthesis, and parses what it holds. */
static int parse_nested(struct parser *parser, enum precedence precedence)
{
        if (parser->depth == EXPRESSION_DEPTH_MAX)
                return error_at(parser->error, parser->text, position(parser),
                                "the expression is nested deeper than the limit of %d", EXPRESSION_DEPTH_MAX);

        parser->at = skip_blanks(parser->at + 1);
        parser->depth++;
        int r = parse_level(parser, precedence);
        parser->depth--;
        return r;
}

static int parse_operand(struct parser *parser)
{
        if (is_one_of(*parser->at, DIGITS "."))
                return parse_number(parser);
        if (is_one_of(*parser->at, LETTERS "_"))
                return parse_name(parser);

        if (*parser->at == '-') {
                const struct node node = start_node(parser, NODE_NEGATE);
                int r = parse_nested(parser, PRECEDENCE_OPERAND);
                return r < 0 ? r : add_node(parser, node);
        }

        if (*parser->at != '(')
                return expected(parser, "a tag, a number or '('");
        int r = parse_nested(parser, 0);
        if (r < 0)
                return r;
        if (*parser->at != ')')
                return expected(parser, "an operator or ')'");
        parser->at = skip_blanks(parser->at + 1);
        return 0;
}

static const struct infix *find_infix(const char *at, enum precedence precedence)
{
        for (size_t i = 0; i < ELEMENTSOF(infixes); i++)
                if (infixes[i].precedence == precedence && startswith(at, infixes[i].text))
                        return &infixes[i];
        return NULL;
}

static int parse_level(struct parser *parser, enum precedence precedence)
{
        if (precedence == PRECEDENCE_OPERAND)
                return parse_operand(parser);

        uint32_t first = (uint32_t) parser->expression->n_nodes;
        int r = parse_level(parser, precedence + 1);

        for (const struct infix *infix; r >= 0 && (infix = find_infix(parser->at, precedence));) {
                const struct node node = { .kind = infix->kind, .first = first, .offset = position(parser) };

                parser->at = skip_blanks(parser->at + strlen(infix->text));
                r = parse_level(parser, precedence + 1);
                if (r >= 0)
                        r = add_node(parser, node);
        }
        return r;
}

int expression_parse(const char *text, size_t offset, struct expression *ret, struct error *error)
{
        _cleanup_(expression_done) struct expression expression = { 0 };
        struct parser parser = {
                .text = text, .at = skip_blanks(text + offset), .expression = &expression, .error = error
        };

        int r = parse_level(&parser, 0);
        if (r < 0)
                return r;
        if (*parser.at)
                return expected(&parser, "an operator");

        *ret = TAKE(expression, (struct expression){ 0 });
        return 0;
}

void expression_done(struct expression *expression)
{
        free(expression->nodes);
        strings_done(&expression->names);
        *expression = (struct expression){ 0 };
}

void expression_bind(struct expression *expression, size_t name, uint32_t slot)
{
        for (size_t i = 0; i < expression->n_nodes; i++)
                if (expression->nodes[i].kind == NODE_NAME && expression->nodes[i].name == name)
                        expression->nodes[i].slot = slot;
}

double expression_evaluate(const struct expression *expression, const double *values)
{
        double stack[STACK_SIZE], *waiting = stack, top = NAN;

        /* NOLINTBEGIN(clang-analyzer-core.*): the parser puts operands before their operator. */
        for (const struct node *node = expression->nodes, *end = node + expression->n_nodes; node < end;
             node++)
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
                }
        /* NOLINTEND(clang-analyzer-core.*) */
        return isfinite(top) ? top : NAN;
}

bool expression_has(const struct expression *expression, enum node_kind kind)
{
        for (size_t i = 0; i < expression->n_nodes; i++)
                if (expression->nodes[i].kind == kind)
                        return true;
        return false;
}

size_t expression_name_offset(const struct expression *expression, size_t name)
{
        const struct node *node = expression->nodes;
        while (node->kind != NODE_NAME || node->name != name)
                node++;
        return node->offset;
}
