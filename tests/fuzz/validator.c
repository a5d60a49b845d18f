/* A validator's file. What loads must have something to check, and give a judge for each trial. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "client/validate/validator.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
        _cleanup_(validator_done) struct validator validator = { 0 };
        _cleanup_(buffer_done) struct buffer cpu = { 0 };
        _cleanup_close_ int fd = memfd_create("validator", MFD_CLOEXEC);
        _cleanup_free_ char *text = fuzz_text(data, size);
        struct error error = { 0 };
        char path[32];

        /* The input serves as /proc/cpuinfo too. */
        cpu_add_name(text, &cpu);

        int r = file_write_all(fd, data, size);
        assert(r >= 0);
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
        if (!fuzz_accepted(validator_load(path, &validator, &error), &error))
                return 0;

        assert(validator.pass > 0 && validator.pass <= validator.n_trials + TIMELINE_CHECKS);
        assert(validator_suits(&validator, buffer_text(&cpu)) || validator.cpus.count > 0);
        for (size_t i = 0; i < validator.n_trials; i++) {
                _cleanup_(judge_freep) struct judge *judge = NULL;
                r = trial_judge_new(&validator.trials[i], &judge, &error);
                assert(r == 0 && validator.trials[i].workload);
        }
        return 0;
}
