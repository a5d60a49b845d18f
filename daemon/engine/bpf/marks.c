#include "daemon/engine/bpf/marks.h"

#include "base/cleanup.h"

/* A leader's rename gives each of its threads a new span, so one that does little else would cost renames
 * times threads. A collection affords this many such spans, and a few more for each thread. */
enum {
        BYSTANDERS_MAX = 65536,
        BYSTANDERS_PER_THREAD = 4,
};

/* Each walks all threads. */
enum {
        LOOKUPS_MAX = 256
};

static void set_name(char name[NAME_SIZE], const char *from)
{
        memset(name, 0, NAME_SIZE);
        memcpy(name, from, strnlen(from, NAME_SIZE - 1));
}

static struct identity identity_of(const struct mark *mark, const char *cgroup)
{
        struct identity identity = { .uid = mark->uid, .cgroup = cgroup };

        set_name(identity.name, mark->name);
        set_name(identity.process, mark->flags & MARK_KERNEL ? KERNEL_PROCESS : mark->process);
        return identity;
}

static void end_others(struct timelines *timelines, const struct process *process,
                       const struct thread *survivor)
{
        for (struct thread *thread = process->threads, *next; thread; thread = next) {
                next = thread->next_in_process;
                if (thread != survivor)
                        timelines_end_thread(timelines, thread->engine_data);
        }
}

/* An id can be given out again just before the last switch of the thread that had it. */
static void make_way(struct timelines *timelines, const struct mark *mark)
{
        const struct thread *thread = timelines_living(timelines, mark->tid);
        if (thread)
                timelines_end_thread(timelines, thread->engine_data);

        const struct process *process = tracker_find_process(timelines->tracker, mark->own_pid);
        if (process && process->start_time != mark->process_start_time)
                end_others(timelines, process, NULL);
}

/* The marks in the task iterator's output, each with the cgroup that it may leave out. */
static const struct mark *next_found(const struct buffer *blocks, const struct mark *mark,
                                     const char **cgroup)
{
        size_t at = mark ? (size_t) ((const char *) mark - blocks->data) + mark->block.size : 0;
        if (at >= blocks->length)
                return NULL;

        mark = (const struct mark *) (blocks->data + at);
        if (mark->flags & MARK_HAS_PATH)
                *cgroup = mark->path;
        return mark;
}

/* For a thread whose creator came and went unreported. If it is gone too, only its cgroup is in doubt. */
static const char *look_up_cgroup(struct timelines *timelines, const struct buffer *found, uint32_t tid)
{
        const char *cgroup = "/";

        if (!found || !found->data || ++timelines->lookups > LOOKUPS_MAX) {
                timelines_lose(timelines, LOSS_STRANGERS);
                return UNATTRIBUTED;
        }
        for (const struct mark *mark = NULL; (mark = next_found(found, mark, &cgroup));)
                if (mark->tid == tid)
                        return cgroup;

        timelines->losses[LOSS_CGROUP]++;
        tracker_miss_cgroup(timelines->tracker);
        return UNATTRIBUTED;
}

static void apply_birth(struct timelines *timelines, const struct mark *mark, const struct buffer *found)
{
        const struct thread *known = timelines_living(timelines, mark->tid);
        if (mark->own_tid == 0 || (known && known->start_time >= mark->start_time))
                return; /* not ours to see, or the task iterator was here first */
        make_way(timelines, mark);

        const struct thread *creator = timelines_living(timelines, mark->creator_tid);
        const char *cgroup = creator ? creator->span->identity.cgroup : UNATTRIBUTED;
        if (mark->flags & MARK_HAS_PATH)
                cgroup = mark->path;
        else if (streq(cgroup, UNATTRIBUTED))
                cgroup = look_up_cgroup(timelines, found, mark->tid);

        const struct identity identity = identity_of(mark, cgroup);
        timelines_arrive(timelines, mark, &identity, creator ? creator->process->pid : 0);
}

/* The thread that execs takes over its leader's id and start time, and all the others are gone. */
static void apply_exec(struct timelines *timelines, const struct mark *mark)
{
        const struct process *process = tracker_find_process(timelines->tracker, mark->own_pid);
        if (!process)
                return;

        struct thread *leader = timelines_living(timelines, mark->tid);
        struct identity identity = identity_of(mark, (leader ?: process->threads)->span->identity.cgroup);
        set_name(identity.process, mark->name);
        if (leader)
                timelines_change(timelines, leader, &identity, mark);
        else
                timelines_arrive(timelines, mark, &identity, 0);
        end_others(timelines, process, timelines_living(timelines, mark->tid));
}

static void apply_change_to(struct timelines *timelines, struct thread *thread, const struct mark *mark)
{
        struct identity identity = thread->span->identity;

        if (mark->block.kind == MARK_OWNER || mark->block.kind == MARK_OWNER_LATE)
                identity.uid = mark->uid;
        else if (mark->block.kind == MARK_CGROUP)
                identity.cgroup = mark->path;
        else {
                if (thread->tid == mark->own_tid) {
                        set_name(identity.name, mark->name);
                        identity.uid = mark->uid;
                }
                if ((mark->flags & (MARK_WHOLE_PROCESS | MARK_KERNEL)) == MARK_WHOLE_PROCESS)
                        set_name(identity.process, mark->name);
        }
        timelines_change(timelines, thread, &identity, mark);
}

static bool keeps_process_name(const struct thread *leader, const struct mark *mark)
{
        return leader && mark->block.kind == MARK_RENAMED &&
               strncmp(leader->span->identity.process, mark->name, NAME_SIZE - 1) == 0;
}

