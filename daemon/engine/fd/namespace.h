#pragma once

#include <stdint.h>

/* An id in the pid namespace of process `caller`, as an id in ours. -ESRCH if there is none. */
int namespace_translate_id(int proc, int32_t caller, int32_t id, int32_t *ret);
