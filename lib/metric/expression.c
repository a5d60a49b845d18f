#include "metric/expression.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "metric/event.h"
#include "metric/scan.h"

enum precedence {
        PRECEDENCE_OR,
        PRECEDENCE_AND,
        PRECEDENCE_NOT,
        PRECEDENCE_COMPARISON,
        PRECEDENCE_SUM, /* where a formula begins */
        PRECEDENCE_PRODUCT,
        PRECEDENCE_OPERAND,
};

#define NAME_BYTES LETTERS DIGITS "_.:-"

static const struct infix {
        const char *text;
        enum precedence precedence;
        enum node_kind kind;
} infixes[] = {
        { "or", PRECEDENCE_OR, NODE_OR },
        { "and", PRECEDENCE_AND, NODE_AND },
        { "<=", PRECEDENCE_COMPARISON, NODE_AT_MOST },
        { "<", PRECEDENCE_COMPARISON, NODE_LESS },
        { ">=", PRECEDENCE_COMPARISON, NODE_AT_LEAST },
        { ">", PRECEDENCE_COMPARISON, NODE_GREATER },
        { "==", PRECEDENCE_COMPARISON, NODE_EQUAL },
        { "!=", PRECEDENCE_COMPARISON, NODE_UNEQUAL },
        { "+", PRECEDENCE_SUM, NODE_ADD },
        { "-", PRECEDENCE_SUM, NODE_SUBTRACT },
        { "*", PRECEDENCE_PRODUCT, NODE_MULTIPLY },
        { "/", PRECEDENCE_PRODUCT, NODE_DIVIDE },
};

static const struct function {
        const char *name, *usage;
        enum node_kind kind;
} functions[] = {
        { "all", "all(CONDITION)", NODE_ALL },
        { "any", "any(CONDITION)", NODE_ANY },
        { "number", "number(X)", NODE_IS_NUMBER },
        { "avg", "avg(X)", NODE_AVG },
        { "min", "min(X)", NODE_MIN },
        { "max", "max(X)", NODE_MAX },
        { "sum", "sum(X)", NODE_SUM },
        { "near", "near(X, TARGET, MARGIN)", NODE_NEAR },
};

