#pragma once

#include <stdio.h>

#include "base/cleanup.h"
#include "client/bench/spec.h"
#include "tests/support/unit.h"

#define MIB (UINT64_C(1) << 20)

/* Seeded, so that a failure repeats. */
static inline uint64_t below(uint64_t limit)
{
        static uint64_t state = 9;

        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        return (state >> 24) % limit;
}

static inline uint32_t any_element(void)
{
        return (uint32_t[]){ 1, 4, 8, 16 }[below(4)];
}

/* From the options of `perfctl bench`, with spaces between them. */
static inline int parse_spec(const char *options, struct resources resources, struct bench_spec *spec,
                             struct error *error)
{
        _cleanup_(request_done) struct request request = { 0 };
        _cleanup_(buffer_done) struct buffer line = { 0 };

        buffer_printf(&line, PROTOCOL_VERSION " bench %s", options);
        assert_int_equal(request_from_line(line.data, line.length, &request, error), 0);
        return spec_from_request(&request, &resources, spec, error);
}
