/* Ends a lasting reply in good order: on Ctrl-C, SIGTERM or SIGHUP, and when the command exits. */
#pragma once

#include <sys/types.h>

/* From now on these send the daemon a stop. A second signal of a kind ends the program. `command` may be 0.
 */
void interrupt_arm(int socket_fd, pid_t command);
void interrupt_disarm(void);
