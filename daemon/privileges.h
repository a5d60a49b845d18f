#pragma once

#include "base/error.h"

/* Gives up CAP_SYS_ADMIN for good if this kernel counts without it. Call it before any thread starts.
 * Root keeps it: whoever may write every file gains nothing by losing it. */
int privileges_reduce(struct error *error);
/* The same for CAP_SYS_PTRACE, which only the fd engine uses. */
int privileges_drop_ptrace(struct error *error);
