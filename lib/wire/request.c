#include "wire/request.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/suggest.h"

struct parser {
        struct request *request;
        char **next, **end;
        enum option_flags foreign; /* the options that only the other side of the socket knows */
        struct error *error;
};

void request_done(struct request *request)
{
        free(request->arguments);
        words_done(&request->operands);
        words_done(&request->words);
        *request = (struct request){ 0 };
}

static void request_clear(struct request *request)
{
        request->verb = NULL;
        memset(request->values, 0, sizeof(request->values));
        request->n_arguments = request->operands.count = 0;
        request->command = NULL;
}

int request_add(struct request *request, enum option_id option, const char *value)
{
        if (ARRAY_RESERVE(request->arguments, request->arguments_capacity, request->n_arguments + 1) < 0)
                return -ENOMEM;
        request->arguments[request->n_arguments++] = (struct argument){ option, value };
        request->values[option] = value;
        return 0;
}

static int point_to_help(const struct parser *parser)
{
        const struct verb *verb = parser->request->verb;
        return error_remedy(parser->error, -EINVAL, "see 'perfctl %s%s--help'", verb ? verb->name : "",
                            verb ? " " : "");
}

static int take_verb(struct parser *parser, const char *word)
{
        for (enum verb_id id = 0; id < VERB_COUNT; id++)
                if (streq(word, verb_table[id].name)) {
                        parser->request->verb = &verb_table[id];
                        return 0;
                }

        struct suggestion suggestion = { .typed = word };
        for (enum verb_id id = 0; id < VERB_COUNT; id++)
                suggest_consider(&suggestion, verb_table[id].name);
        error_set(parser->error, -EINVAL, "unknown verb '%.80s'", word);
        return suggest_remedy(&suggestion, parser->error, point_to_help(parser));
}

static bool is_offered(const struct parser *parser, enum option_id option)
{
        return verb_takes(parser->request->verb, option) && !(option_table[option].flags & parser->foreign);
}

/* Whether the word is --name, --name=VALUE, -l or -lVALUE, and the value in it if there is one. */
static bool spells(const char *word, const struct option_info *info, const char **ret_value)
{
        if (word[1] != '-') {
                *ret_value = word[2] ? word + 2 : NULL;
                return word[1] == info->letter;
        }
        const char *rest = startswith(word + 2, info->name);
        *ret_value = rest && *rest == '=' ? rest + 1 : NULL;
        return rest && (!*rest || *ret_value);
}

static int refuse_option(const struct parser *parser, const char *word)
{
        const struct verb *verb = parser->request->verb;
        char typed[SUGGESTION_SIZE], known[SUGGESTION_SIZE];
        struct suggestion suggestion = { .typed = typed };

        snprintf(typed, sizeof(typed), "%.*s", (int) strcspn(word, "="), word);
        for (enum option_id option = 0; option < OPTION_COUNT; option++)
                if (is_offered(parser, option) && strlen(typed) > 2) {
                        snprintf(known, sizeof(known), "--%s", option_table[option].name);
                        suggest_consider(&suggestion, known);
                }

        if (verb)
                error_set(parser->error, -EINVAL, "unknown option '%s' for %s", typed, verb->name);
        else
                error_set(parser->error, -EINVAL, "unknown option '%s' before the verb", typed);
        return suggest_remedy(&suggestion, parser->error, point_to_help(parser));
}

static int take_option(struct parser *parser, const char *word)
{
        const char *value = NULL;
        enum option_id option = 0;
        while (!is_offered(parser, option) || !spells(word, &option_table[option], &value))
                if (++option == OPTION_COUNT)
                        return refuse_option(parser, word);

        const struct option_info *info = &option_table[option];
        if (info->value && !value && parser->next < parser->end && !streq(*parser->next, "--"))
                value = *parser->next++;

        if (info->value && (!value || !*value))
                error_set(parser->error, -EINVAL, "--%s needs a value, %s", info->name, info->value);
        else if (!info->value && value)
                error_set(parser->error, -EINVAL, "--%s takes no value", info->name);
        else if (value && parser->request->values[option] && !(info->flags & OPTION_REPEATS))
                error_set(parser->error, -EINVAL, "--%s may be given only once", info->name);
        else if (request_add(parser->request, option, value ? value : "") < 0)
                return error_memory(parser->error);
        else
                return 0;
        return point_to_help(parser);
}

static int take_operand(struct parser *parser, char *word)
{
        const struct verb *verb = parser->request->verb;
        struct words *operands = &parser->request->operands;

        if (operands->count == verb->operands_max) {
                error_set(parser->error, -EINVAL, "unexpected argument '%.80s' for %s", word, verb->name);
                if (verb->flags & VERB_LASTS)
                        return error_remedy(parser->error, -EINVAL,
                                            "put -- before a command, and a glob in quotes");
                return point_to_help(parser);
        }
        if (ARRAY_RESERVE(operands->items, operands->capacity, operands->count + 1) < 0)
                return error_memory(parser->error);
        operands->items[operands->count++] = word;
        return 0;
}

