#pragma once

#include <stddef.h>

/* Makes room for `needed` elements, doubling as it goes. New elements are not zeroed. 0 or -ENOMEM. */
#define ARRAY_RESERVE(array, capacity, needed) \
        array_reserve(&(array), &(capacity), (needed), sizeof(*(array)))

int array_reserve(void *array_pointer, size_t *capacity, size_t needed, size_t element_size);
