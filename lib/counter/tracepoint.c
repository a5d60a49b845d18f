#include "counter/tracepoint.h"

#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "counter/folder.h"

DEFINE_CLEANUP(FILE *, fclose)

/* Finds a mount whose events this process may look up. */
static int find_tracefs(const char *root, char path[static PATH_MAX], struct error *error)
{
        char line[2 * PATH_MAX];
        struct mntent mount;

        error_set(error, -ENODATA, "tracepoints need tracefs, which is not mounted");
        error_remedy(error, -ENODATA, "as root: mount -t tracefs nodev /sys/kernel/tracing");

        snprintf(path, PATH_MAX, "%s/proc/self/mounts", root);
        _cleanup_(fclosep) FILE *mounts = fopen(path, "re");
        while (mounts && getmntent_r(mounts, &mount, line, sizeof(line))) {
                bool in_debugfs = streq(mount.mnt_type, "debugfs");
                if (!in_debugfs && !streq(mount.mnt_type, "tracefs"))
                        continue;

                snprintf(path, PATH_MAX, "%s%s%s", root, mount.mnt_dir, in_debugfs ? "/tracing" : "");
                snprintf(line, sizeof(line), "%s/events", path);
                if (faccessat(AT_FDCWD, line, X_OK, AT_EACCESS) == 0)
                        return 0;
                if (errno == EACCES) {
                        error_set(error, -ENODATA, "tracepoints need %s, which this user may not read", path);
                        error_remedy(error, -ENODATA, "run as root, or mount tracefs with gid= and mode=750");
                }
        }
        return -ENODATA;
}

int tracepoint_check(const char *root, struct error *error)
{
        char tracefs[PATH_MAX];
        return find_tracefs(root, tracefs, error);
}

/* A line of uprobe_events starts with p or r, then :SYSTEM/NAME. */
static bool is_uprobe(const char *tracefs, const char *system, const char *event)
{
        char text[PATH_MAX + sizeof("/uprobe_events")];
        _cleanup_free_ char *line = NULL;
        size_t size = 0;

        snprintf(text, sizeof(text), "%s/uprobe_events", tracefs);
        _cleanup_(fclosep) FILE *probes = fopen(text, "re");
        snprintf(text, sizeof(text), ":%s/%s ", system, event);
        while (probes && getline(&line, &size, probes) > 0)
                if (startswith(line + 1, text))
                        return true;
        return false;
}

int tracepoint_find(const char *root, const char *name, struct tracepoint *ret, struct error *error)
{
        _cleanup_free_ char *copy = strdup(name);
        if (!copy)
                return error_memory(error);

        char *event = copy;
        const char *system = strsep(&event, ":");
        if (!event || !folder_entry_valid(system) || !folder_entry_valid(event))
                return -ENOENT;

        char tracefs[PATH_MAX], id[32];
        int r = find_tracefs(root, tracefs, error);
        if (r < 0)
                return r;

        r = folder_read(id, sizeof(id), "%s/events/%s/%s/id", tracefs, system, event);
        if (r == -ENOENT || r == -ENOTDIR || r == -ENAMETOOLONG)
                return -ENOENT;
        if (r < 0) {
                error_system(error, r, "cannot read its id in %s", tracefs);
                return r == -EACCES ? error_remedy(error, -ENODATA, "run as root") : -ENODATA;
        }
        if (number_parse(id, &ret->id) < 0)
                return -ENOENT;
        ret->in_user_space = streq(system, "syscalls") || is_uprobe(tracefs, system, event);
        return 0;
}

int tracepoint_list(const char *root, struct strings *names)
{
        char tracefs[PATH_MAX], path[PATH_MAX + sizeof("/available_events")];
        struct error ignored;

        if (find_tracefs(root, tracefs, &ignored) < 0)
                return 0;

        snprintf(path, sizeof(path), "%s/available_events", tracefs);
        _cleanup_(fclosep) FILE *available = fopen(path, "re");
        _cleanup_free_ char *line = NULL;
        size_t size = 0;
        while (available && getline(&line, &size, available) > 0) {
                line[strcspn(line, "\n")] = '\0';
                if (strings_add(names, line) < 0)
                        return -ENOMEM;
        }
        return 0;
}
