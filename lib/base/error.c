#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define FORMAT_INTO(array, format)                                  \
        do {                                                        \
                va_list arguments;                                  \
                va_start(arguments, format);                        \
                vsnprintf(array, sizeof(array), format, arguments); \
                va_end(arguments);                                  \
        } while (0)

enum {
        QUOTED_BYTES = 80
};

static _printf_(2, 3) void append(struct error *error, const char *format, ...)
{
        char tail[sizeof(error->message)];
        FORMAT_INTO(tail, format);

        size_t used = strlen(error->message);
        size_t length = strnlen(tail, sizeof(error->message) - used - 1);
        memcpy(error->message + used, tail, length);
        error->message[used + length] = '\0';
}

int error_set(struct error *error, int code, const char *format, ...)
{
        FORMAT_INTO(error->message, format);
        error->remedy[0] = '\0';
        return code;
}

int error_system(struct error *error, int code, const char *format, ...)
{
        FORMAT_INTO(error->message, format);
        error->remedy[0] = '\0';
        append(error, ": %s", strerror(-code));
        return code == -EINVAL ? -EIO : code;
}

int error_at(struct error *error, const char *text, size_t offset, const char *format, ...)
{
        FORMAT_INTO(error->message, format);
        error->remedy[0] = '\0';

        size_t from = offset > QUOTED_BYTES / 2 ? offset - QUOTED_BYTES / 2 : 0;
        append(error, ", at position %zu of '%s%.*s%s'", offset + 1, from > 0 ? "..." : "", QUOTED_BYTES,
               text + from, strlen(text + from) > QUOTED_BYTES ? "..." : "");
        return -EINVAL;
}

int error_prefix(struct error *error, int code, const char *format, ...)
{
        const struct error cause = *error;
        FORMAT_INTO(error->message, format);
        append(error, ": %s", cause.message);
        return code;
}

int error_remedy(struct error *error, int code, const char *format, ...)
{
        FORMAT_INTO(error->remedy, format);
        return code;
}

int error_exit_status(int code)
{
        if (code >= 0)
                return EXIT_SUCCESS;
        if (code == -EINVAL)
                return EXIT_USAGE;
        return code == -ENODATA ? EXIT_UNAVAILABLE : EXIT_FAILURE;
}
