#include "base/array.h"

#include <errno.h>
#include <stdlib.h>

#include "base/macro.h"

int array_reserve(void *array_pointer, size_t *capacity, size_t needed, size_t element_size)
{
        if (needed <= *capacity)
                return 0;

        void *array;
        memcpy(&array, array_pointer, sizeof(array));
        size_t grown = MAX(needed, *capacity * 2);
        array = reallocarray(array, grown, element_size);
        if (!array)
                return -ENOMEM;

        memcpy(array_pointer, &array, sizeof(array));
        *capacity = grown;
        return 0;
}
