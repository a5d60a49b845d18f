#include "daemon/config/pool.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "daemon/config/selector.h"

struct pool_rule {
        char name[POOL_NAME_SIZE];
        struct selector_spec spec;
        struct selector *selector;
};

struct pool_rules {
        struct pool_rule *items;
        size_t count, capacity;
};

static int check_name(const char *name, struct error *error)
{
        if (strlen(name) >= POOL_NAME_SIZE)
                return error_set(error, -EINVAL, "the name '%.32s...' is longer than the limit of %d bytes",
                                 name, POOL_NAME_SIZE - 1);
        if (name[0] == '(')
                return error_set(
                        error, -EINVAL,
                        "a pool cannot be called '%s': parentheses mark folded rows, such as (other)", name);
        return 0;
}

int pool_rules_add(struct pool_rules **rules, const char *name, const struct selector_spec *spec,
                   struct error *error)
{
        int r = check_name(name, error);
        if (r < 0)
                return r;

        if (!*rules && !(*rules = calloc(1, sizeof(**rules))))
                return error_memory(error);
        struct pool_rules *set = *rules;
        if (ARRAY_RESERVE(set->items, set->capacity, set->count + 1) < 0)
                return error_memory(error);

        struct pool_rule rule = { 0 };
        memcpy(rule.name, name, strlen(name) + 1);
        r = selector_new(spec, &rule.selector, NULL, error);
        if (r < 0)
                return r;
        if (selector_spec_copy(spec, &rule.spec) < 0) {
                selector_free(rule.selector);
                return error_memory(error);
        }

        set->items[set->count++] = rule;
        return 0;
}

static size_t rule_count(const struct pool_rules *rules)
{
        return rules ? rules->count : 0;
}

void pool_rules_free(struct pool_rules *rules)
{
        if (!rules)
                return;
        for (size_t i = 0; i < rules->count; i++) {
                selector_spec_done(&rules->items[i].spec);
                selector_free(rules->items[i].selector);
        }
        free(rules->items);
        free(rules);
}

bool pool_rules_equal(const struct pool_rules *a, const struct pool_rules *b)
{
        if (rule_count(a) != rule_count(b))
                return false;
        for (size_t i = 0; i < rule_count(a); i++)
                if (!streq(a->items[i].name, b->items[i].name) ||
                    !selector_spec_equal(&a->items[i].spec, &b->items[i].spec))
                        return false;
        return true;
}

/* The length without a final UTF-8 sequence that lacks its end. */
static size_t whole_characters(const char *name, size_t length)
{
        for (size_t have = 1; have <= MIN(length, 3); have++) {
                uint8_t byte = (uint8_t) name[length - have];
                if ((byte & 0xc0) == 0x80)
                        continue;

                bool cut = (byte >= 0xc2 && byte < 0xe0 && have < 2) ||
                           (byte >= 0xe0 && byte < 0xf0 && have < 3) || (byte >= 0xf0 && byte < 0xf5);
                return cut ? length - have : length;
        }
        return length;
}

static void derive_name(const struct identity *identity, char ret[POOL_NAME_SIZE])
{
        const char *name = identity->name;
        size_t kept = strnlen(name, NAME_SIZE - 1);
        size_t length = whole_characters(name, kept);

        size_t stem = length;
        while (stem > 0 && name[stem - 1] >= '0' && name[stem - 1] <= '9')
                stem--;

        /* A process called python3 is no pool of pythons. A full name may have lost its whole number. */
        bool separated = stem > 0 && strchr("-_#:/. ", name[stem - 1]);
        bool numbered = stem < length ? separated || !streq(name, identity->process)
                                      : separated && kept == NAME_SIZE - 1;

        memcpy(ret, name, NAME_SIZE);
        if (numbered) {
                ret[stem] = '*';
                length = stem + 1;
        }
        ret[length] = '\0';
}

void pool_name(const struct pool_rules *rules, const struct identity *identity, char ret[POOL_NAME_SIZE])
{
        static const char kworkers[] = "kworker/*";

        for (size_t i = 0; i < rule_count(rules); i++)
                if (selector_matches(rules->items[i].selector, identity)) {
                        memcpy(ret, rules->items[i].name, POOL_NAME_SIZE);
                        return;
                }

        if (startswith(identity->name, "kworker/") && streq(identity->process, KERNEL_PROCESS))
                memcpy(ret, kworkers, sizeof(kworkers));
        else
                derive_name(identity, ret);
}
