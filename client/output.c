#include "client/output.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"

struct output {
        const char *name;
        int fd;
        bool owns_fd;
        char *target;        /* the file to replace; NULL when writing in place */
        struct buffer draft; /* the name that the new file has until then */
        bool draft_exists;
};

void output_free(struct output *output)
{
        if (!output)
                return;
        if (output->owns_fd)
                closep(&output->fd);
        if (output->draft_exists)
                unlink(output->draft.data);
        buffer_done(&output->draft);
        free(output->target);
        free(output);
}

/* `old` describes the file to replace, if there is one. */
static int open_draft(struct output *output, const char *path, const struct stat *old)
{
        if (old && access(path, W_OK) < 0)
                return -errno;
        output->target = old ? realpath(path, NULL) : strdup(path);
        if (!output->target)
                return -errno;

        const char *directory = dirname(strdupa(output->target));
        buffer_printf(&output->draft, "%s/.perfctl-%d-%" PRIx64, directory, getpid(),
                      clock_ns(CLOCK_REALTIME));
        if (output->draft.failed)
                return -ENOMEM;

        /* A file without a name leaves nothing behind if we are killed. NFS has none. */
        output->fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
        if (output->fd < 0 && errno == EOPNOTSUPP) {
                output->fd = open(output->draft.data, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
                output->draft_exists = output->fd >= 0;
        }
        if (output->fd < 0)
                return -errno;
        if (!old)
                return 0;

        /* Only root can give the file back to another owner. */
        if (fchown(output->fd, old->st_uid, old->st_gid) < 0 && geteuid() == 0 && errno != EPERM)
                return -errno;
        return fchmod(output->fd, old->st_mode & ACCESSPERMS) < 0 ? -errno : 0;
}

static int open_path(struct output *output, const char *path)
{
        struct stat old, standard;
        bool exists = stat(path, &old) == 0;
        if (!exists && errno != ENOENT)
                return -errno;

        /* /dev/stdout may lead to a file that the shell is appending to. */
        for (output->fd = STDOUT_FILENO; exists && output->fd <= STDERR_FILENO; output->fd++)
                if (fstat(output->fd, &standard) == 0 && standard.st_dev == old.st_dev &&
                    standard.st_ino == old.st_ino)
                        return 0;

        output->fd = -1;
        output->owns_fd = true;
        if (!exists && path[strlen(path) - 1] == '/')
                return -ENOENT;
        if (!exists || S_ISREG(old.st_mode))
                return open_draft(output, path, exists ? &old : NULL);

        output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return output->fd < 0 ? -errno : 0;
}

static int write_failed(const struct output *output, int code, struct error *error)
{
        return error_system(error, code, "cannot write %s", output->name);
}

int output_open(const char *path, int standard_fd, struct output **ret, struct error *error)
{
        _cleanup_(output_freep) struct output *output = calloc(1, sizeof(*output));
        if (!output)
                return error_memory(error);

        output->name = "the output";
        output->fd = path ? STDOUT_FILENO : standard_fd;
        if (path && !streq(path, "-")) {
                output->name = path;
                int r = open_path(output, path);
                if (r < 0)
                        return write_failed(output, r, error);
        }

        *ret = TAKE_PTR(output);
        return 0;
}

int output_write(struct output *output, const void *bytes, size_t size, struct error *error)
{
        int r = file_write_all(output->fd, bytes, size);
        return r < 0 ? write_failed(output, r, error) : 0;
}

int output_commit(struct output *output, struct error *error)
{
        if (!output->target)
                return 0;

        char self[sizeof("/proc/self/fd/-2147483648")];
        snprintf(self, sizeof(self), "/proc/self/fd/%d", output->fd);
        if (fdatasync(output->fd) < 0 ||
            (!output->draft_exists &&
             linkat(AT_FDCWD, self, AT_FDCWD, output->draft.data, AT_SYMLINK_FOLLOW) < 0))
                return write_failed(output, -errno, error);

        output->draft_exists = true;
        if (rename(output->draft.data, output->target) < 0)
                return write_failed(output, -errno, error);
        output->draft_exists = false;
        return 0;
}

const char *output_salvage(struct output *output)
{
        struct error ignored;
        char *path;

        if (!output->target || lseek(output->fd, 0, SEEK_CUR) <= 0 ||
            asprintf(&path, "%s.partial-%d", output->target, getpid()) < 0)
                return NULL;
        free(TAKE(output->target, path));
        return output_commit(output, &ignored) < 0 ? NULL : output->target;
}

bool output_takes_color(int fd)
{
        return isatty(fd) && !*(getenv("NO_COLOR") ?: "") && !streq(getenv("TERM") ?: "", "dumb");
}
