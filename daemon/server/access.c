#include "daemon/server/access.h"

#include <grp.h>

#include "base/cleanup.h"
#include "wire/address.h"

gid_t access_find_group(void)
{
        const struct group *group = getgrnam(ACCESS_GROUP);
        return group ? group->gr_gid : NO_GROUP;
}

static bool is_in_charge(const struct ucred *peer)
{
        return peer->uid == 0 || peer->uid == geteuid();
}

/* As of connect(), and from the kernel: the user database knows nothing of a service's SupplementaryGroups=.
 */
static bool has_supplementary_group(int fd, gid_t group)
{
        socklen_t size = 0;
        if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
                return false;

        _cleanup_free_ gid_t *groups = malloc(size);
        if (!groups || getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
                return false;

        for (size_t i = 0; i < size / sizeof(*groups); i++)
                if (groups[i] == group)
                        return true;
        return false;
}

bool access_may_connect(int fd, const struct ucred *peer, gid_t group)
{
        return is_in_charge(peer) ||
               (group != NO_GROUP && (peer->gid == group || has_supplementary_group(fd, group)));
}

int access_check_change(const struct ucred *peer, const struct watch *watch, struct error *error)
{
        const struct watch_info *info = watch_info(watch);

        if (is_in_charge(peer) || (info->origin != WATCH_FROM_CONFIG && info->creator == peer->uid))
                return 0;

        if (info->origin == WATCH_FROM_CONFIG)
                error_set(error, -EPERM, "only root may change watch '%s', which the config defines",
                          info->spec.name);
        else
                error_set(error, -EPERM, "only root or its creator, uid %u, may change watch '%s'",
                          info->creator, info->spec.name);
        return error_remedy(error, -EPERM, "use sudo, or make a watch of your own with 'perfctl add'");
}
