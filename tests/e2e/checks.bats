#!/usr/bin/env bats
# check, stat --check and [check] sections.
source "$BATS_TEST_DIRNAME/harness.bash"

FAULTS=page-faults:u

# Leaves the watch `w` on a thread `busy` and a thread `calm`. Each of the gates `first` and `second` costs
# `busy` 3,000 faults.
start_watch() {
        start_daemon
        start_app threads=1 [ name=calm say=ready wait=leave ] threads=1 [ name=busy say=ready \
                wait=first fault=3000 say=did-first wait=second fault=3000 say=did-second wait=leave ] join
        await ready 2
        perfctl add w -c "$APP" -t busy -t calm -e "task-clock,faults=$FAULTS,never=context-switches:u" >/dev/null
        noticed 2 w pool
}

work() {
        open_gate "$1"
        await_asleep "did-$1"
}

has_steps() {
        perfctl check w 'number(faults)' --samples "$1"
}

verdict_is() {
        [[ $(perfctl checks -f csv | cell - verdict "check=$1") == "$2" ]]
}

on_terminal() {
        TERM=xterm script -qec "$1" /dev/null
}

@test "a check passes, fails with the row, step and value, or is missing" {
        start_watch
        wait_for has_steps 2
        work first
        run -0 perfctl check w "sum(faults) == $(perfctl get w faults)" 'all(faults >= 0)' 'max(threads) == 2'
        assert_contains "$output" "Result: passed (3 passed, 0 failed, 0 missing)"

        run -1 perfctl check w 'faults < 500' --by pool
        [[ $output =~ $APP/busy,\ step\ [0-9]+\ at\ [-0-9T:]+:\ faults\ =\ [0-9,]{3,5} ]]
        assert_contains "$output" "rows: 1 passed, 1 failed, 0 missing"
        assert_lacks "$output" $'\e'

        run -3 perfctl check w 'not any(never > 0)' 'number(faults)'
        assert_contains "$output" "never = NA"
        run -0 perfctl check w 'never > 0' 'faults < 0' 'number(faults)' --pass 1
        run -3 perfctl check w 'never > 0' 'faults < 0' 'number(faults)' --pass 2
        run -1 perfctl check w 'never > 0' 'faults < 0' 'number(faults)' --pass 3
        run -1 perfctl check w 'faults < 500' --by thread
        assert_contains "$output" "$APP/busy (tid "
}

@test "a new window has none of the old one's work, even in the same second" {
        start_watch
        work first
        perfctl start w
        run -0 perfctl check w 'sum(faults) < 100'
        work second
        wait_for has_steps 3
        assert_near "$(perfctl get w faults)" 3000 50
        run -0 perfctl check w "sum(faults) == $(perfctl get w faults)" "sum(time) >= $(perfctl get w time)"
        run -0 perfctl check w 'sum(faults) < 3100' --by pool
        run -0 perfctl check w 'sum(faults) >= 6000' --since 1h

        perfctl end w
        run -0 perfctl check w "sum(faults) == $(perfctl get w faults)" "sum(time) <= $(perfctl get w time)"
        stop_daemon
        start_daemon
        run -0 perfctl check w 'sum(faults) < 3100'
        assert_contains "$output" "no longer kept"
}

@test "a window that ends within its first second is judged too" {
        start_watch
        work first
        perfctl start w
        perfctl end w
        run -0 perfctl check w 'sum(faults) < 100'
        run -1 perfctl check w 'sum(faults) > 100'
}

@test "warm-up, samples, an empty range and downtime" {
        start_watch
        work first
        local warm_up
        warm_up=$(perfctl export w --by total | rows -)
        wait_for has_steps $((warm_up + 2))
        run -1 perfctl check w 'faults < 500'
        run -0 perfctl check w 'faults < 500' --skip "$warm_up"
        run -3 perfctl check w 'faults >= 0' --skip 1000
        run -3 perfctl check w 'faults >= 0' --samples 1000
        run -3 perfctl check w 'not faults > 0' --since 2020-01-01 --until 2020-01-02
        assert_contains "$output" "nothing in that range"

        stop_daemon
        start_daemon
        run -3 perfctl check w 'faults < 1e9'
        run -3 perfctl check w 'faults < 1e9' --by pool --step 1m
        assert_contains "$output" "not counting"
}

