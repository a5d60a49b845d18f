#include "client/bench/resources.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/cpus.h"
#include "base/file.h"
#include "base/parse.h"

enum {
        TEXT_SIZE = 16384,
};

static const struct hierarchy {
        const char *controller; /* as /proc/self/cgroup names it */
        const char *mount;
        const char *limits[2], *usage;
        const char *cache_keys[2]; /* in memory.stat: the part of the usage that can be reclaimed */
} hierarchies[] = {
        { "::",
          "/sys/fs/cgroup",
          { "memory.max", "memory.high" },
          "memory.current",
          { "\nactive_file ", "\ninactive_file " } },
        { ":memory:",
          "/sys/fs/cgroup/memory",
          { "memory.limit_in_bytes" },
          "memory.usage_in_bytes",
          { "\ntotal_active_file ", "\ntotal_inactive_file " } },
};

static int read_text(const char *folder, const char *name, char text[TEXT_SIZE])
{
        char path[PATH_MAX];

        if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= PATH_MAX)
                return -ENAMETOOLONG;
        return file_read_small(AT_FDCWD, path, text, TEXT_SIZE);
}

/* The number that follows `key` in a file, or `otherwise`. */
static uint64_t read_number(const char *folder, const char *name, const char *key, uint64_t otherwise)
{
        char text[TEXT_SIZE], *end;

        const char *at = read_text(folder, name, text) < 0 ? NULL : strstr(text, key);
        if (!at)
                return otherwise;
        at += strlen(key);
        uint64_t number = strtoull(at, &end, 10);
        return end == at ? otherwise : number;
}

static uint64_t room_in_cgroup(const struct hierarchy *hierarchy, const char *folder)
{
        uint64_t limit = UINT64_MAX, used = read_number(folder, hierarchy->usage, "", 0);

        for (size_t i = 0; i < ELEMENTSOF(hierarchy->limits) && hierarchy->limits[i]; i++) {
                uint64_t next = read_number(folder, hierarchy->limits[i], "", UINT64_MAX);
                limit = MIN(limit, next);
        }
        for (size_t i = 0; i < ELEMENTSOF(hierarchy->cache_keys); i++) {
                uint64_t cache = read_number(folder, "memory.stat", hierarchy->cache_keys[i], 0);
                used -= MIN(used, cache);
        }
        return limit - MIN(limit, used);
}

/* Any ancestor may hold the limit. A container may see its own cgroup at the top, under a longer name. */
static uint64_t room_in_hierarchy(const char *root, const struct hierarchy *hierarchy)
{
        char text[TEXT_SIZE], folder[PATH_MAX];
        uint64_t least = UINT64_MAX;

        const char *path =
                read_text(root, "proc/self/cgroup", text) < 0 ? NULL : strstr(text, hierarchy->controller);
        if (!path)
                return least;
        path += strlen(hierarchy->controller);

        for (int length = (int) strcspn(path, "\n"); length >= 0; length--)
                if (length == 0 || strchr("/\n", path[length])) {
                        snprintf(folder, sizeof(folder), "%s%s%.*s", root, hierarchy->mount, length, path);
                        uint64_t room = room_in_cgroup(hierarchy, folder);
                        least = MIN(least, room);
                }
        return least;
}

static struct caches read_caches(const char *root)
{
        /* Typical of a server, for a virtual machine that does not tell. */
        struct caches caches = { 32 << 10, 1 << 20, 32 << 20 };
        char folder[PATH_MAX], text[TEXT_SIZE];
        struct error ignored;
        uint64_t size;

        /* They are listed from the nearest outwards. */
        for (unsigned index = 0;; index++) {
                snprintf(folder, sizeof(folder), "%s/sys/devices/system/cpu/cpu0/cache/index%u", root, index);
                if (read_text(folder, "size", text) < 0 || parse_size(text, &size, &ignored) < 0)
                        return caches;
                if (read_text(folder, "type", text) >= 0 && streq(text, "Instruction"))
                        continue;

                uint64_t level = read_number(folder, "level", "", 0);
                if (level == 1)
                        caches.first = size;
                if (level == 2)
                        caches.second = size;
                caches.last = size;
        }
}

int resources_read(const char *root, struct resources *ret, struct error *error)
{
        cpu_set_t allowed[CPUS_MAX / CPU_SETSIZE];

        if (sched_getaffinity(0, sizeof(allowed), allowed) < 0)
                return error_system(error, -errno, "cannot tell which CPUs may be used");

        uint64_t kilobytes = read_number(root, "proc/meminfo", "MemAvailable:", UINT64_MAX);
        if (kilobytes == UINT64_MAX) {
                error_set(error, -EIO, "cannot tell how much memory is available");
                return error_remedy(error, -EIO, "make /proc/meminfo readable");
        }

        uint64_t memory = kilobytes * 1024;
        for (size_t i = 0; i < ELEMENTSOF(hierarchies); i++) {
                uint64_t room = room_in_hierarchy(root, &hierarchies[i]);
                memory = MIN(memory, room);
        }

        *ret = (struct resources){ (uint32_t) CPU_COUNT_S(sizeof(allowed), allowed), memory,
                                   read_caches(root) };
        return 0;
}
