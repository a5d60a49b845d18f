# shellcheck shell=bash
# Ordinary users, without the service, at each kernel.perf_event_paranoid.

test_at_paranoid_3_stat_names_the_setting_and_the_remedy() {
        assert_equal "$(paranoid)" 3
        run -3 as_user perfctl stat -- true
        assert_contains "$output" "kernel.perf_event_paranoid is 3"
        assert_contains "$output" "systemctl start threadperfd"
}

test_at_paranoid_3_doctor_names_the_setting() {
        output=$(as_user perfctl doctor 2>&1) || true
        assert_contains "$output" "kernel.perf_event_paranoid is 3"
}

test_at_paranoid_2_a_user_counts_instructions_and_true_context_switches() {
        set_sysctl kernel.perf_event_paranoid 2
        prepare_user
        as_user perfctl stat --by total -f csv -o "$USER_DIR/total" -e instructions:u,context-switches,page-faults -- \
                workload threads=1 [ name=worker loop=400000000 repeat=200 [ sleep=1 ] ] 2>errors
        note "$(tail -n 1 "$USER_DIR/total")"
        assert_near "$(cell "$USER_DIR/total" instructions:u)" 400000000 0.1%
        assert_between "$(cell "$USER_DIR/total" context-switches)" 200 300
        assert_equal "$(cell "$USER_DIR/total" page-faults)" NA
        assert_contains "$(<errors)" "cannot count page-faults: kernel.perf_event_paranoid is 2"
}

test_at_paranoid_2_the_default_events_say_that_they_are_of_user_space() {
        set_sysctl kernel.perf_event_paranoid 2
        prepare_user
        as_user perfctl stat --by total -f csv -o "$USER_DIR/total" -- workload fault=1000 loop=100000000
        assert_between "$(cell "$USER_DIR/total" page-faults:u)" 1000 1200
        assert_near "$(cell "$USER_DIR/total" instructions:u)" 100000000 0.5%
        assert_lacks "$(cell "$USER_DIR/total" status)" na
}