@test "a window does not pass on what is left of its history" {
        need_program sqlite3
        start_watch
        wait_for has_steps 6
        work first
        perfctl end w
        run -1 perfctl check w 'sum(faults) < 1000'
        stop_daemon
        sqlite3 "$STATE/history.db" 'DELETE FROM seconds WHERE id > (SELECT min(id) + 1 FROM seconds)'
        start_daemon
        for view in total pool; do
                run -3 perfctl check w 'sum(faults) < 1000' --by $view
                assert_contains "$output" "lacks part of the window"
        done
        run -0 perfctl check w 'sum(faults) < 1000' --since 1h
}

@test "--for judges the steps to come, without history too, and leaves the window alone" {
        printf '[history]\nenabled = no\n' >"$CONFIG"
        start_watch
        work first
        run -0 perfctl check w 'faults < 100' 'threads == 2' --for 300ms --step 50ms --samples 1
        run -1 perfctl check w 'any(faults > 100)' --for 100ms
        run -0 perfctl check w 'near(faults, 3000, 50)'
        run -3 perfctl check w 'faults >= 0' --since 1m
        assert_contains "$output" "--for"
}

@test "JSON and TAP say what the exit status does" {
        need_program jq prove
        start_watch
        work first
        run -1 perfctl check w 'sum(faults) < 10' 'number(faults)' 'number(never)' -f json -o report
        assert_equal "$(jq -r '[.verdict, .passed[].expression, .missing[].expression] | join(" ")' report)" \
                'failed number(faults) number(never)'
        assert_equal "$(jq '.failed[0].evidence[0].values["sum(faults)"]' report)" "$(perfctl get w faults)"

        run -1 perfctl check w 'sum(faults) < 10' 'number(faults)' -f tap -o bad.t
        run -1 prove -e cat bad.t
        run -0 perfctl check w 'sum(faults) < 10' 'number(faults)' --pass 1 -f tap -o good.t
        run -0 prove -e cat good.t
}

@test "colour is only for a terminal, and not with NO_COLOR" {
        need_program script
        start_watch
        run -1 on_terminal "perfctl check w 'faults < 0' 'faults >= 0'"
        assert_contains "$output" $'\e[31mfailed'
        assert_contains "$output" $'\e[32mpassed'
        run -0 on_terminal "perfctl stat --check 'task-clock > 0' -- true"
        assert_contains "$output" $'\e[32mpassed'
        run -1 on_terminal "NO_COLOR=1 perfctl check w 'faults < 0'"
        assert_lacks "$output" $'\e'
        run -1 on_terminal "perfctl check w 'faults < 0' -o report"
        assert_lacks "$(<report)" $'\e'
}

@test "a bad expression is refused with its position, before any command runs" {
        start_watch
        run -2 perfctl check w 'avg(faults) <'
        assert_contains "$output" "expected a tag, a number or '(', at position 14"
        run -2 perfctl check w 'avg(fautls) < 1'
        assert_contains "$output" "position 5"
        assert_contains "$output" "did you mean 'faults'?"
        run -2 perfctl check w 'faults > 0' --pass 2
        run -2 perfctl check w 'faults > 0' --for 1s --since 1m
        run -2 perfctl check w 'faults > 0' -f csv
        run -1 perfctl check nobody 'faults > 0'
        run -2 perfctl stat --check 'fautls < 1' -- touch ran
        run -2 perfctl stat --skip 1 -- touch ran
        [[ ! -e ran ]]
}

