#include "daemon/config/unit.h"

#include "base/buffer.h"
#include "base/cleanup.h"

enum {
        ID_LENGTH = 64,
        SHORT_ID_LENGTH = 12,
};

/* One component of a path. */
struct part {
        const char *text;
        size_t length;
};

/* What runtimes put before a container's id. Their monitors, such as crio-conmon-ID, are no containers. */
static const struct {
        const char *before_id, *name;
} runtimes[] = {
        { "/docker-", "docker-" },
        { "/docker/", "docker-" },
        { ":docker:", "docker-" },
        { "/libpod-", "podman-" },
        { "/libpod-payload-", "podman-" },
        { "/cri-containerd-", "containerd-" },
        { ":cri-containerd:", "containerd-" },
        { "/nerdctl-", "containerd-" },
        { "/crio-", "crio-" },
        { ":crio:", "crio-" },
        { "/", "container-" },
};

/* Steps to the next component; false at the end. Start with a length of 0. */
static bool next_part(struct part *part)
{
        const char *at = part->text + part->length;

        /* systemd puts _ before a name that could clash with a controller's file, such as cpu.service. */
        at += *at == '/';
        at += *at == '_';
        *part = (struct part){ at, (size_t) (strchrnul(at, '/') - at) };
        return *at != '\0';
}

static bool ends_with(struct part part, const char *suffix)
{
        size_t length = strlen(suffix);
        return part.length >= length && memcmp(part.text + part.length - length, suffix, length) == 0;
}

static bool drop_suffix(struct part *part, const char *suffix)
{
        if (!ends_with(*part, suffix))
                return false;
        part->length -= strlen(suffix);
        return true;
}

static bool drop_prefix(struct part *part, const char *prefix)
{
        size_t length = strlen(prefix);
        if (part->length <= length || memcmp(part->text, prefix, length) != 0)
                return false;
        *part = (struct part){ part->text + length, part->length - length };
        return true;
}

static bool set_name(char ret[UNIT_NAME_SIZE], const char *prefix, struct part part)
{
        char *at = stpcpy(ret, prefix);
        size_t length = MIN(part.length, UNIT_NAME_SIZE - 1 - strlen(prefix));

        memcpy(at, part.text, length);
        at[length] = '\0';
        return true;
}

static bool name_by_id(const char *cgroup, struct part part, char ret[UNIT_NAME_SIZE])
{
        if (part.length < ID_LENGTH)
                return false;

        const char *id = part.text + part.length - ID_LENGTH;
        if (strspn(id, "0123456789abcdef") != ID_LENGTH)
                return false;

        struct part before = { cgroup, (size_t) (id - cgroup) };
        for (size_t i = 0; i < ELEMENTSOF(runtimes); i++)
                if (ends_with(before, runtimes[i].before_id))
                        return set_name(ret, runtimes[i].name, (struct part){ id, SHORT_ID_LENGTH });
        return false;
}

/* systemd writes a hyphen inside a machine's name as \x2d. */
static void unescape_hyphens(char *name)
{
        while ((name = strstr(name, "\\x2d"))) {
                *name++ = '-';
                memmove(name, name + 3, strlen(name + 3) + 1);
        }
}

/* Leaves `ret` alone unless the component is a container's. */
static bool container_name(const char *cgroup, struct part part, char ret[UNIT_NAME_SIZE])
{
        bool scope = drop_suffix(&part, ".scope");

        if (name_by_id(cgroup, part, ret))
                return true;
        if (drop_prefix(&part, "lxc.payload.") ||
            (startswith(cgroup, "/lxc/") == part.text && part.length > 0))
                return set_name(ret, "lxc-", part);
        if (!scope || !drop_prefix(&part, "machine-"))
                return false;

        set_name(ret, "machine-", part);
        unescape_hyphens(ret);
        return true;
}

void unit_name(const char *cgroup, char ret[UNIT_NAME_SIZE])
{
        ret[0] = '\0';
        for (struct part part = { cgroup, 0 }; next_part(&part);)
                if (ends_with(part, ".service"))
                        set_name(ret, "", part);
                else
                        container_name(cgroup, part, ret);
}

static bool has_unit_type(struct part name)
{
        static const char *const types[] = { ".service", ".scope", ".slice", ".socket", ".mount", ".swap" };

        for (size_t i = 0; i < ELEMENTSOF(types); i++)
                if (ends_with(name, types[i]))
                        return true;
        return false;
}

static int refuse_unit(const char *name, struct error *error)
{
        error_set(error, -EINVAL, "'%.64s' cannot be the name of a unit", name);
        return error_remedy(error, -EINVAL,
                            "give one name without wildcards, such as nginx.service or system.slice; select "
                            "a path as a cgroup");
}

int unit_pattern_compile(const char *name, struct unit_pattern *ret, struct error *error)
{
        struct part part = { name, strlen(name) };
        const char *type = has_unit_type(part) ? "" : ".service";

        if (part.length == 0 || part.length + strlen(type) >= UNIT_NAME_SIZE || strpbrk(name, "/*?[ \t"))
                return refuse_unit(name, error);

        const char *hyphen = strrchr(name, '-');
        ret->clue = hyphen ? (size_t) (hyphen + 1 - name) : 0;
        set_name(ret->typed, "", part);
        set_name(ret->systemd, name, (struct part){ type, strlen(type) });
        return 0;
}

bool unit_pattern_matches(const struct unit_pattern *pattern, const char *cgroup)
{
        if (!strstr(cgroup, pattern->typed + pattern->clue))
                return false;

        size_t length = strlen(pattern->systemd);
        char container[UNIT_NAME_SIZE];
        for (struct part part = { cgroup, 0 }; next_part(&part);) {
                if (part.length == length && memcmp(part.text, pattern->systemd, length) == 0)
                        return true;
                if (container_name(cgroup, part, container) && streq(container, pattern->typed))
                        return true;
        }
        return false;
}

bool cgroup_path_contains(const char *path, const char *cgroup)
{
        const char *rest = startswith(cgroup, path);
        return rest && (*rest == '\0' || *rest == '/');
}

int cgroup_path_add(struct strings *paths, const char *typed, struct error *error)
{
        static const char *const mounts[] = { "/sys/fs/cgroup/unified", "/sys/fs/cgroup" };
        _cleanup_(buffer_done) struct buffer path = { 0 };

        /* A line of /proc/PID/cgroup starts with 0::. */
        for (const char *at = startswith(typed, "0::") ?: typed; *(at += strspn(at, "/"));) {
                size_t length = strcspn(at, "/");
                buffer_putc(&path, '/');
                buffer_add(&path, at, length);
                at += length;
        }
        if (path.failed)
                return error_memory(error);

        const char *text = buffer_text(&path);
        if (!*typed || strchr(text, '*') || strstr(text, "/./") || strstr(text, "/../") ||
            ends_with((struct part){ text, path.length }, "/.") ||
            ends_with((struct part){ text, path.length }, "/..")) {
                error_set(error, -EINVAL, "'%.100s' cannot be the path of a cgroup", typed);
                return error_remedy(error, -EINVAL,
                                    "give a plain path such as /system.slice; it selects all below it too");
        }

        for (size_t i = 0; i < ELEMENTSOF(mounts); i++)
                if (cgroup_path_contains(mounts[i], text)) {
                        text += strlen(mounts[i]);
                        break;
                }
        return strings_add(paths, text) < 0 ? error_memory(error) : 0;
}
