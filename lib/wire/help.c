#include "wire/help.h"

enum {
        HELP_COLUMN = 27
};

static void end_entry(struct buffer *out, size_t line_start, const char *text)
{
        int used = (int) (out->length - line_start);
        buffer_printf(out, "%*s%s\n", MAX(HELP_COLUMN - used, 2), "", text);
}

static void add_options(const struct verb *verb, struct buffer *out)
{
        buffer_puts(out, "\nOptions:\n");
        for (enum option_id option = 0; option < OPTION_COUNT; option++) {
                const struct option_info *info = &option_table[option];
                if (!verb_takes(verb, option) || info->flags & OPTION_WIRE_ONLY)
                        continue;

                size_t line_start = out->length;
                if (info->letter)
                        buffer_printf(out, "  -%c, --%s", info->letter, info->name);
                else
                        buffer_printf(out, "      --%s", info->name);
                if (info->value)
                        buffer_printf(out, " %s", info->value);
                end_entry(out, line_start, info->help);
        }
}

static void add_overview(struct buffer *out)
{
        buffer_puts(out, "Usage: perfctl [--socket PATH] VERB ...\n\n"
                         "Performance counters for named threads.\n\n"
                         "Verbs:\n");
        for (enum verb_id id = 0; id < VERB_COUNT; id++) {
                size_t line_start = out->length;
                buffer_printf(out, "  %s %s", verb_table[id].name, verb_table[id].operands);
                end_entry(out, line_start, verb_table[id].summary);
        }
        add_options(NULL, out);
        buffer_puts(out, "\nExit status: 0 success, 1 failure, 2 wrong usage, 3 not available.\n"
                         "See 'perfctl VERB --help' and perfctl(1).\n");
}

void help_render(const struct verb *verb, struct buffer *out)
{
        if (!verb) {
                add_overview(out);
                return;
        }
        buffer_printf(out, "Usage: perfctl %s [OPTION...]%s%s\n\n%s.\n", verb->name,
                      *verb->operands ? " " : "", verb->operands, verb->summary);
        add_options(verb, out);
        buffer_printf(out, "\nExample: perfctl %s %s\n", verb->name, verb->example);
}