@test "stat --check fails a build whose faults double, with no daemon" {
        is_privileged || need_user_counters
        need_program jq
        install_app
        local counting=(perfctl stat -e "faults=$FAULTS" --by total) limit
        "${counting[@]}" -f csv -o before -- "./$APP" fault=10000
        limit="faults < 2 * $(cell before faults)"

        run -0 "${counting[@]}" --check "$limit" -- "./$APP" fault=11000
        run -1 "${counting[@]}" --check "$limit" -f csv -o after -- "./$APP" fault=30000
        assert_contains "$output" "failed   $limit"
        assert_between "$(cell after faults)" 30000 40000

        run -1 "${counting[@]}" --check "sum(faults) < 100" -I 10ms -f json -o after -- "./$APP" fault=30000
        assert_equal "$(jq '.checks.failed[0].evidence[0].values[] == ([.rows[].faults] | add)' after)" true
        run "${counting[@]}" --check "$limit" -f tap -- true
        ((status == 0)) || fail "$output"
        assert_equal "${lines[2]}" "ok 1 - $limit"
        run -7 "${counting[@]}" --check "faults < 0" -- sh -c 'exit 7'
}

@test "a selector that matches nothing passes nothing" {
        is_privileged || need_user_counters
        run -3 perfctl stat -c "$APP" --for 50ms --check 'task-clock < 1s'
        assert_contains "$output" "no thread was counted"
}

@test "the daemon judges a [check], logs each change once, and tells Prometheus" {
        printf '%s\n' '[watch jobs]' "process = $APP" "events = faults=$FAULTS" \
                '[check few-faults]' 'watch = jobs' 'expr = faults < 2000' 'window = 3s' 'by = pool' >"$CONFIG"
        start_daemon
        run -3 perfctl checks
        start_app name="$APP" say=ready wait=go fault=30000 wait=leave
        wait_for verdict_is few-faults passed
        run -0 perfctl checks

        open_gate go
        wait_for grep "check 'few-faults' failed: faults < 2000; .*$APP.*, step .*faults = " "$DAEMON_LOG"
        wait_for verdict_is few-faults passed
        assert_equal "$(grep -c "check 'few-faults' failed" "$DAEMON_LOG")" 1

        sed -i 's/< 2000/< 0/' "$CONFIG"
        kill -HUP "$DAEMON_PID"
        wait_for verdict_is few-faults failed
        run -1 perfctl checks
        perfctl metrics >series
        grep -Fx 'threadperf_check_state{check="few-faults",watch="jobs",verdict="failed"} 1' series
        grep -Fx 'threadperf_check_state{check="few-faults",watch="jobs",verdict="passed"} 0' series
}

@test "a [check] does not go on passing once its watch has ended" {
        printf '%s\n' '[watch jobs]' "process = $APP" "events = faults=$FAULTS" \
                '[check few-faults]' 'watch = jobs' 'expr = faults < 1e9' 'window = 30s' >"$CONFIG"
        start_app name="$APP" say=ready wait=leave
        start_daemon
        wait_for verdict_is few-faults passed
        perfctl end jobs
        wait_for grep "check 'few-faults' is missing: watch 'jobs' has ended" "$DAEMON_LOG"
}

@test "a bad [check] is refused at its line" {
        local text
        for text in "watch = wbe\nexpr = threads > 0|3: the config has no enabled watch 'wbe'" \
                "watch = web\nexpr = page-fualts > 0|4: no column has the tag or id 'page-fualts'" \
                "watch = web\nexpr = avg(threads)|4: expected a condition" \
                "watch = web|2: [check c] lacks the key 'expr'" \
                "watch = web\nexpr = threads > 0\nwindow = 100ms|5: '100ms' is not a whole number of seconds" \
                "watch = web\nexpr = threads > 0\nsamples = 301|2: the window holds 300 steps" \
                "watch = web\nexpr = threads > 0\n[history]\nenabled = no|2: a check is judged on history"; do
                printf '[watch web]\n[check c]\n%b\n' "${text%|*}" >"$CONFIG"
                run -2 threadperfd --check-config --config "$CONFIG"
                assert_contains "$output" "$CONFIG:${text#*|}"
        done
}
