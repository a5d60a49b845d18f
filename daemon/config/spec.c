#include "daemon/config/spec.h"

#include "base/cleanup.h"

#define NAME_START "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

static const size_t option_offsets[] = {
        offsetof(struct selector_spec, threads), offsetof(struct selector_spec, processes),
        offsetof(struct selector_spec, users),   offsetof(struct selector_spec, units),
        offsetof(struct selector_spec, cgroups), offsetof(struct selector_spec, pids),
        offsetof(struct selector_spec, tids),
};

static struct strings *option(const struct selector_spec *spec, size_t index)
{
        return (struct strings *) ((const char *) spec + option_offsets[index]);
}

void selector_spec_done(struct selector_spec *spec)
{
        for (size_t i = 0; i < ELEMENTSOF(option_offsets); i++)
                strings_done(option(spec, i));
}

bool selector_spec_is_empty(const struct selector_spec *spec)
{
        for (size_t i = 0; i < ELEMENTSOF(option_offsets); i++)
                if (option(spec, i)->count > 0)
                        return false;
        return true;
}

int selector_spec_copy(const struct selector_spec *spec, struct selector_spec *ret)
{
        struct selector_spec copy = { 0 };

        for (size_t i = 0; i < ELEMENTSOF(option_offsets); i++)
                if (strings_add_all(option(&copy, i), option(spec, i)) < 0) {
                        selector_spec_done(&copy);
                        return -ENOMEM;
                }
        *ret = copy;
        return 0;
}

static bool is_subset(const struct strings *part, const struct strings *whole)
{
        for (size_t i = 0; i < part->count; i++)
                if (!strings_contain(whole, part->items[i]))
                        return false;
        return true;
}

bool selector_spec_equal(const struct selector_spec *a, const struct selector_spec *b)
{
        for (size_t i = 0; i < ELEMENTSOF(option_offsets); i++)
                if (!is_subset(option(a, i), option(b, i)) || !is_subset(option(b, i), option(a, i)))
                        return false;
        return true;
}

void watch_spec_done(struct watch_spec *spec)
{
        free(TAKE_PTR(spec->name));
        selector_spec_done(&spec->selector);
        strings_done(&spec->events);
        strings_done(&spec->metrics);
}

int watch_spec_copy(const struct watch_spec *spec, struct watch_spec *ret)
{
        struct watch_spec copy = { .name = spec->name ? strdup(spec->name) : NULL };

        if ((spec->name && !copy.name) || selector_spec_copy(&spec->selector, &copy.selector) < 0 ||
            strings_add_all(&copy.events, &spec->events) < 0 ||
            strings_add_all(&copy.metrics, &spec->metrics) < 0) {
                watch_spec_done(&copy);
                return -ENOMEM;
        }
        *ret = copy;
        return 0;
}

bool watch_spec_equal(const struct watch_spec *a, const struct watch_spec *b)
{
        bool same_name = a->name && b->name ? streq(a->name, b->name) : a->name == b->name;

        return same_name && selector_spec_equal(&a->selector, &b->selector) &&
               strings_equal(&a->events, &b->events) && strings_equal(&a->metrics, &b->metrics);
}

int watch_name_check(const char *name, struct error *error)
{
        if (strspn(name, NAME_START) == 0 || name[strspn(name, NAME_START "0123456789.-")]) {
                error_set(error, -EINVAL, "'%.64s' cannot be the name of a watch", name);
                return error_remedy(error, -EINVAL,
                                    "start with a letter or _, and use only letters, digits, _, . and -");
        }
        if (strlen(name) > WATCH_NAME_MAX)
                return error_set(error, -EINVAL, "the name '%.32s...' is longer than the limit of %d bytes",
                                 name, WATCH_NAME_MAX);
        return 0;
}
