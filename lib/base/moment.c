#include "base/moment.h"

#include <strings.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"

static int refuse(const char *text, const char *why, struct error *error)
{
        error_set(error, -EINVAL, "'%.64s' %s", text, why);
        return error_remedy(error, -EINVAL,
                            "write 5m for five minutes ago, now, 2027-01-02T13:12:17 for UTC, "
                            "2027-01-02T14:12+01:00, or @SECONDS since 1970");
}

static bool skip(const char **at, const char *any_of)
{
        bool found = is_one_of(**at, any_of);
        *at += found;
        return found;
}

static bool scan_field(const char **at, size_t digits, int *ret)
{
        if (strspn(*at, DIGITS) < digits)
                return false;
        for (*ret = 0; digits > 0; digits--)
                *ret = *ret * 10 + (*(*at)++ - '0');
        return true;
}

static bool scan_time_of_day(const char **at, struct tm *fields)
{
        if (!scan_field(at, 2, &fields->tm_hour) || !skip(at, ":") || !scan_field(at, 2, &fields->tm_min))
                return false;
        if (!skip(at, ":"))
                return true;
        if (!scan_field(at, 2, &fields->tm_sec))
                return false;
        if (skip(at, ".,"))
                *at += strspn(*at, DIGITS);
        return true;
}

static bool scan_zone(const char *at, int *ret_offset)
{
        int hours, minutes = 0;

        skip(&at, " ");
        *ret_offset = 0;
        if (!*at || strcasecmp(at, "Z") == 0 || strcasecmp(at, "UTC") == 0)
                return true;

        int sign = *at == '-' ? -1 : 1;
        if (!skip(&at, "+-") || !scan_field(&at, 2, &hours) ||
            ((skip(&at, ":") || *at) && !scan_field(&at, 2, &minutes)))
                return false;
        *ret_offset = sign * (hours * 60 + minutes) * 60;
        return !*at && hours < 24 && minutes < 60;
}

static int parse_date(const char *text, int64_t *ret, struct error *error)
{
        const char *at = text;
        struct tm typed = { 0 };
        int offset;

        if (!scan_field(&at, 4, &typed.tm_year) || !skip(&at, "-") || !scan_field(&at, 2, &typed.tm_mon) ||
            !skip(&at, "-") || !scan_field(&at, 2, &typed.tm_mday) ||
            (skip(&at, "Tt ") && !scan_time_of_day(&at, &typed)) || !scan_zone(at, &offset))
                return refuse(text, "is not a time", error);
        typed.tm_year -= 1900;
        typed.tm_mon--;

        /* timegm() would take 30 February for a day in March. */
        struct tm normal = typed;
        int64_t moment = timegm(&normal);
        if (normal.tm_mon != typed.tm_mon || normal.tm_mday != typed.tm_mday ||
            normal.tm_hour != typed.tm_hour || normal.tm_min != typed.tm_min)
                return refuse(text, "is not a day and time that exists", error);
        *ret = MIN(MAX(moment - offset, 0), MOMENT_MAX);
        return 0;
}

int moment_parse(const char *text, int64_t now, int64_t *ret, struct error *error)
{
        uint64_t number;

        if (strcasecmp(text, "now") == 0) {
                *ret = now + 1;
                return 0;
        }
        if (strspn(text, DIGITS) == 4 && text[4] == '-')
                return parse_date(text, ret, error);
        if (*text == '@' && parse_unsigned(text + 1, MOMENT_MAX, &number, error) == 0) {
                *ret = (int64_t) number;
                return 0;
        }
        /* So many digits alone are a date or a Unix time, and not that many seconds ago. */
        if (strspn(text, DIGITS) >= 8 && !text[strspn(text, DIGITS)])
                return refuse(text, "could mean several times", error);
        if (parse_duration(text + (*text == '-'), &number, error) < 0)
                return refuse(text, "is not a time", error);

        int64_t ago = (int64_t) (number / NSEC_PER_SEC);
        *ret = number == 0 ? now + 1 : MAX(now - ago, 0);
        return 0;
}

int period_from_ends(const char *since, const char *until, int64_t now, struct period *ret,
                     struct error *error)
{
        struct period period = { 0, since ? now + 1 : MOMENT_MAX };

        int r = since ? moment_parse(since, now, &period.since, error) : 0;
        if (r >= 0 && until)
                r = moment_parse(until, now, &period.until, error);
        if (r < 0)
                return r;

        if (since && until && period.since >= period.until) {
                error_set(error, -EINVAL, "the range from %s until %s is empty",
                          moment_format(period.since).text, moment_format(period.until).text);
                return error_remedy(error, -EINVAL, "the earlier time comes first, such as 10m before 5m");
        }
        *ret = period;
        return 0;
}

int period_parse(const char *text, int64_t now, struct period *ret, struct error *error)
{
        const char *dots = strstr(text, "..");
        if (!dots || dots == text) {
                error_set(error, -EINVAL, "'%.64s' is not a range of time", text);
                return error_remedy(error, -EINVAL, "write FROM..UNTIL, such as 10m..5m or 5m..now");
        }

        _cleanup_free_ char *since = strndup(text, (size_t) (dots - text));
        return since ? period_from_ends(since, dots[2] ? dots + 2 : NULL, now, ret, error)
                     : error_memory(error);
}

struct moment_text moment_format(int64_t moment)
{
        struct moment_text formatted = { "" };
        const time_t time = MIN(MAX(moment, 0), MOMENT_MAX);
        struct tm fields;

        (void) strftime(formatted.text, sizeof(formatted.text), "%FT%T", gmtime_r(&time, &fields));
        return formatted;
}
