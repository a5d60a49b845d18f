/* What failed, why, and what to do about it.
 *
 * Functions return a negative errno and fill in a struct error. The errno decides the exit status:
 * -EINVAL is wrong usage (2), -ENODATA a value that is not available (3), any other a failure (1). */
#pragma once

#include <errno.h>

#include "base/macro.h"

enum {
        EXIT_USAGE = 2,
        EXIT_UNAVAILABLE = 3
};

/* Both texts may quote untrusted input: escape them where they are shown. */
struct error {
        char message[512];
        char remedy[256]; /* may be empty */
};

/* These return `code`, so that `return error_set(error, -EINVAL, ...)` reports and fails in one line. */
int error_set(struct error *error, int code, const char *format, ...) _printf_(3, 4);
/* Appends ": " and the text of the errno. The result never reads as wrong usage: -EINVAL becomes -EIO. */
int error_system(struct error *error, int code, const char *format, ...) _printf_(3, 4);
/* Wrong usage at a byte offset of `text`: appends the position and the text around it. Returns -EINVAL. */
int error_at(struct error *error, const char *text, size_t offset, const char *format, ...) _printf_(4, 5);
/* Puts context, such as a file and line, in front of the message. */
int error_prefix(struct error *error, int code, const char *format, ...) _printf_(3, 4);
int error_remedy(struct error *error, int code, const char *format, ...) _printf_(3, 4);

static inline int error_memory(struct error *error)
{
        error_set(error, -ENOMEM, "out of memory");
        return -ENOMEM;
}

int error_exit_status(int code);
