#include "metric/list.h"

#include "base/cleanup.h"
#include "metric/event.h"

struct parser {
        const char *list;
        const char *at;
        item_handler handler;
        void *context;
        struct error *error;
        size_t n_items;
};

/* What follows a group's closing brace. */
struct group {
        struct slice modifiers, options;
        size_t n_before; /* items that precede it */
};

static int refuse(const struct parser *parser, const char *at, const char *cause, const char *remedy)
{
        error_at(parser->error, parser->list, (size_t) (at - parser->list), "%s", cause);
        return error_remedy(parser->error, -EINVAL, "%s", remedy);
}

int tag_check(const char *text, struct slice tag, struct error *error)
{
        size_t offset = (size_t) (tag.start - text);

        if (slice_length(tag) > TAG_LENGTH_MAX)
                return error_at(error, text, offset, "a tag is longer than the limit of %d bytes",
                                TAG_LENGTH_MAX);

        size_t valid = is_one_of(*tag.start, LETTERS "_") ? strspn(tag.start, LETTERS DIGITS "_.-") : 0;
        if (valid > 0 && valid >= slice_length(tag))
                return 0;
        error_at(error, text, offset + valid, "'%.*s' is not a valid tag", slice_quoted(tag), tag.start);
        return error_remedy(error, -EINVAL, "start with a letter or _, then use letters, digits and _ . -");
}

/* An = also stands in pmu/term=1/, NAME:c=1 and @cpu=1, but there never first. */
static int take_tag(struct parser *parser, struct slice *ret)
{
        const char *end = parser->at + strcspn(parser->at, "=:/@,{}");

        *ret = (struct slice){ parser->at, parser->at };
        if (*end != '=')
                return 0;
        *ret = slice_trimmed(parser->at, end);
        parser->at = skip_blanks(end + 1);
        return tag_check(parser->list, *ret, parser->error);
}

static int take_event(struct parser *parser, struct slice *ret)
{
        const char *start = parser->at, *end = start + strcspn(start, "/:@,{}" BLANKS);

        if (*end == '/') {
                const char *close = end + 1 + strcspn(end + 1, "/{}");
                if (*close != '/')
                        return refuse(parser, end, "this '/' is not closed",
                                      "write PMU/TERMS/, such as cpu/event=0x3c,umask=0/");
                end = close;
        }
        end += strcspn(end, "@,{}" BLANKS);

        if (*end == '{' && end == start)
                return refuse(parser, end, "a group takes no tag and holds no other group",
                              "tag its events, such as {c=cycles,i=instructions}");
        if (end == start)
                return refuse(parser, start, "expected an event", "perfctl events lists them");
        if (start + strspn(start, DIGITS "-") == end)
                return refuse(parser, start, "expected an event, not a number",
                              "name the event; @cpu takes one number or range, so repeat the event for more");
        if (end - start > EVENT_LENGTH_MAX)
                return error_at(parser->error, parser->list, (size_t) (start - parser->list),
                                "an event is longer than the limit of %d bytes", EVENT_LENGTH_MAX);

        *ret = (struct slice){ start, end };
        parser->at = end;
        return 0;
}

static struct slice options_at(const char *at)
{
        at = skip_blanks(at);
        return (struct slice){ at, *at == '@' ? at + strcspn(at, ",{}") : at };
}

/* As in perf, they add to the event's own. */
static void add_modifiers(struct buffer *event, struct slice modifiers)
{
        if (event->failed || slice_length(modifiers) == 0)
                return;

        const char *own = event_traits(event->data).modifiers;
        size_t own_at = own ? (size_t) (own - event->data) : 0;
        if (!own && event->data[event->length - 1] != '/')
                buffer_putc(event, ':');
        for (const char *letter = modifiers.start; letter < modifiers.end && !event->failed; letter++)
                if (own_at == 0 || !strchr(event->data + own_at, *letter))
                        buffer_putc(event, *letter);
}

static int parse_item(struct parser *parser, const struct group *group)
{
        _cleanup_(buffer_done) struct buffer name = { 0 };
        struct item item = { .list = parser->list, .offset = (size_t) (parser->at - parser->list) };
        struct slice event = { 0 };

        int r = take_tag(parser, &item.tag);
        if (r >= 0)
                r = take_event(parser, &event);
        if (r < 0)
                return r;

        buffer_add_without_blanks(&name, event);
        item.options[0] = options_at(parser->at);
        parser->at = item.options[0].end;
        item.options[1] = (struct slice){ parser->at, parser->at };
        if (group) {
                add_modifiers(&name, group->modifiers);
                item.options[1] = group->options;
                item.grouped = true;
                item.leader = parser->n_items == group->n_before;
        }
        if (name.failed)
                return error_memory(parser->error);

        item.event = name.data;
        parser->n_items++;
        return parser->handler(parser->context, &item, parser->error);
}

static int expect_comma(struct parser *parser, char closer)
{
        parser->at = skip_blanks(parser->at);
        if (*parser->at == ',' || *parser->at == closer)
                return 0;
        if (*parser->at == '}')
                return refuse(parser, parser->at, "this '}' closes no group", "write {EVENT,EVENT}");
        return refuse(parser, parser->at, "expected a comma", "separate events with commas");
}

/* Returns whether an item follows. */
static bool skip_commas(struct parser *parser, char closer)
{
        parser->at += strspn(parser->at, "," BLANKS);
        return *parser->at != closer;
}

static int parse_group(struct parser *parser)
{
        const char *open = parser->at, *close = strchr(open, '}');
        if (!close)
                return refuse(parser, open, "this '{' is not closed", "write {EVENT,EVENT}");

        const char *after = skip_blanks(close + 1);
        struct group group = { .modifiers = { after, after }, .n_before = parser->n_items };
        if (*after == ':') {
                group.modifiers =
                        (struct slice){ after + 1, after + 1 + strspn(after + 1, MODIFIER_LETTERS) };
                if (slice_length(group.modifiers) == 0 || is_one_of(*group.modifiers.end, LETTERS))
                        return refuse(parser, group.modifiers.end, "expected a modifier",
                                      "the modifiers are " MODIFIER_LETTERS
                                      ", as in {cycles,instructions}:u");
        }
        group.options = options_at(group.modifiers.end);

        for (parser->at++; skip_commas(parser, '}');) {
                int r = parse_item(parser, &group);
                if (r >= 0)
                        r = expect_comma(parser, '}');
                if (r < 0)
                        return r;
        }
        if (parser->n_items == group.n_before)
                return refuse(parser, open, "this group is empty", "write {EVENT,EVENT}");

        parser->at = group.options.end;
        return 0;
}

int list_parse(const char *list, item_handler handler, void *context, struct error *error)
{
        struct parser parser = {
                .list = list, .at = list, .handler = handler, .context = context, .error = error
        };

        while (skip_commas(&parser, '\0')) {
                int r = *parser.at == '{' ? parse_group(&parser) : parse_item(&parser, NULL);
                if (r >= 0)
                        r = expect_comma(&parser, '\0');
                if (r < 0)
                        return r;
        }
        if (parser.n_items > 0)
                return 0;
        error_set(error, -EINVAL, "the event list is empty");
        return error_remedy(error, -EINVAL, "name an event, or leave the list out for the default events");
}
