/* A process's span for unattributed work. It has the leader's process name, owner and cgroup. */
#include "daemon/engine/fd/state.h"

static struct identity present_identity(const struct fd_process *process)
{
        const struct fd_thread *leader = thread_find(process, process->pid) ?: process->threads;
        struct identity identity = leader ? leader->span->identity : process->stray->identity;

        memcpy(identity.name, process->stray->identity.name, NAME_SIZE);
        memcpy(identity.process, process->name, NAME_SIZE);
        return identity;
}

static bool ends_component(char character)
{
        return character == '/' || character == '\0';
}

/* The length of the deepest cgroup that holds both; the root's is 1. */
static size_t common_ancestor(const char *a, const char *b)
{
        size_t length = 1;

        for (size_t i = 1; a[i - 1] && a[i - 1] == b[i - 1]; i++)
                if (ends_component(a[i]) && ends_component(b[i]))
                        length = i;
        return length;
}

void stray_count(struct fd_engine *fd, struct fd_process *process, const struct work *work)
{
        const struct identity *before = &process->stray->identity;
        struct identity identity = present_identity(process);
        char cgroup[CGROUP_FILE_SIZE];

        /* The work lies on both sides of a change, so it gets only what the two have in common. */
        if (!identity_equal(&identity, before)) {
                if (!streq(identity.process, before->process))
                        memcpy(identity.process, (char[NAME_SIZE]){ UNATTRIBUTED }, NAME_SIZE);
                if (identity.uid != before->uid)
                        identity.uid = UINT32_MAX;
                *(char *) mempcpy(cgroup, before->cgroup, common_ancestor(before->cgroup, identity.cgroup)) =
                        '\0';
                identity.cgroup = cgroup;
                span_change(fd, &process->stray, &identity, false, 0);
        }
        count_work(fd, process->stray, work);
}

void stray_follow(struct fd_engine *fd, struct fd_process *process)
{
        struct identity identity = present_identity(process);

        if (!identity_equal(&identity, &process->stray->identity) ||
            process->stray->lineage != process->stray->thread->process->lineage)
                span_change(fd, &process->stray, &identity, false, 0);
}

/* A span takes samples after its end, so one unattributed thread can have a second by passing through it. */
struct span *stray_new_nameless(struct fd_engine *fd, struct fd_process *process)
{
        struct identity identity = present_identity(process);

        memcpy(identity.process, (char[NAME_SIZE]){ UNATTRIBUTED }, NAME_SIZE);
        struct span *nameless =
                tracker_change(fd->tracker, process->stray->thread, &identity, false, 0, fd->time);
        identity = present_identity(process);
        span_change(fd, &process->stray, &identity, false, 0);
        return nameless;
}
