/* One request from start to end: finds a daemon, runs the command if there is one, and shows the daemon's
 * messages. What is left to the caller is the output. */
#pragma once

#include "client/command.h"
#include "client/link.h"

/* All zeroes before session_begin(). */
struct session {
        struct link *link;
        struct command command;
        char command_pid[sizeof("-2147483648")];
        bool output_is_seen, shows_progress; /* on the terminal */
        bool failed;                         /* the daemon reported an error */
        int status;                          /* the daemon's exit status, once the reply has ended */
};

/* The request gains the command's pid, which it borrows from the session. */
int session_begin(struct session *session, struct request *request, struct error *error);
/* Returns 1 and the next piece of output, or 0 at the end of the reply. */
int session_read(struct session *session, struct frame *ret, struct error *error);
/* Reports `code` if it is an error, hangs up, waits for the command, and returns the exit status. */
int session_end(struct session *session, int code, const struct error *error);
