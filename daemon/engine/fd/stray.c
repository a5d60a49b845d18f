/* Spans for unattributed work. A process's has the leader's process name, owner and cgroup. */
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

/* Work that lies on both sides of a change gets only what the two have in common. */
static struct identity blend(const struct identity *a, const struct identity *b,
                             char cgroup[CGROUP_FILE_SIZE])
{
        struct identity common = { UNATTRIBUTED, UNATTRIBUTED, a->uid == b->uid ? a->uid : UINT32_MAX,
                                   cgroup };

        if (streq(a->process, b->process))
                memcpy(common.process, a->process, NAME_SIZE);
        *(char *) mempcpy(cgroup, a->cgroup, common_ancestor(a->cgroup, b->cgroup)) = '\0';
        return common;
}

static void become(struct fd_engine *fd, struct span **stray, const struct identity *identity)
{
        if (!identity_equal(identity, &(*stray)->identity) ||
            (*stray)->lineage != (*stray)->thread->process->lineage)
                span_change(fd, stray, identity, false, 0);
}

void stray_count(struct fd_engine *fd, struct fd_process *process, const struct work *work)
{
        char cgroup[CGROUP_FILE_SIZE];
        struct identity present = present_identity(process);
        struct identity common = blend(&process->stray->identity, &present, cgroup);

        become(fd, &process->stray, &common);
        count_work(fd, process->stray, work);
}

void stray_count_for_thread(struct fd_engine *fd, struct fd_thread *thread, const struct identity *other,
                            const struct work *work)
{
        char cgroup[CGROUP_FILE_SIZE];
        struct identity common = blend(&thread->span->identity, other, cgroup);
        struct arrival arrival = {
                .pid = thread->process->pid,
                .tid = thread->tid,
                .start_time = thread->stat.start_time,
                .unattributed = true,
        };

        if (thread->stray)
                become(fd, &thread->stray, &common);
        else
                thread->stray = tracker_arrive(fd->tracker, &arrival, &common, fd->time);
        if (thread->stray)
                count_work(fd, thread->stray, work);
        else
                fd->engine.lost++;
}

void stray_end(struct fd_engine *fd, struct span *stray)
{
        if (!stray)
                return;
        tracker_exit(fd->tracker, stray->thread, fd->time);
        tracker_release(fd->tracker, stray);
}

void stray_follow(struct fd_engine *fd, struct fd_process *process)
{
        struct identity identity = present_identity(process);
        become(fd, &process->stray, &identity);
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
