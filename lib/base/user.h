#pragma once

#include "base/error.h"

/* A user's id, in digits. */
struct user_id {
        char text[sizeof("4294967295")];
};

/* From a name or a number; 0 or -EINVAL. A name may keep the caller waiting for a directory server. */
int user_resolve(const char *user, struct user_id *ret, struct error *error);
/* From a number alone. */
int user_parse(const char *text, uint32_t *ret, struct error *error);
