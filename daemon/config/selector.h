/* Which identities a watch selects. Ids are the watch's own business. */
#pragma once

#include "daemon/config/spec.h"
#include "daemon/engine/identity.h"

enum {
        SELECTOR_ALTERNATIVES_MAX = 256
};

struct selector;

/* `notes` gains what the user should be told once, such as a pattern that was cut to 15 bytes. */
int selector_new(const struct selector_spec *spec, struct selector **ret, struct strings *notes,
                 struct error *error);
void selector_free(struct selector *selector);

bool selector_matches(const struct selector *selector, const struct identity *identity);
