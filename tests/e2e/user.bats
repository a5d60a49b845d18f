#!/usr/bin/env bats
# Counting without root.
source "$BATS_TEST_DIRNAME/harness.bash"

before_test() {
        install_app
        prepare_user
        cd "$USER_DIR" || return
}

@test "an ordinary user counts a command, with true context switches" {
        need_user_counters
        local faults=page-faults
        (($(paranoid) < 2)) || faults=page-faults:u
        as_user perfctl stat --by total -f csv -o total -- "$WORK/$APP" meter threads=2 [ meter name=worker-% fault=10000 \
                repeat=100 [ sleep=0.5 ] spin=350 book=all ] join book=all report=own
        assert_near "$(cell total "$faults")" "$(own faults all)" 0.5%
        assert_near "$(cell total task-clock)" "$(own cpu all)" 2%
        assert_near "$(cell total context-switches)" "$(own voluntary all) + $(own involuntary all)" 10
        assert_contains "$(cell total status)" polled
}

@test "what an ordinary user may not count is NA, never 0" {
        (($(paranoid) == 2)) || skip "needs kernel.perf_event_paranoid at 2"
        need_two_cpus
        as_user perfctl stat -e page-faults,page-faults:u,cpu-migrations --by total -f csv -o total -- \
                "$WORK/$APP" fault=20000 repeat=50 [ "pin=$CPU_A" "pin=$CPU_B" ] 2>reason
        assert_equal "$(cell total page-faults)" NA
        assert_contains "$(<reason)" perf_event_paranoid
        assert_near "$(cell total page-faults:u)" 20050 0.5%
        [[ $(cell total cpu-migrations) == NA ]] || assert_between "$(cell total cpu-migrations)" 99 110
}

@test "an ordinary user's daemon counts that user's threads, and no others" {
        need_root
        start_user_daemon
        start_app say=roots wait=end
        # shellcheck disable=SC2034
        APP_PREFIX=("${AS_USER[@]}")
        start_app threads=1 [ name=worker say=ready wait=go begin fault=2000 repeat=100 [ sleep=0.5 ] book=worker \
                report=own say=finished wait=stop ]
        await roots
        await_asleep ready
        as_user perfctl add w -c "$APP" -e faults=page-faults:u,context-switches
        open_gate go
        await_asleep finished
        as_user perfctl show w --by thread -f csv >thread
        assert_equal "$(cells thread pid | sort -u)" "$APP_PID"
        assert_near "$(cell thread faults thread=worker)" 2000 1%
        assert_near "$(cell thread context-switches thread=worker)" "$(own voluntary worker) + $(own involuntary worker)" 5
}

@test "above paranoid 2 an ordinary user gets the setting, its value and the remedy" {
        (($(paranoid) > 2)) || skip "needs kernel.perf_event_paranoid above 2"
        run -3 as_user perfctl stat -- true
        assert_contains "$output" "perf_event_paranoid is $(paranoid)"
        assert_contains "$output" root
}

@test "an ordinary user who selects another's threads is told why none matched" {
        need_user_counters
        run -0 as_user perfctl stat -u root --for 10ms
        assert_contains "$output" "for other users' threads"
}
