#include "daemon/config/pattern.h"

#include <fnmatch.h>
#include <locale.h>
#include <stdio.h>

#include "base/cleanup.h"

enum {
        STEPS_MAX = NAME_SIZE - 1,
        SET_LENGTH_MAX = 128,
};

/* The length of the [set] that starts here, or 0 if there is none, and so a '[' stands for itself. */
static size_t set_length(const char *text)
{
        if (*text != '[')
                return 0;

        const char *first = text + 1 + (text[1] == '!' || text[1] == '^');
        for (const char *at = first; *at && at < text + SET_LENGTH_MAX; at++) {
                if (*at == ']' && at > first)
                        return (size_t) (at + 1 - text);

                const char *class_end = startswith(at, "[:") ? strstr(at + 2, ":]") : NULL;
                if (class_end)
                        at = class_end + 1;
                else if (*at == '\\' && at[1])
                        at++;
        }
        return 0;
}

/* Asks fnmatch() about each byte now, so that matching need not. */
static int add_wildcard(struct pattern *pattern, uint16_t state, const char *text, size_t length)
{
        _cleanup_free_ char *wildcard = strndup(text, length);
        locale_t plain = wildcard ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
        if (!plain)
                return -ENOMEM;

        locale_t previous = uselocale(plain);
        for (unsigned byte = 1; byte <= UINT8_MAX; byte++)
                if (*text == '?' || fnmatch(wildcard, (const char[]){ (char) byte, '\0' }, 0) == 0)
                        pattern->advances[byte] |= state;
        uselocale(previous);
        freelocale(plain);
        return 0;
}

/* `start` is the text before the first wildcard, as far as it fits. */
static int note_too_long(const char *glob, const char *start, struct strings *notes)
{
        char note[256];

        if (strlen(start) == STEPS_MAX)
                snprintf(note, sizeof(note),
                         "the kernel keeps 15 bytes of a name, so '%.100s' is cut to '%s'", glob, start);
        else
                snprintf(note, sizeof(note),
                         "the kernel keeps 15 bytes of a name, and '%.100s' needs more: shorten it", glob);
        return notes && !strings_contain(notes, note) ? strings_add(notes, note) : 0;
}

int pattern_compile(const char *glob, struct pattern *ret, struct strings *notes, struct error *error)
{
        struct pattern pattern = { 0 };
        char start[NAME_SIZE] = "";
        bool wild = false;
        size_t steps = 0;
        const char *at = glob;

        memcpy(pattern.typed, glob, strnlen(glob, STEPS_MAX));
        if (streq(glob, KERNEL_PROCESS)) {
                *ret = pattern;
                return 0;
        }

        while (*at == '*' || (*at && steps < STEPS_MAX)) {
                uint16_t state = (uint16_t) (1U << steps);
                size_t length = *at == '?' ? 1 : set_length(at);

                wild |= *at == '*' || length > 0;
                if (*at == '*') {
                        pattern.stays |= state;
                        at++;
                        continue;
                }
                if (length > 0) {
                        if (add_wildcard(&pattern, state, at, length) < 0)
                                return error_memory(error);
                        at += length;
                } else {
                        at += *at == '\\' && at[1];
                        if (!wild)
                                start[steps] = *at;
                        pattern.advances[(uint8_t) *at++] |= state;
                }
                steps++;
        }

        if (!*at || strlen(start) == STEPS_MAX)
                pattern.accepts = (uint16_t) (1U << steps);
        if (*at && note_too_long(glob, start, notes) < 0)
                return error_memory(error);

        *ret = pattern;
        return 0;
}
