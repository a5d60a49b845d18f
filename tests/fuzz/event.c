/* An event's name, on the made-up machine that `run` lays out in $FUZZ_MACHINE. */
#include "tests/fuzz/fuzz.h"

#include "counter/encoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
        _cleanup_free_ char *name = fuzz_text(data, size);
        const char *machine = getenv("FUZZ_MACHINE");
        struct encoding encoding;
        struct error error = { 0 };

        assert(machine);
        if (!fuzz_accepted(encoding_from_tree(machine, name, &encoding, &error), &error))
                return 0;

        assert(encoding.n_variants >= 1 && encoding.n_variants <= ENCODING_VARIANTS_MAX);
        for (size_t i = 0; i < encoding.n_variants; i++)
                assert(encoding.variants[i].attr.size > 0 && !encoding.variants[i].attr.disabled);
        return 0;
}