struct parser {
        enum precedence loosest;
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

static bool in_condition(const struct parser *parser)
{
        return parser->loosest < PRECEDENCE_SUM;
}

/* A word must not be the start of a longer name. */
static bool has_token(const char *at, const char *token)
{
        const char *rest = startswith(at, token);
        return rest && !(is_one_of(*token, LETTERS) && is_one_of(*rest, NAME_BYTES));
}

static bool has_connective(const char *at)
{
        return has_token(at, "and") || has_token(at, "or");
}

static int expected(const struct parser *parser, const char *what)
{
        error_at(parser->error, parser->text, position(parser), "expected %s", what);
        return error_remedy(parser->error, -EINVAL,
                            in_condition(parser)
                                    ? "a check has tags, numbers, + - * /, < <= > >= == !=, and, or, "
                                      "not, and functions such as avg(X)"
                                    : "a formula has tags, numbers, + - * / and parentheses");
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

/* A time such as 5ms is its nanoseconds. Returns where the number ends. */
static const char *take_time_unit(const char *start, const char *unit, double *number)
{
        const char *end = unit + strspn(unit, LETTERS);
        _cleanup_free_ char *text = strndup(start, (size_t) (end - start));
        struct error ignored;
        uint64_t nanoseconds;

        /* 5m could as well mean five million. */
        if (!text || end == unit || end[-1] != 's' || parse_duration(text, &nanoseconds, &ignored) < 0)
                return unit;
        *number = (double) nanoseconds;
        return end;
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
        parser->at = skip_blanks(in_condition(parser) ? take_time_unit(parser->at, end, &node.number) : end);
        return add_node(parser, node);
}

/* What follows the terms and modifiers of PMU/TERMS/, or `slash` if it divides: a/b/c does. */
static const char *skip_pmu_terms(const char *slash)
{
        size_t length = strspn(slash + 1, LETTERS DIGITS "_.,=-");
        const char *close = slash + 1 + length;

        if (length == 0 || *close != '/' || memmem(slash, length + 1, "==", 2))
                return slash;
        if (memchr(slash, '=', length + 1))
                return close + 1 + strspn(close + 1, MODIFIER_LETTERS);

        const char *next = skip_blanks(close + 1);
        return *next == '\0' || is_one_of(*next, ")*/+@:<>=!,") || has_connective(next) ? close + 1 : slash;
}

/* A name is any tag, so also an item as written: cycles:u, msr/tsc/, task-clock@cpu=0-3@rate. */
static const char *skip_name(const char *at)
{
        static const char plain[] = NAME_BYTES;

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

/* Steps over a prefix, an opening parenthesis or a comma, and parses what follows. */
static int parse_nested(struct parser *parser, size_t length, enum precedence precedence)
{
        if (parser->depth == EXPRESSION_DEPTH_MAX)
                return error_at(parser->error, parser->text, position(parser),
                                "the expression is nested deeper than the limit of %d", EXPRESSION_DEPTH_MAX);

        parser->at = skip_blanks(parser->at + length);
        parser->depth++;
        int r = parse_level(parser, precedence);
        parser->depth--;
        return r;
}

static const struct function *find_function(const struct parser *parser, struct slice name)
{
        char typed[SUGGESTION_SIZE];
        struct suggestion suggestion = { .typed = typed };

        (void) snprintf(typed, sizeof(typed), "%.*s", slice_quoted(name), name.start);
        for (size_t i = 0; i < ELEMENTSOF(functions); i++) {
                if (slice_is(name, functions[i].name))
                        return &functions[i];
                suggest_consider(&suggestion, functions[i].name);
        }
        expected(parser, "all, any, number, avg, min, max, sum or near before '('");
        suggest_remedy(&suggestion, parser->error, -EINVAL);
        return NULL;
}

static int parse_call(struct parser *parser)
{
        const struct slice name = { parser->at, skip_name(parser->at) };
        const struct function *function = find_function(parser, name);
        if (!function)
                return -EINVAL;

        struct node node = start_node(parser, function->kind);
        parser->at = skip_blanks(name.end);
        for (const char *closer = node.kind == NODE_NEAR ? ",,)" : ")"; *closer; closer++) {
                int r = parse_nested(parser, 1, parser->loosest);
                if (r < 0)
                        return r;
                if (*parser->at != *closer) {
                        expected(parser, *closer == ',' ? "an operator or ','" : "an operator or ')'");
                        return error_remedy(parser->error, -EINVAL, "write %s", function->usage);
                }
        }
        node.end = position(parser) + 1;
        parser->at = skip_blanks(parser->at + 1);
        return add_node(parser, node);
}

static int parse_prefix(struct parser *parser, const char *token, enum node_kind kind,
                        enum precedence operand)
{
        const struct node node = start_node(parser, kind);
        int r = parse_nested(parser, strlen(token), operand);
        return r < 0 ? r : add_node(parser, node);
}

static int parse_operand(struct parser *parser)
{
        if (is_one_of(*parser->at, DIGITS "."))
                return parse_number(parser);
        if (*parser->at == '-')
                return parse_prefix(parser, "-", NODE_NEGATE, PRECEDENCE_OPERAND);

        bool keyword = in_condition(parser) && (has_connective(parser->at) || has_token(parser->at, "not"));
        if (is_one_of(*parser->at, LETTERS "_") && !keyword)
                return in_condition(parser) && *skip_blanks(skip_name(parser->at)) == '('
                               ? parse_call(parser)
                               : parse_name(parser);

        if (*parser->at != '(')
                return expected(parser, "a tag, a number or '('");
        int r = parse_nested(parser, 1, parser->loosest);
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
                if (infixes[i].precedence == precedence && has_token(at, infixes[i].text))
                        return &infixes[i];
        return NULL;
}

static int parse_level(struct parser *parser, enum precedence precedence)
{
        if (precedence == PRECEDENCE_OPERAND)
                return parse_operand(parser);
        if (precedence == PRECEDENCE_NOT && has_token(parser->at, "not"))
                return parse_prefix(parser, "not", NODE_NOT, PRECEDENCE_NOT);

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

static int parse(const char *text, size_t offset, enum precedence loosest, struct expression *ret,
                 struct error *error)
{
        _cleanup_(expression_done) struct expression expression = { 0 };
        struct parser parser = { .loosest = loosest,
                                 .text = text,
                                 .at = skip_blanks(text + offset),
                                 .expression = &expression,
                                 .error = error };

        int r = parse_level(&parser, loosest);
        if (r < 0)
                return r;
        if (*parser.at)
                return expected(&parser, "an operator");

        *ret = TAKE(expression, (struct expression){ 0 });
        return 0;
}

int expression_parse(const char *text, size_t offset, struct expression *ret, struct error *error)
{
        return parse(text, offset, PRECEDENCE_SUM, ret, error);
}

int expression_parse_condition(const char *text, struct expression *ret, struct error *error)
{
        return parse(text, 0, PRECEDENCE_OR, ret, error);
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
