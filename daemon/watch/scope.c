#include "daemon/watch/scope.h"

#include "base/cleanup.h"
#include "base/parse.h"
#include "daemon/watch/rows.h"

enum {
        TARGETS_MAX = 1024
};

struct targets {
        const char *what;
        size_t count, remaining;
        struct target {
                int32_t id;
                bool gone;
                uint64_t start_time;
        } * items;
};

struct scope {
        struct selector *selector;
        struct targets processes, threads;
        struct lineage *lineage;
        bool by_thread_name, by_process_name;
        bool resolved;
};

void scope_free(struct scope *scope)
{
        if (!scope)
                return;
        selector_free(scope->selector);
        free(scope->processes.items);
        free(scope->threads.items);
        lineage_unref(scope->lineage);
        free(scope);
}

DEFINE_CLEANUP(struct scope *, scope_free)

static int targets_parse(struct targets *targets, const struct strings *ids, const char *what,
                         struct error *error)
{
        if (ids->count > TARGETS_MAX)
                return error_set(error, -EINVAL, "more %s ids than the limit of %d", what, TARGETS_MAX);

        *targets = (struct targets){ .what = what, .items = calloc(ids->count + 1, sizeof(*targets->items)) };
        if (!targets->items)
                return error_memory(error);
        for (; targets->count < ids->count; targets->count++) {
                uint64_t id;
                int r = parse_unsigned(ids->items[targets->count], INT32_MAX, &id, error);
                if (r < 0) {
                        error_prefix(error, r, "bad %s id", what);
                        return error_remedy(error, r, "give one id, and repeat the option for each other");
                }
                targets->items[targets->count].id = (int32_t) id;
        }
        return 0;
}

int scope_new(const struct selector_spec *spec, struct scope **ret, struct strings *notes,
              struct error *error)
{
        _cleanup_(scope_freep) struct scope *scope = calloc(1, sizeof(*scope));
        if (!scope)
                return error_memory(error);

        int r = selector_new(spec, &scope->selector, notes, error)
                        ?: targets_parse(&scope->processes, &spec->pids, "process", error)
                        ?: targets_parse(&scope->threads, &spec->tids, "thread", error);
        if (r < 0)
                return r;

        scope->by_thread_name = spec->threads.count > 0;
        scope->by_process_name = spec->processes.count > 0;
        *ret = TAKE_PTR(scope);
        return 0;
}

/* The start time of the process or thread with one of our ids. */
static const uint64_t *look_up(const struct scope *scope, const struct targets *targets,
                               const struct tracker *tracker, int32_t id)
{
        if (targets == &scope->threads) {
                const struct thread *thread = tracker_find_thread(tracker, id);
                return thread ? &thread->start_time : NULL;
        }
        const struct process *process = tracker_find_process(tracker, id);
        return process ? &process->start_time : NULL;
}

static int targets_resolve(const struct scope *scope, struct targets *targets, struct engine *engine,
                           const struct tracker *tracker, int32_t caller_pid, struct error *error)
{
        for (struct target *target = targets->items; target < targets->items + targets->count; target++) {
                int32_t id = 0;
                int r = engine->ops->translate_id(engine, caller_pid, target->id, &id);
                const uint64_t *start_time = r < 0 ? NULL : look_up(scope, targets, tracker, id);
                if (start_time) {
                        *target = (struct target){ .id = id, .start_time = *start_time };
                        continue;
                }

                error_set(error, -ESRCH, "there is no %s %d that can be counted", targets->what, target->id);
                if (r >= 0 && tracker_find_thread(tracker, id))
                        return error_remedy(error, -ESRCH, "it is a thread: use --tid %d", target->id);
                return error_remedy(error, -ESRCH, "'perfctl threads' lists those that can");
        }
        targets->remaining = targets->count;
        return 0;
}

static int targets_check(const struct scope *scope, struct targets *targets, const struct tracker *tracker,
                         struct error *error)
{
        targets->remaining = 0;
        for (struct target *target = targets->items; target < targets->items + targets->count; target++) {
                const uint64_t *start_time = look_up(scope, targets, tracker, target->id);
                target->gone = !start_time || *start_time != target->start_time;
                targets->remaining += !target->gone;
        }
        if (targets->count == 0 || targets->remaining > 0)
                return 0;

        error_set(error, -ESRCH, "%s %d has exited", targets->what, targets->items[0].id);
        return error_remedy(error, -ESRCH, "add a new watch; one that selects by name follows a restart");
}

