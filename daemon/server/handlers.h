/* From a request's line to the function that answers it. */
#pragma once

#include "daemon/server/layout.h"

/* Answers in full, or begins a stream. See line_split() for what happens to the line. */
void handle_line(struct call *call, char *line, size_t length);

/* Returns 0 or a negative errno. The reply ends with it, unless it has succeeded and begun a stream. */
typedef int handler_t(struct call *call, const struct request *request, struct error *error);

handler_t handle_add, handle_start, handle_end, handle_remove, handle_list, handle_threads;
handler_t handle_get, handle_head, handle_result, handle_show;
handler_t handle_export, handle_diff;
handler_t handle_stat;
handler_t handle_top, handle_metrics;
handler_t handle_check, handle_checks;
handler_t handle_trace;
handler_t handle_events;
handler_t handle_doctor;

/* get, and head, result and show, with --since or --until. */
handler_t get_from_history;
int sheet_from_history(struct call *call, const struct request *request, enum sheet_part part,
                       struct error *error);

/* Answers head, result or show. `histogram` is a tag, or NULL. */
int send_watch(struct call *call, struct watch *watch, const struct sheet_query *query, const char *histogram,
               const struct layout *layout, enum sheet_part part, struct error *error);
/* Answers a get that ended with `code`: with the value, or for -ENODATA with NA. Returns the reply's code. */
int send_value(struct call *call, int code, const struct cell *value, struct error *error);
/* A bare number has no status beside it, so a note says if counts were lost. */
int note_losses(struct call *call, const struct watch *watch, struct error *error);
