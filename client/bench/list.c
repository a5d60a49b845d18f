#include "client/bench/list.h"

#include "base/cleanup.h"

static int split(const char *list, struct strings *items, struct error *error)
{
        for (const char *at = list;; at++) {
                at += strspn(at, " ");
                size_t span = strcspn(at, ","), length = span;
                while (length > 0 && at[length - 1] == ' ')
                        length--;
                if (length == 0)
                        return error_at(error, list, (size_t) (at - list), "an item is missing");

                _cleanup_free_ char *item = strndup(at, length);
                if (!item || strings_add(items, item) < 0)
                        return error_memory(error);
                at += span;
                if (!*at)
                        return 0;
        }
}

int list_collect(const struct request *request, enum option_id option, struct strings *items,
                 struct error *error)
{
        int r = 0;

        for (size_t i = 0; r >= 0 && i < request->n_arguments; i++)
                if (request->arguments[i].option == option)
                        r = split(request->arguments[i].value, items, error);
        return r;
}
