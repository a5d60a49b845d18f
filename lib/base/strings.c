#include "base/strings.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

void strings_done(struct strings *strings)
{
        for (size_t i = 0; i < strings->count; i++)
                free(strings->items[i]);
        free(strings->items);
        *strings = (struct strings){ 0 };
}

int strings_add(struct strings *strings, const char *text)
{
        if (ARRAY_RESERVE(strings->items, strings->capacity, strings->count + 1) < 0)
                return -ENOMEM;

        char *copy = strdup(text);
        if (!copy)
                return -ENOMEM;
        strings->items[strings->count++] = copy;
        return 0;
}

int strings_add_all(struct strings *strings, const struct strings *more)
{
        for (size_t i = 0; i < more->count; i++)
                if (strings_add(strings, more->items[i]) < 0)
                        return -ENOMEM;
        return 0;
}

bool strings_contain(const struct strings *strings, const char *text)
{
        for (size_t i = 0; i < strings->count; i++)
                if (streq(strings->items[i], text))
                        return true;
        return false;
}

bool strings_equal(const struct strings *a, const struct strings *b)
{
        if (a->count != b->count)
                return false;
        for (size_t i = 0; i < a->count; i++)
                if (!streq(a->items[i], b->items[i]))
                        return false;
        return true;
}
