#include "daemon/server/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

enum {
        MESSAGE_SIZE = 1024,
        LIMIT_BURST = 5,
        LIMIT_PERIOD_SECONDS = 60
};

static int threshold = LOG_INFO;

void log_set_threshold(int priority)
{
        threshold = priority;
}

/* The variable alone proves nothing: it is inherited past redirections. */
static bool stderr_is_journal(void)
{
        const char *stream = getenv("JOURNAL_STREAM");
        struct stat status;
        char ours[64];

        if (!stream || fstat(STDERR_FILENO, &status) < 0)
                return false;
        snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t) status.st_dev, (uintmax_t) status.st_ino);
        return streq(stream, ours);
}

void log_message(int priority, const char *format, ...)
{
        if (priority > threshold)
                return;

        char message[MESSAGE_SIZE];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof(message), format, arguments);
        va_end(arguments);

        _cleanup_(buffer_done) struct buffer line = { 0 };
        text_add_printable(&line, message);
        if (stderr_is_journal())
                fprintf(stderr, "<%d>%s\n", priority, buffer_text(&line));
        else
                fprintf(stderr, "threadperfd: %s\n", buffer_text(&line));
}

void log_notes(const struct strings *notes)
{
        for (size_t i = 0; i < notes->count; i++)
                log_message(LOG_NOTICE, "%s", notes->items[i]);
}

int log_error(int code, const struct error *error)
{
        log_message(LOG_ERR, "%s", error->message);
        if (error->remedy[0])
                log_message(LOG_ERR, "%s", error->remedy);
        return code;
}

bool log_limit_allows(struct log_limit *limit, int priority)
{
        uint64_t now = clock_ns(CLOCK_MONOTONIC);

        if (now >= limit->period_end) {
                if (limit->dropped > 0)
                        log_message(priority, "%" PRIu64 " messages like the next were not logged",
                                    limit->dropped);
                *limit = (struct log_limit){ .period_end = now + LIMIT_PERIOD_SECONDS * NSEC_PER_SEC };
        }
        if (limit->used == LIMIT_BURST) {
                limit->dropped++;
                return false;
        }
        limit->used++;
        return true;
}
