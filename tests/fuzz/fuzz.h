/* A target is NAME.c, with NAME.seeds and NAME.dict beside it, and its name in fuzz_targets in local.am.
 * Each line of NAME.seeds is one input, with the escapes of printf's %b. */
#pragma once

#include <assert.h>

#include "base/cleanup.h"
#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input with a NUL after it and no room to spare, so that ASan sees a read past its end. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
        char *text = malloc(size + 1);

        assert(text);
        memcpy(text, data, size);
        text[size] = '\0';
        return text;
}

/* Whether the call succeeded. A refusal must give its cause; pass an error that was empty. */
static inline bool fuzz_accepted(int result, const struct error *error)
{
        assert(result >= 0 || error->message[0]);
        return result >= 0;
}
