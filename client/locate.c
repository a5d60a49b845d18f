#include "client/locate.h"

#include <libgen.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/cleanup.h"

/* Steps over one component of a path, and returns its length: 0 at the end. */
static size_t next_component(const char **path)
{
        *path += strspn(*path, "/");
        size_t length = strcspn(*path, "/");
        *path += length;
        return length;
}

static void add_relative_path(struct buffer *path, const char *from, const char *to)
{
        for (;;) {
                const char *from_rest = from, *to_rest = to;
                size_t length = next_component(&from_rest);
                if (length == 0 || length != next_component(&to_rest) ||
                    memcmp(from_rest - length, to_rest - length, length) != 0)
                        break;
                from = from_rest;
                to = to_rest;
        }
        while (next_component(&from) > 0)
                buffer_puts(path, "/..");
        buffer_puts(path, to);
}

static bool is_program(const char *directory, const char *name, char ret[PATH_MAX])
{
        return snprintf(ret, PATH_MAX, "%s/%s", directory, name) < PATH_MAX && access(ret, X_OK) == 0;
}

int locate_program(const char *directory, const char *name, char ret[PATH_MAX], struct error *error)
{
        _cleanup_free_ char *self = realpath("/proc/self/exe", NULL);
        if (!self)
                return error_system(error, -errno, "cannot find %s: /proc/self/exe", name);
        const char *here = dirname(self);

        /* In the build folder, all programs lie side by side. */
        if (is_program(here, name, ret))
                return 0;

        const char *const homes[] = { BINDIR, PKGLIBEXECDIR };
        for (size_t i = 0; i < ELEMENTSOF(homes); i++) {
                _cleanup_(buffer_done) struct buffer path = { 0 };
                buffer_puts(&path, here);
                add_relative_path(&path, homes[i], directory);
                if (!path.failed && is_program(path.data, name, ret))
                        return 0;
        }
        if (is_program(directory, name, ret))
                return 0;

        error_set(error, -ENOENT, "cannot find %s near %s or in %s", name, here, directory);
        return error_remedy(error, -ENOENT,
                            "install threadperf as a whole: perfctl needs its other programs");
}
