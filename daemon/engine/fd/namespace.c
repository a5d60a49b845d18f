#include "daemon/engine/fd/namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "daemon/engine/fd/procfs.h"

enum {
        LEVELS_MAX = 33 /* the kernel's limit on nesting */
};

/* A thread's id in our namespace, then in each nested one down to its own. Returns how many. */
static int read_ids(int proc, int32_t pid, int32_t tid, int32_t ids[LEVELS_MAX])
{
        char text[16384];
        int r = procfs_read(proc, pid, tid, "status", text, sizeof(text));
        if (r < 0)
                return r;

        ids[0] = tid;
        char *at = strstr(text, "\nNSpid:");
        if (!at)
                return 1;

        int count = 0;
        for (at += strlen("\nNSpid:"); *at == '\t' && count < LEVELS_MAX; count++)
                ids[count] = (int32_t) strtol(at, &at, 10);
        return count;
}

/* The namespace that lies `levels_up` above the process's own; 0 if we may not see it. */
static ino_t namespace_of(int proc, int32_t pid, int levels_up)
{
        char path[32];
        snprintf(path, sizeof(path), "%d/ns/pid", pid);

        _cleanup_close_ int space = openat(proc, path, O_RDONLY | O_CLOEXEC);
        for (; space >= 0 && levels_up > 0; levels_up--) {
                int parent = ioctl(space, NS_GET_PARENT);
                close(space);
                space = parent;
        }

        struct stat status;
        return space >= 0 && fstat(space, &status) == 0 ? status.st_ino : 0;
}

static int32_t find_thread(int proc, int32_t pid, int level, int32_t id)
{
        _cleanup_(ids_done) struct ids threads = { 0 };
        int32_t ids[LEVELS_MAX] = { 0 };

        if (procfs_list_threads(proc, pid, &threads) < 0)
                return 0;
        for (size_t i = 0; i < threads.count; i++)
                if (read_ids(proc, pid, threads.items[i], ids) > level && ids[level] == id)
                        return threads.items[i];
        return 0;
}

int namespace_translate_id(int proc, int32_t caller, int32_t id, int32_t *ret)
{
        int32_t ids[LEVELS_MAX];
        int depth = read_ids(proc, caller, caller, ids);
        if (depth < 0)
                return depth;
        if (depth <= 1) {
                int r = read_ids(proc, id, id, ids);
                if (r >= 0)
                        *ret = id;
                return MIN(r, 0);
        }

        _cleanup_(ids_done) struct ids processes = { 0 };
        int r = procfs_list_processes(proc, &processes);
        if (r < 0)
                return r;

        ino_t space = namespace_of(proc, caller, 0);
        for (size_t i = 0; space && i < processes.count; i++) {
                int32_t pid = processes.items[i];
                int levels = read_ids(proc, pid, pid, ids);
                if (levels < depth || namespace_of(proc, pid, levels - depth) != space)
                        continue;

                int32_t tid = find_thread(proc, pid, depth - 1, id);
                if (tid) {
                        *ret = tid;
                        return 0;
                }
        }
        return -ESRCH;
}
