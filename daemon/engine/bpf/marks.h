/* What the log's marks do to the timelines. */
#pragma once

#include "base/buffer.h"
#include "daemon/engine/bpf/timeline.h"

/* `found` is the task iterator's output since the mark, if any. */
void timelines_apply_mark(struct timelines *timelines, const struct mark *mark, const struct buffer *found);
void timelines_apply_cut(struct timelines *timelines, const struct cut *cut);
/* After the records. A process that has never been seen to leave a CPU is one that the kernel does not let
 * us count. In any other, work was lost. */
void timelines_apply_unseen(struct timelines *timelines, const struct mark *mark);

/* Makes the living threads those of the task iterator's output. */
void timelines_apply_found(struct timelines *timelines, const struct buffer *blocks, uint64_t time);
/* Adds from that output only the process of one thread, whose birth went unreported. */
void timelines_adopt(struct timelines *timelines, const struct buffer *blocks, uint32_t tid);
