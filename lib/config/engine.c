#include "config/engine.h"

int engine_kind_from_name(const char *name, enum engine_kind *ret, struct error *error)
{
        static const char *const names[] = {
                [ENGINE_AUTO] = "auto", [ENGINE_BPF] = "bpf", [ENGINE_FD] = "fd"
        };

        for (size_t i = 0; i < ELEMENTSOF(names); i++)
                if (strcasecmp(name, names[i]) == 0) {
                        *ret = (enum engine_kind) i;
                        return 0;
                }
        error_set(error, -EINVAL, "unknown engine '%.64s'", name);
        return error_remedy(error, -EINVAL, "choose auto, bpf or fd");
}