static int follow_command(struct scope *scope, struct engine *engine, const struct tracker *tracker,
                          int32_t caller_pid, int32_t command_pid, struct error *error)
{
        int32_t pid;
        int r = engine->ops->translate_id(engine, caller_pid, command_pid, &pid);
        struct process *process = r < 0 ? NULL : tracker_find_process(tracker, pid);
        if (!process)
                return error_set(error, -ESRCH, "cannot find the command's process, %d", command_pid);

        scope->lineage = lineage_new(process);
        return scope->lineage ? 0 : error_memory(error);
}

int scope_resolve(struct scope *scope, struct engine *engine, const struct tracker *tracker,
                  int32_t caller_pid, int32_t command_pid, struct error *error)
{
        if (scope->resolved)
                return targets_check(scope, &scope->processes, tracker, error)
                               ?: targets_check(scope, &scope->threads, tracker, error);

        scope->resolved = true;
        int r = targets_resolve(scope, &scope->processes, engine, tracker, caller_pid, error)
                        ?: targets_resolve(scope, &scope->threads, engine, tracker, caller_pid, error);
        return r < 0 || command_pid == 0
                       ? r
                       : follow_command(scope, engine, tracker, caller_pid, command_pid, error);
}

static void targets_pack(const struct targets *targets, struct buffer *out)
{
        for (size_t i = 0; i < targets->count; i++) {
                pack_number(out, (uint32_t) targets->items[i].id);
                pack_number(out, targets->items[i].start_time);
        }
}

void scope_pack_targets(const struct scope *scope, struct buffer *out)
{
        targets_pack(&scope->processes, out);
        targets_pack(&scope->threads, out);
}

static void targets_unpack(struct targets *targets, bool same_boot, struct unpacker *in)
{
        for (size_t i = 0; i < targets->count; i++) {
                targets->items[i].id = (int32_t) unpack_number(in, INT32_MAX);
                uint64_t start_time = unpack_number(in, UINT64_MAX);
                targets->items[i].start_time = same_boot ? start_time : NO_START_TIME;
        }
}

void scope_unpack_targets(struct scope *scope, bool same_boot, struct unpacker *in)
{
        targets_unpack(&scope->processes, same_boot, in);
        targets_unpack(&scope->threads, same_boot, in);
        scope->resolved = true;
}

void scope_copy_targets(struct scope *scope, const struct scope *from)
{
        memcpy(scope->processes.items, from->processes.items, from->processes.count * sizeof(struct target));
        memcpy(scope->threads.items, from->threads.items, from->threads.count * sizeof(struct target));
        scope->resolved = from->resolved;
}

static bool targets_include(const struct targets *targets, int32_t id, uint64_t start_time)
{
        for (size_t i = 0; i < targets->count; i++)
                if (targets->items[i].id == id && targets->items[i].start_time == start_time)
                        return true;
        return targets->count == 0;
}

/* Unattributed work has no thread name, and may have no process name, for a pattern to match. */
static bool takes_unattributed(const struct scope *scope, const struct span *span)
{
        if (scope->by_thread_name || (scope->by_process_name && streq(span->identity.process, UNATTRIBUTED)))
                return false;
        return (scope->threads.count > 0) == (span->thread->tid > 0);
}

bool scope_includes(const struct scope *scope, const struct span *span)
{
        const struct thread *thread = span->thread;

        return (!thread->unattributed || takes_unattributed(scope, span)) &&
               targets_include(&scope->processes, thread->process->pid, thread->process->start_time) &&
               targets_include(&scope->threads, thread->tid, thread->start_time) &&
               (!scope->lineage || lineage_includes(scope->lineage, span)) &&
               selector_matches(scope->selector, &span->identity);
}

bool scope_awaits(const struct scope *scope, const struct process *process)
{
        return scope->lineage && lineage_awaits(scope->lineage, process);
}

static bool targets_note_exit(struct targets *targets, int32_t id, uint64_t start_time)
{
        bool named = false;

        for (struct target *target = targets->items; target < targets->items + targets->count; target++)
                if (target->id == id && target->start_time == start_time) {
                        named = true;
                        targets->remaining -= !TAKE(target->gone, true);
                }
        return named && targets->remaining == 0;
}

bool scope_note_exit(struct scope *scope, const struct thread *thread)
{
        const struct process *process = thread->process;

        if (!thread->unattributed && targets_note_exit(&scope->threads, thread->tid, thread->start_time))
                return true;
        return !process->threads && targets_note_exit(&scope->processes, process->pid, process->start_time);
}

int32_t scope_remaining_id(const struct scope *scope, bool *ret_is_thread)
{
        *ret_is_thread = scope->threads.count > 0;

        const struct targets *targets = *ret_is_thread ? &scope->threads : &scope->processes;
        for (size_t i = 0; i < targets->count; i++)
                if (!targets->items[i].gone)
                        return targets->items[i].id;
        return 0;
}
