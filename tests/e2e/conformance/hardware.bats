#!/usr/bin/env bats
# This machine's own PMU. `make check-guest` runs the same checks on an emulated one.
source "$BATS_TEST_DIRNAME/../harness.bash"
source "$BATS_TEST_DIRNAME/../hardware.bash"

before_test() {
        compgen -G '/sys/bus/event_source/devices/*/events/cpu[-_]cycles' >/dev/null ||
                skip "this machine has no PMU; make check-guest covers hardware counters"
}

@test "loops of 100 and 200 million instructions are counted within 0.1%" {
        check_instructions_are_exact
}

@test "more events than counters scale to within 2% and say so" {
        check_multiplexing 4000000000 'instructions:u instructions:uh' \
                "$(echo instructions:{uk,ukh} {cycles,branches,branch-misses}:{u,uh,uk,ukh})"
}
