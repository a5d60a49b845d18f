# shellcheck shell=bash
# Hardware counters.

test_the_guest_has_a_pmu_with_7_counters() {
        assert_contains "$(dmesg)" "armv8_pmuv3 PMU driver, 7 counters available"
}
