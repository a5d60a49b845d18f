#include "wire/address.h"

int address_from_path(const char *path, struct sockaddr_un *ret, struct error *error)
{
        size_t length = strlen(path);
        if (length == 0 || length >= sizeof(ret->sun_path))
                return error_set(error, -EINVAL, "a socket's path takes 1 to %zu bytes, and '%s' has %zu",
                                 sizeof(ret->sun_path) - 1, path, length);

        *ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
        memcpy(ret->sun_path, path, length);
        return 0;
}
