#include "client/top/trails.h"

#include <math.h>
#include <uthash.h>

#include "base/cleanup.h"
#include "base/hash.h"

struct trail {
        UT_hash_handle hh;
        uint64_t last_step;
        float values[TRAIL_LENGTH]; /* by the step's number, round and round */
        char key[];
};

/* Those last seen in that step or before it. */
static void forget(struct trail **trails, uint64_t last_step)
{
        struct trail *trail, *next;

        HASH_ITER(hh, *trails, trail, next) {
                if (trail->last_step > last_step)
                        continue;
                HASH_DEL(*trails, trail); // NOLINT(clang-analyzer-unix.Malloc)
                free(trail);
        }
}

void trails_done(struct trail **trails)
{
        forget(trails, UINT64_MAX);
}

static struct trail *find_or_add(struct trail **trails, const struct buffer *key)
{
        struct trail *trail;

        HASH_FIND(hh, *trails, key->data, (unsigned) key->length, trail);
        if (trail)
                return trail;

        trail = calloc(1, sizeof(*trail) + key->length);
        if (!trail)
                return NULL;
        memcpy(trail->key, key->data, key->length);
        HASH_ADD_KEYPTR(hh, *trails, trail->key, (unsigned) key->length, trail);
        if (trail->hh.tbl)
                return trail;
        free(trail);
        return NULL;
}

int trails_extend(struct trail **trails, uint64_t number, struct step *step)
{
        _cleanup_(buffer_done) struct buffer key = { 0 };

        for (size_t at = 0; at < step->pools.count; at++) {
                struct entry *pool = &step->pools.items[at];
                buffer_clear(&key);
                buffer_printf(&key, "%s%c%s%c%s", pool->unit, 0, pool->process, 0, pool->name);
                struct trail *trail = key.failed ? NULL : find_or_add(trails, &key);
                if (!trail)
                        return -ENOMEM;

                /* In a step without it, a pool did nothing. */
                for (uint64_t age = 1; age < MIN(number - trail->last_step, TRAIL_LENGTH); age++)
                        trail->values[(number - age) % TRAIL_LENGTH] = 0;
                trail->values[number % TRAIL_LENGTH] = (float) pool->cpu;
                trail->last_step = number;

                /* Unlike a counter, this gives a pool that returns after a long absence the same id. */
                pool->id = hash_bytes(key.data, key.length);
                for (uint64_t age = 0; age < TRAIL_LENGTH; age++)
                        pool->trail[TRAIL_LENGTH - 1 - age] =
                                age < number ? trail->values[(number - age) % TRAIL_LENGTH] : NAN;
        }
        if (number > TRAIL_LENGTH)
                forget(trails, number - TRAIL_LENGTH);
        return 0;
}
