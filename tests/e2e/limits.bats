#!/usr/bin/env bats
# Each limit, at it and past it, with the daemon under a cap on memory and CPU time.
source "$BATS_TEST_DIRNAME/harness.bash"
source "$BATS_TEST_DIRNAME/wire.bash"

before_test() {
        # A sanitizer's shadow memory is past any such cap.
        # shellcheck disable=SC2034
        is_sanitized || DAEMON_PREFIX=(prlimit --as=$((512 << 20)) --cpu=20)
        start_daemon
}

# past STATUS LIMIT COMMAND...: is refused at once, with a message that names the limit.
past() {
        run "-$1" timeout 10 "${@:3}"
        assert_contains "$output" "$2"
}

# padded BYTES TEXT: a line of that length.
padded() {
        printf '%-*s\n' "$1" "$2"
}

# nested DEPTH: a formula in that many parentheses.
nested() {
        local blanks
        printf -v blanks '%*s' "$1" ''
        echo "x=${blanks// /(}task-clock${blanks// /)}"
}

# With room to spare for whatever else runs.
need_threads() {
        need_bpf
        (($(</proc/sys/kernel/pid_max) >= $1 + 15000 && $(</proc/sys/kernel/threads-max) >= $1 + 15000)) ||
                skip "kernel.pid_max or threads-max leaves no room for $1 threads"
}

counts_live_threads() {
        need_threads "$1"
        perfctl add many -c "$APP"
        # In ten processes, as one may have only so many mappings.
        start_app repeat=10 [ fork [ threads=$(($1 / 10)) [ name=idle-% say=ready wait=go fault=1 ] ] ]
        PATIENCE=120 await ready "$1"
        perfctl show many --by thread -f csv -o sheet
        assert_equal "$(grep -c ',idle-[0-9]*,1,.*,ok' sheet)" "$1"
        open_gate go
        PATIENCE=120 finish_app
        assert_equal "$(perfctl get many threads --pool 'idle-*')" "$1"
}

@test "a request of 64 KiB" {
        need_program socat
        begin_witness
        {
                padded 65536 'v1 get witness threads'
                padded 65537 'v1 get witness threads'
                padded 10000000 'v1 remove witness'
                echo 'v1 get witness threads'
        } | talk >replies
        assert_equal "$(grep ^exit replies | xargs)" 'exit 0 exit 2 exit 2 exit 0'
        assert_contains "$(<replies)" '64 KiB'
        past 2 '64 KiB' perfctl add long -t "$(padded 70000 x)"
        assert_witness_counted
}

@test "128 watches of 64 items" {
        begin_witness
        local i
        for i in {2..128}; do perfctl add "watch$i" -p "$APP_PID" -e "$(many_events 63),page-faults"; done
        past 1 128 perfctl add more -p "$APP_PID"
        perfctl stat -p "$APP_PID" --for 10ms
        assert_witness_counted
        assert_near "$(perfctl get watch128 page-faults)" 1000 10

        perfctl remove watch2
        past 2 64 perfctl add more -p "$APP_PID" -e "$(many_events 65)"
        perfctl add more -p "$APP_PID"
}

@test "@cpu=each is one item" {
        need_bpf
        perfctl add wide -c "$APP" -e "$(many_events 63),task-clock@cpu=each"
}

@test "a formula 64 deep" {
        perfctl add deep -c "$APP" -e task-clock -m "$(nested 64)"
        past 2 64 perfctl add deeper -c "$APP" -m "$(nested 65)"
        past 2 'limit' perfctl add deepest -c "$APP" -m "$(nested 30000)"
}

@test "a config line of 8 KiB" {
        { echo '[watch long]' && padded 8192 "process = $APP"; } >"$CONFIG"
        kill -HUP "$DAEMON_PID"
        wait_for perfctl show long

        { echo '[watch longer]' && padded 8193 "process = $APP"; } >"$CONFIG"
        kill -HUP "$DAEMON_PID"
        wait_for grep -q 'reload failed' "$DAEMON_LOG"
        grep -E 'conf:2: .*(8 KiB|8192)' "$DAEMON_LOG"
        perfctl show long
}

@test "4,096 live pools have a row each" {
        need_threads 4096
        perfctl add pools -c "$APP" -e page-faults
        start_app threads=4096 [ name=a%x say=ready wait=never ]
        await ready 4096
        sheet pools pool
        assert_equal "$(grep -c ',a[0-9]*x,1,' pool)" 4096
}

@test "live pools past the limit of 16,384 fold into (other)" {
        need_threads 16500
        perfctl add pools -c "$APP" -e page-faults
        start_app threads=16500 [ name=a%x fault=1 say=ready wait=never ]
        await ready 16500
        perfctl end pools
        sheet pools pool
        assert_equal "$(cell pool threads 'pool=(other)')" $((16500 + 1 - 16384))
        assert_equal "$(sum pool page-faults)" "$(perfctl get pools page-faults)"
}

@test "1,000 dead rows are kept, and older ones fold into (exited)" {
        need_bpf
        perfctl add pools -c "$APP" -e page-faults
        start_app serial=1000 [ name=a%x fault=1 ] say=ready wait=more serial=9000 [ name=b%x fault=1 ]
        await ready
        local view
        for view in pool thread; do
                sheet pools $view
                assert_equal "$(grep -c ',a[0-9]*x,1,' $view)" 1000
        done

        open_gate more
        finish_app
        perfctl end pools
        for view in pool thread; do
                sheet pools $view
                assert_equal "$(rows $view "$view=(exited)")" 1
                assert_between "$(rows $view)" 1000 5000
                assert_equal "$(sum $view page-faults)" "$(perfctl get pools page-faults)"
        done
}

@test "5,000 live threads" {
        counts_live_threads 5000
}

@test "100,000 live threads" {
        counts_live_threads 100000
}
