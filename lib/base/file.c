#include "base/file.h"

#include <errno.h>

#include "base/cleanup.h"

int file_read_small(int directory_fd, const char *path, char *text, size_t size)
{
        _cleanup_close_ int fd = openat(directory_fd, path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
                return -errno;

        ssize_t length = read(fd, text, size - 1);
        if (length < 0)
                return -errno;
        if (length > 0 && text[length - 1] == '\n')
                length--;
        text[length] = '\0';
        return (int) length;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
        for (size_t done = 0; done < size;) {
                ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *) bytes + done, size - done));
                if (written < 0)
                        return -errno;
                done += (size_t) written;
        }
        return 0;
}
