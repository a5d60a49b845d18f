/* A config file. What loads must compile again in the daemon, and load the same way twice. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "daemon/config/config.h"
#include "daemon/config/selector.h"

static void use_watch(const struct watch_spec *watch, const struct identity *identity)
{
        struct selector *selector;
        struct error error;

        int r = selector_new(&watch->selector, &selector, NULL, &error);
        assert(r == 0);
        assert(selector_matches(selector, identity) || !selector_spec_is_empty(&watch->selector));
        selector_free(selector);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
        _cleanup_(config_done) struct config config = { 0 }, again = { 0 };
        _cleanup_close_ int fd = memfd_create("config", MFD_CLOEXEC);
        _cleanup_free_ char *text = fuzz_text(data, size);
        struct error error = { 0 };
        char path[32], pool[POOL_NAME_SIZE], unit[UNIT_NAME_SIZE];

        /* Names and cgroup paths are untrusted too: the end of the input serves as both. */
        struct identity identity = { .process = "app", .cgroup = strrchr(text, '\n') ?: text };
        identity.cgroup += *identity.cgroup == '\n';
        memcpy(identity.name, identity.cgroup, strnlen(identity.cgroup, NAME_SIZE - 1));
        unit_name(identity.cgroup, unit);

        int r = file_write_all(fd, data, size - (identity.cgroup > text ? strlen(identity.cgroup) : 0));
        assert(r >= 0);
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
        if (!fuzz_accepted(config_load(path, true, &config, &error), &error)) {
                assert(startswith(error.message, path));
                return 0;
        }

        r = config_load(path, true, &again, &error);
        assert(r == 0 && again.n_watches == config.n_watches && pool_rules_equal(config.pools, again.pools));
        for (size_t i = 0; i < config.n_watches; i++) {
                assert(watch_spec_equal(&config.watches[i], &again.watches[i]));
                use_watch(&config.watches[i], &identity);
        }
        pool_name(config.pools, &identity, pool);
        return 0;
}
