/* A command that is held back before its exec, until the daemon is ready to count it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct command {
        pid_t pid; /* 0 if there is none */
        int gate;
        const char *name;
};

int command_fork(char **arguments, struct command *ret, struct error *error);
/* Lets it run. Fails if the exec does. */
int command_release(struct command *command, struct error *error);
/* Waits for its end, and returns its exit status as a shell would. One that was never released gives 0. */
int command_wait(struct command *command);