static void apply_change(struct timelines *timelines, const struct mark *mark)
{
        struct thread *marked = timelines_living(timelines, mark->tid);
        bool alone = mark->stamp.generation == 0 || keeps_process_name(marked, mark);
        size_t limit = BYSTANDERS_MAX + (size_t) BYSTANDERS_PER_THREAD * HASH_COUNT(timelines->by_tid);

        if (alone || timelines->bystanders > limit) {
                if (!alone)
                        timelines_lose(timelines, LOSS_RENAMES);
                if (marked)
                        apply_change_to(timelines, marked, mark);
                return;
        }

        const struct process *process = tracker_find_process(timelines->tracker, mark->own_pid);
        for (struct thread *thread = process ? process->threads : NULL; thread;
             thread = thread->next_in_process, timelines->bystanders++)
                apply_change_to(timelines, thread, mark);
}

static struct cut *cut_copy(struct timelines *timelines, const struct cut *cut)
{
        size_t size = sizeof(*cut) + cut->n_counters * sizeof(cut->counters[0]);
        struct cut *copy = malloc(size);

        timelines->incomplete |= !copy;
        return copy ? memcpy(copy, cut, size) : NULL;
}

/* It holds from the last mark in its slice, or else from the slice's start. */
static void apply_late_owner(struct timelines *timelines, const struct mark *mark)
{
        const struct timeline *timeline = timeline_find(timelines, mark->tid);
        if (!timeline || !timeline->thread || timeline->thread->span->identity.uid == mark->uid)
                return;

        size_t count = timeline->n_segments;
        apply_change_to(timelines, timeline->thread, mark);
        if (timeline->n_segments == count)
                return;

        struct segment *segment = timeline_last(timeline);
        const struct segment *before = segment - 1;
        if (before->cut && before->cut->start == mark->slice_start) {
                segment->began = before->began;
                segment->faults = before->faults;
                segment->faults_known = true;
                segment->cut = cut_copy(timelines, before->cut);
        }
}

void timelines_apply_mark(struct timelines *timelines, const struct mark *mark, const struct buffer *found)
{
        timelines->now = MAX(timelines->now, mark->time);

        if (mark->block.kind == MARK_EXITED) {
                const struct thread *thread = timelines_living(timelines, mark->tid);
                if (thread && thread->start_time == mark->start_time)
                        timelines_end_thread(timelines, thread->engine_data);
        } else if (mark->block.kind == MARK_BORN)
                apply_birth(timelines, mark, found);
        else if (mark->block.kind == MARK_OWNER_LATE)
                apply_late_owner(timelines, mark);
        else if (mark->flags & MARK_EXEC)
                apply_exec(timelines, mark);
        else if (mark->block.kind != MARK_UNSEEN)
                apply_change(timelines, mark);
}

void timelines_apply_cut(struct timelines *timelines, const struct cut *cut)
{
        const struct timeline *timeline = timeline_find(timelines, cut->tid);
        if (!timeline)
                return;

        struct segment *segment = timeline_last(timeline);
        if (segment->cut || segment->began < cut->start)
                return;

        segment->cut = cut_copy(timelines, cut);
        segment->faults = cut->faults;
        segment->faults_known = true;

        const struct timeline *former =
                cut->entered_as != cut->tid ? timeline_find(timelines, cut->entered_as) : NULL;
        if (former && timeline_last(former)->ended_in == timelines->collection + 1)
                segment->execing = timeline_last(former)->span;
}

void timelines_apply_found(struct timelines *timelines, const struct buffer *blocks, uint64_t time)
{
        const char *cgroup = "/";
        struct timeline *timeline;

        timelines->now = MAX(timelines->now, time);
        timelines->incomplete = false;
        for (const struct mark *mark = NULL; (mark = next_found(blocks, mark, &cgroup));) {
                if (mark->own_tid == 0)
                        continue;

                const struct identity identity = identity_of(mark, cgroup);
                struct thread *thread = timelines_living(timelines, mark->tid);
                if (!thread || thread->start_time != mark->start_time) {
                        make_way(timelines, mark);
                        timelines_arrive(timelines, mark, &identity, 0);
                } else if (!identity_equal(&identity, &thread->span->identity))
                        timelines_change(timelines, thread, &identity, mark);

                timeline = timeline_find(timelines, mark->tid);
                if (timeline)
                        timeline->found = true;
        }

        for (timeline = timelines->by_tid; timeline; timeline = timeline->hh.next)
                if (!TAKE(timeline->found, false) && timeline->thread)
                        timelines_end_thread(timelines, timeline);
}

void timelines_adopt(struct timelines *timelines, const struct buffer *blocks, uint32_t tid)
{
        const char *cgroup = "/";
        const struct mark *mark = NULL;

        while ((mark = next_found(blocks, mark, &cgroup)) && mark->tid != tid)
                ;
        int32_t pid = mark ? mark->own_pid : 0;
        for (mark = NULL; pid != 0 && (mark = next_found(blocks, mark, &cgroup));)
                if (mark->own_pid == pid && !timeline_find(timelines, mark->tid) &&
                    (mark->tid == tid || mark->start_time <= timelines->now)) {
                        const struct identity identity = identity_of(mark, cgroup);
                        timelines_arrive(timelines, mark, &identity, 0);
                }
}

void timelines_apply_unseen(struct timelines *timelines, const struct mark *mark)
{
        struct thread *thread = timelines_living(timelines, mark->tid);
        if (!thread)
                return;

        const struct process *process = thread->process;
        for (const struct thread *other = process->threads; other; other = other->next_in_process)
                if (((const struct timeline *) other->engine_data)->seen) {
                        if (thread->span->members)
                                timelines_lose(timelines, LOSS_SWITCH);
                        return;
                }
        for (thread = process->threads; thread; thread = thread->next_in_process)
                thread->uncountable = true;
        end_others(timelines, process, NULL);
}
