/* A watch as bytes that outlast the daemon: its definition, and its window. */
#pragma once

#include "base/pack.h"
#include "daemon/engine/tracker.h"
#include "daemon/watch/watch.h"

struct saved_watch {
        uint64_t id;
        struct unpacker definition;
        struct unpacker window; /* one whole save, and the changes since */
};

/* All that its columns depend on, so that they can be made again on a machine that has changed. */
void watch_pack_definition(const struct watch *watch, struct buffer *out);
/* A watch that has not run. Without `selects` it is only good for its columns, but needs no user database.
 * -EBADMSG if the bytes are damaged, or no longer give the same sources. */
int watch_from_definition(struct unpacker in, bool selects, struct watch **ret, struct error *error);
/* Only the name, origin, creator and spec. The caller releases the spec, whatever happens. */
int watch_info_from_definition(struct unpacker *in, struct watch_info *ret);
/* Whether they count the same things, and fail to count the same. */
bool watch_has_same_sources(const struct watch *a, const struct watch *b);

/* Appends the rows that have changed since the last call; or all, if asked or need be, and then returns
 * true. `boot` stands for the time in which ids and start times mean the same threads. */
bool watch_pack_window(struct watch *watch, const char *boot, bool whole, struct buffer *out);
/* Into a watch that has not run, and leaves it ended. Returns 1 if it was running, 0, -EBADMSG or -ENOMEM. */
int watch_unpack_window(struct watch *watch, const char *boot, struct unpacker in);
/* Gives the threads and processes that still live their old rows. Returns 0 or -ENOMEM. */
int watch_recognize(struct watch *watch, const struct tracker *tracker);
