/* Everything that selects a span: the selector, and the very processes and threads named by id. */
#pragma once

#include "base/pack.h"
#include "daemon/config/selector.h"
#include "daemon/engine/engine.h"

struct scope;

int scope_new(const struct selector_spec *spec, struct scope **ret, struct strings *notes,
              struct error *error);
void scope_free(struct scope *scope);

/* Finds what the ids stand for, in the pid namespace of `caller_pid`. Once found, it only checks that
 * they are still there. The engine has just collected. */
int scope_resolve(struct scope *scope, struct engine *engine, const struct tracker *tracker,
                  int32_t caller_pid, int32_t command_pid, struct error *error);

/* What the ids were found to stand for. After another boot, they stand for nothing that lives. */
void scope_pack_targets(const struct scope *scope, struct buffer *out);
void scope_unpack_targets(struct scope *scope, bool same_boot, struct unpacker *in);
/* Both have the same spec. */
void scope_copy_targets(struct scope *scope, const struct scope *from);

bool scope_includes(const struct scope *scope, const struct span *span);
/* Whether it is waiting for this process to exec. */
bool scope_awaits(const struct scope *scope, const struct process *process);

/* Returns true if, with this thread gone, nothing can be selected any more. */
bool scope_note_exit(struct scope *scope, const struct thread *thread);
/* One of the ids that keep it going, or 0. */
int32_t scope_remaining_id(const struct scope *scope, bool *ret_is_thread);
