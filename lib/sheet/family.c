#include "sheet/family.h"

#include "sheet/value.h"

/* Prometheus takes these for a type, or for a unit that is cut short or is not a base unit. */
static const char *const reserved_words[] = {
        "counter", "gauge", "histogram", "summary", "untyped", "s",  "ms", "us", "ns", "sec",
        "b",       "kb",    "mb",        "gb",      "tb",      "pb", "m",  "h",  "d",
};
static const char *const base_units[] = {
        "amperes", "bytes", "celsius", "grams", "joules", "kelvin", "meters", "metres", "seconds", "volts",
};
static const char *const other_units[] = {
        "minutes", "hours", "days",  "weeks", "kelvins",  "fahrenheit", "rankine",
        "inches",  "yards", "miles", "bits",  "calories", "pounds",     "ounces",
};
static const char *const unit_prefixes[] = {
        "pico", "nano", "micro", "milli", "centi", "deci", "deca", "hecto", "kilo", "kibi",
        "mega", "mibi", "mebi",  "giga",  "gibi",  "tera", "tebi", "peta",  "pebi",
};
/* At the end of a name, these mark a counter or a part of a histogram. */
static const char *const reserved_endings[] = { "total", "count", "sum", "bucket", "created" };
static const char *const own_stems[] = { "threadperf_threads", "threadperf_window", "threadperf_status" };

#define IS_IN(list, word) is_in(list, ELEMENTSOF(list), word)

static bool is_in(const char *const *list, size_t count, const char *word)
{
        for (size_t i = 0; i < count; i++)
                if (streq(list[i], word))
                        return true;
        return false;
}

static bool is_reserved(const char *word)
{
        for (size_t i = 0; i < ELEMENTSOF(unit_prefixes); i++) {
                const char *unit = startswith(word, unit_prefixes[i]);
                if (unit && (IS_IN(base_units, unit) || IS_IN(other_units, unit)))
                        return true;
        }
        return IS_IN(reserved_words, word) || IS_IN(other_units, word);
}

static char word_byte(char byte)
{
        if (byte >= 'A' && byte <= 'Z')
                return (char) (byte - 'A' + 'a');
        return (char) ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') ? byte : 0);
}

static const char *last_word(const struct buffer *name)
{
        const char *underscore = strrchr(buffer_text(name), '_');
        return underscore ? underscore + 1 : buffer_text(name);
}

void family_add_words(struct buffer *out, const char *name)
{
        while (*name) {
                if (!word_byte(*name)) {
                        name++;
                        continue;
                }
                if (out->length > 0)
                        buffer_putc(out, '_');
                for (; word_byte(*name); name++)
                        buffer_putc(out, word_byte(*name));
                if (is_reserved(last_word(out)))
                        buffer_putc(out, 'x');
        }
}

const char *family_add_stem(struct buffer *out, const struct column *column, bool of_step)
{
        bool counter = family_is_counter(column, of_step);

        buffer_puts(out, of_step && column->kind == COLUMN_TOTAL ? "threadperf_step" : "threadperf");
        size_t prefix_length = out->length;
        family_add_words(out, column->kind == COLUMN_TIME ? "window" : column->name);
        if (out->length == prefix_length)
                buffer_puts(out, "_value");

        /* A tag never takes the name of a family that every sheet has. */
        if (column_is_event(column) && IS_IN(own_stems, buffer_text(out)))
                buffer_puts(out, "_event");

        switch (column->unit) {
        case UNIT_NANOSECONDS:
                return counter ? "_seconds_total" : "_seconds";
        case UNIT_NANOSECONDS_PER_SECOND:
                return counter ? "_seconds_per_second_total" : "_seconds_per_second";
        case UNIT_PER_SECOND:
                return counter ? "_per_second_total" : "_per_second";
        case UNIT_PERCENT:
                return counter ? "_ratio_total" : "_ratio";
        default:
                return counter ? "_total" : IS_IN(reserved_endings, last_word(out)) ? "_value" : "";
        }
}
