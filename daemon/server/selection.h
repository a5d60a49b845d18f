/* From a request's options and operands to a watch. */
#pragma once

#include "daemon/server/call.h"

/* The definition that the request's options give. */
int read_spec(struct call *call, const struct request *request, const char *name, struct watch_spec *spec,
              struct error *error);
/* The same as options again. */
void describe_spec(const struct watch_spec *spec, struct buffer *text);
/* The caller's wish for a watch of its own. */
struct watch_request transient_request(const struct call *call, const struct watch_spec *spec);

/* Adds the watch that the request's options define. A transient one is the caller's to remove. */
int add_watch(struct call *call, const struct request *request, const char *name, enum watch_origin origin,
              struct watch **ret, struct error *error);
/* The watch that the first operand names, brought up to now. */
int find_watch(struct call *call, const struct request *request, struct watch **ret, struct error *error);

/* Says that a selector found nothing, and where else to look. Returns 0 or -ENOMEM. */
int note_no_match(struct call *call);
