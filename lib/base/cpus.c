#include "base/cpus.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/file.h"

uint32_t cpus_count(const struct cpus *cpus)
{
        uint32_t count = 0;
        for (size_t i = 0; i < ELEMENTSOF(cpus->bits); i++)
                count += (uint32_t) __builtin_popcountll(cpus->bits[i]);
        return count;
}

int cpus_parse(const char *text, struct cpus *ret)
{
        struct cpus cpus = { 0 };

        while (*text) {
                char *end;
                uint64_t first = strtoul(text, &end, 10), last = first;
                if (end > text && *end == '-') {
                        text = end + 1;
                        last = strtoul(text, &end, 10);
                }
                if (end == text || first > last || last >= CPUS_MAX || (*end && *end != ','))
                        return -EINVAL;

                for (uint64_t cpu = first; cpu <= last; cpu++)
                        cpus_add(&cpus, (uint32_t) cpu);
                text = *end ? end + 1 : end;
        }

        *ret = cpus;
        return 0;
}

int cpus_read(const char *path, struct cpus *ret)
{
        char text[4 * CPUS_MAX];
        int r = file_read_small(AT_FDCWD, path, text, sizeof(text));
        return r < 0 ? r : cpus_parse(text, ret);
}
