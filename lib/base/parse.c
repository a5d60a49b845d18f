#include "base/parse.h"

#include <inttypes.h>

#include "base/clock.h"

struct suffix {
        const char *name;
        uint64_t factor;
};

static bool is_digit(char byte)
{
        return byte >= '0' && byte <= '9';
}

/* Past 64 bits the value stops growing, and so stays too large for every caller. */
static const char *scan_digits(const char *at, wide_t *ret)
{
        wide_t value = 0;
        for (; is_digit(*at); at++)
                value = MIN(value * 10 + (uint8_t) (*at - '0'), (wide_t) UINT64_MAX + 1);
        *ret = value;
        return at;
}

/* Reads a number and its suffix, and adds their product to *total. Returns what follows, or NULL. */
static const char *scan_quantity(const char *text, const struct suffix *suffixes, wide_t *total)
{
        wide_t whole, fraction = 0, scale = 1;
        const char *at = scan_digits(text, &whole);
        if (at == text && !(at[0] == '.' && is_digit(at[1])))
                return NULL;
        if (*at == '.')
                for (at++; is_digit(*at); at++)
                        if (scale < NSEC_PER_SEC * NSEC_PER_SEC) {
                                fraction = fraction * 10 + (uint8_t) (*at - '0');
                                scale *= 10;
                        }

        at += strspn(at, " ");
        size_t length = strcspn(at, "0123456789. ");
        for (const struct suffix *suffix = suffixes; suffix->name; suffix++)
                if (strlen(suffix->name) == length && strncasecmp(at, suffix->name, length) == 0) {
                        *total += whole * suffix->factor + fraction * suffix->factor / scale;
                        return at + length + strspn(at + length, " ");
                }
        return NULL;
}

int parse_unsigned(const char *text, uint64_t max, uint64_t *ret, struct error *error)
{
        wide_t value;
        const char *end = scan_digits(text, &value);
        if (end == text || *end)
                return error_set(error, -EINVAL, "'%.64s' is not a whole number", text);
        if (value > max)
                return error_set(error, -EINVAL, "%.64s is more than the limit of %" PRIu64, text, max);

        *ret = (uint64_t) value;
        return 0;
}

int parse_duration(const char *text, uint64_t *ret_ns, struct error *error)
{
        static const struct suffix suffixes[] = {
                { "", NSEC_PER_SEC },
                { "ns", 1 },
                { "us", NSEC_PER_USEC },
                { "ms", NSEC_PER_MSEC },
                { "s", NSEC_PER_SEC },
                { "sec", NSEC_PER_SEC },
                { "m", 60 * NSEC_PER_SEC },
                { "min", 60 * NSEC_PER_SEC },
                { "h", 3600 * NSEC_PER_SEC },
                { "hour", 3600 * NSEC_PER_SEC },
                { "hours", 3600 * NSEC_PER_SEC },
                { "d", 86400 * NSEC_PER_SEC },
                { "day", 86400 * NSEC_PER_SEC },
                { "days", 86400 * NSEC_PER_SEC },
                { "w", 604800 * NSEC_PER_SEC },
                { 0 },
        };
        wide_t total = 0;
        size_t parts = 0;
        bool bare = false;
        const char *at = text;

        /* "M" could be months, and the 30 of "1h30" minutes or seconds. */
        do {
                bare |= at[strspn(at, "0123456789. ")] == '\0';
                at = scan_quantity(at, suffixes, &total);
                parts++;
        } while (at && *at && total <= INT64_MAX);
        if (!at || (bare && parts > 1) ||
            (strchr(text, 'M') && !strcasestr(text, "ms") && !strcasestr(text, "min"))) {
                error_set(error, -EINVAL, "'%.64s' is not a length of time", text);
                return error_remedy(error, -EINVAL, "write a number and ms, s, m, h or d, such as 1.5s");
        }
        if (total > INT64_MAX)
                return error_set(error, -EINVAL, "'%.64s' is longer than the limit of 292 years", text);

        *ret_ns = (uint64_t) total;
        return 0;
}

int parse_size(const char *text, uint64_t *ret_bytes, struct error *error)
{
#define POWER(letter, shift)                                                        \
        { letter, UINT64_C(1) << (shift) }, { letter "B", UINT64_C(1) << (shift) }, \
        {                                                                           \
                letter "iB", UINT64_C(1) << (shift)                                 \
        }
        static const struct suffix suffixes[] = {
                { "", 1 }, { "B", 1 }, POWER("K", 10), POWER("M", 20), POWER("G", 30), POWER("T", 40), { 0 },
        };
#undef POWER
        wide_t total = 0;
        const char *end = scan_quantity(text, suffixes, &total);
        if (!end || *end || total > INT64_MAX) {
                error_set(error, -EINVAL, "'%.64s' is not a size", text);
                return error_remedy(error, -EINVAL, "write a number and K, M or G, such as 256M");
        }

        *ret_bytes = (uint64_t) total;
        return 0;
}

int parse_boolean(const char *text, bool *ret, struct error *error)
{
        static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

        for (size_t i = 0; i < ELEMENTSOF(words); i++)
                if (strcasecmp(text, words[i]) == 0) {
                        *ret = i % 2 == 1;
                        return 0;
                }
        return error_set(error, -EINVAL, "'%.64s' is neither yes nor no", text);
}
