# shellcheck shell=bash disable=SC2154 # run sets output
# perfctl validate, with a PMU that counts instructions and cycles and nothing else.

assert_hardware_passes() {
        local name
        for name in generic/{instructions,cycles,task-clock,page-faults} arm/{inst_retired,cpu_cycles}; do
                assert_contains "$output" "passed   $name: "
        done
        assert_contains "$output" "missing  generic/branches: "
        assert_lacks "$output" intel/
}

test_instructions_and_cycles_pass_on_each_engine() {
        start_daemon
        run -0 perfctl validate
        assert_hardware_passes
        note "$(grep -A 1 generic/instructions <<<"$output" | tail -n 1)"
}

test_an_ordinary_user_passes_them_too() {
        set_sysctl kernel.perf_event_paranoid 2
        run -0 run_as stranger perfctl validate
        assert_hardware_passes
}

test_a_user_who_may_not_count_gets_missing_and_the_remedy() {
        run -3 run_as stranger perfctl validate
        assert_contains "$output" "(0 passed, 0 failed, "
        assert_contains "$output" perf_event_paranoid
}