static int take_command(struct parser *parser)
{
        if (parser->foreign & OPTION_CLIENT_ONLY) {
                error_set(parser->error, -EINVAL, "the daemon runs no command");
                return error_remedy(parser->error, -EINVAL,
                                    "start it yourself, and name it with --command-pid");
        }
        if (parser->next == parser->end)
                return error_set(parser->error, -EINVAL, "a command must follow --");

        parser->request->command = parser->next;
        parser->next = parser->end;
        return 0;
}

static int check_complete(const struct parser *parser)
{
        const struct request *request = parser->request;

        if (request->values[OPTION_HELP] || request->values[OPTION_VERSION])
                return 0;
        if (!request->verb)
                error_set(parser->error, -EINVAL, "a verb is missing");
        else if (request->operands.count < request->verb->operands_min)
                error_set(parser->error, -EINVAL, "%s needs %s", request->verb->name,
                          request->verb->operands);
        else if (request->command && request->values[OPTION_FOR])
                error_set(parser->error, -EINVAL, "give either --for or a command, not both");
        else
                return 0;
        return point_to_help(parser);
}

static int parse(struct parser *parser)
{
        bool options_ended = false;

        while (parser->next < parser->end) {
                const struct verb *verb = parser->request->verb;
                char *word = *parser->next++;
                int r = 0;

                /* -1 is an event id. */
                if (options_ended || word[0] != '-' || !word[1] || isdigit((unsigned char) word[1]))
                        r = verb ? take_operand(parser, word) : take_verb(parser, word);
                else if (!streq(word, "--"))
                        r = take_option(parser, word);
                else if (verb && verb->flags & VERB_LASTS)
                        r = take_command(parser);
                else
                        options_ended = true;
                if (r < 0)
                        return r;
        }
        return check_complete(parser);
}

int request_from_arguments(char **arguments, struct request *request, struct error *error)
{
        struct parser parser = { request, arguments, arguments, OPTION_WIRE_ONLY, error };
        while (*parser.end)
                parser.end++;

        request_clear(request);
        if (*arguments && streq(*arguments, "help")) {
                parser.next++;
                request->values[OPTION_HELP] = "";
        }
        return parse(&parser);
}

int request_from_line(char *line, size_t length, struct request *request, struct error *error)
{
        const struct words *words = &request->words;

        request_clear(request);
        int r = line_split(line, length, &request->words, error);
        if (r < 0 || words->count == 0)
                return r;

        if (!streq(words->items[0], PROTOCOL_VERSION)) {
                error_set(error, -EINVAL, "a request starts with the protocol version, %s, not with '%.40s'",
                          PROTOCOL_VERSION, words->items[0]);
                return error_remedy(
                        error, -EINVAL,
                        "use the perfctl that came with this daemon, or see threadperf-protocol(7)");
        }
        return parse(&(struct parser){ request, words->items + 1, words->items + words->count,
                                       OPTION_CLIENT_ONLY, error });
}

int request_to_line(const struct request *request, struct buffer *line, struct error *error)
{
        buffer_clear(line);
        line_add_word(line, PROTOCOL_VERSION);
        line_add_word(line, request->verb->name);

        for (size_t i = 0; i < request->n_arguments; i++) {
                const struct argument *argument = &request->arguments[i];
                const struct option_info *info = &option_table[argument->option];
                if (info->flags & OPTION_CLIENT_ONLY)
                        continue;

                buffer_puts(line, " --");
                buffer_puts(line, info->name);
                if (streq(argument->value, "--"))
                        buffer_puts(line, "=--");
                else if (info->value)
                        line_add_word(line, argument->value);
        }
        if (request->operands.count > 0 && !(request->verb->flags & VERB_LASTS))
                line_add_word(line, "--");
        for (size_t i = 0; i < request->operands.count; i++)
                line_add_word(line, request->operands.items[i]);

        if (line->length > REQUEST_SIZE_MAX)
                return line_too_long(error);
        buffer_putc(line, '\n');
        return line->failed ? error_memory(error) : 0;
}

int request_collect(const struct request *request, enum option_id option, struct strings *values)
{
        for (size_t i = 0; i < request->n_arguments; i++)
                if (request->arguments[i].option == option &&
                    strings_add(values, request->arguments[i].value) < 0)
                        return -ENOMEM;
        return 0;
}

int request_number(const struct request *request, enum option_id option, uint64_t min, uint64_t max,
                   uint64_t *value, struct error *error)
{
        if (!request->values[option])
                return 0;

        int r = parse_unsigned(request->values[option], max, value, error);
        if (r >= 0 && *value < min)
                r = error_set(error, -EINVAL, "the least is %" PRIu64, min);
        return r < 0 ? error_prefix(error, r, "--%s", option_table[option].name) : 0;
}

int request_duration(const struct request *request, enum option_id option, uint64_t min_ms,
                     uint64_t *value_ns, struct error *error)
{
        if (!request->values[option])
                return 0;

        int r = parse_duration(request->values[option], value_ns, error);
        if (r >= 0 && *value_ns < min_ms * NSEC_PER_MSEC)
                r = error_set(error, -EINVAL, "the shortest is %" PRIu64 "ms", min_ms);
        /* So that adding it to a clock cannot wrap. */
        if (r >= 0 && *value_ns > INT64_MAX / 2)
                r = error_set(error, -EINVAL, "'%s' is too long", request->values[option]);
        return r < 0 ? error_prefix(error, r, "--%s", option_table[option].name) : 0;
}
