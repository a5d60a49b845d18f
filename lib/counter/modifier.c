#include "counter/modifier.h"

/* p, P, S, W and b are about sampling or perf's own workings, and change no count. */
static const char letters[] = ":ukhGHIDepPSWb";

bool modifiers_valid(const char *modifiers)
{
        size_t length = strlen(modifiers);

        return strspn(modifiers, letters) == length && !strstr(modifiers, "::") &&
               (length == 0 || modifiers[length - 1] != ':');
}

size_t modifiers_offset(const char *name)
{
        const char *slash = strrchr(name, '/');
        if (slash && slash != strchr(name, '/'))
                return (size_t) (slash + 1 - name);

        const char *colon = strchrnul(name, ':');
        while (!modifiers_valid(colon))
                colon = strchrnul(colon + 1, ':');
        return (size_t) (colon - name);
}

void modifiers_apply(const char *modifiers, struct perf_event_attr *attr)
{
        if (strpbrk(modifiers, "ukh")) {
                attr->exclude_user = !strchr(modifiers, 'u');
                attr->exclude_kernel = !strchr(modifiers, 'k');
                attr->exclude_hv = !strchr(modifiers, 'h');
        }
        if (strpbrk(modifiers, "GH")) {
                attr->exclude_guest = !strchr(modifiers, 'G');
                attr->exclude_host = !strchr(modifiers, 'H');
        }
        if (strchr(modifiers, 'I'))
                attr->exclude_idle = 1;
        if (strchr(modifiers, 'D'))
                attr->pinned = 1;
        if (strchr(modifiers, 'e'))
                attr->exclusive = 1;
}

int modifiers_refuse(const char *modifiers, struct error *error)
{
        error_set(error, -EINVAL, "'%s' is not a modifier", modifiers);
        return error_remedy(error, -EINVAL,
                            "the modifiers are u (user), k (kernel), h (hypervisor), G (guest), H (host), "
                            "I (not idle), D (pinned) and e (exclusive)");
}
