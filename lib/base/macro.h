#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ELEMENTSOF(array) (sizeof(array) / sizeof((array)[0]))
#define _printf_(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define _unused_ __attribute__((unused))

/* A total: nanoseconds summed over many threads pass 64 bits within weeks. */
typedef unsigned __int128 wide_t __attribute__((aligned(8)));

static inline bool streq(const char *a, const char *b)
{
        return strcmp(a, b) == 0;
}

/* What follows the prefix, or NULL if the text does not start with it. */
static inline const char *startswith(const char *text, const char *prefix)
{
        size_t length = strlen(prefix);
        return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}
