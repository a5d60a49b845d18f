/* Release a variable when it leaves its scope. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define _cleanup_(function) __attribute__((cleanup(function)))
#define _cleanup_free_ _cleanup_(freep)
#define _cleanup_close_ _cleanup_(closep)

/* Defines DESTRUCTORp(), for use in _cleanup_(). */
#define DEFINE_CLEANUP(type, destructor)                \
        static inline void destructor##p(type *pointer) \
        {                                               \
                if (*pointer)                           \
                        destructor(*pointer);           \
        }

#define TAKE(variable, empty)                         \
        ({                                            \
                typeof(variable) taken_ = (variable); \
                (variable) = (empty);                 \
                taken_;                               \
        })
#define TAKE_PTR(pointer) TAKE(pointer, NULL)
#define TAKE_FD(fd) TAKE(fd, -1)

static inline void freep(void *pointer)
{
        free(*(void **) pointer);
}

static inline void closep(int *fd)
{
        if (*fd >= 0)
                close(TAKE_FD(*fd));
}
