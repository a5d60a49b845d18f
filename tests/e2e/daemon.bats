#!/usr/bin/env bats
# The daemon's socket, and what it tells systemd.
source "$BATS_TEST_DIRNAME/harness.bash"

second_daemon() {
        timeout 30 threadperfd --config "$CONFIG" --socket "$THREADPERF_SOCKET" --state-dir "$WORK/other"
}

wakeups() {
        sed -n 's/^voluntary_ctxt_switches:\s*//p' "/proc/$DAEMON_PID/status"
}

@test "a second daemon refuses a live socket, with or without its lock file" {
        start_daemon
        run -1 second_daemon
        assert_contains "$output" 'already listening'
        rm "$THREADPERF_SOCKET.lock"
        run -1 second_daemon
        assert_contains "$output" 'already listening'
        perfctl list
}

@test "a stale socket is replaced, and a clean stop leaves none" {
        start_daemon
        kill_daemon
        [[ -S $THREADPERF_SOCKET ]]
        start_daemon
        stop_daemon
        [[ ! -e $THREADPERF_SOCKET ]]
}

@test "a file in the socket's place is left alone" {
        echo precious >"$THREADPERF_SOCKET"
        run -1 second_daemon
        assert_contains "$output" 'not a socket'
        assert_equal "$(<"$THREADPERF_SOCKET")" precious
}

@test "a socket that systemd passes is served, and left in place" {
        need_program systemd-socket-activate
        DAEMON_PREFIX=(systemd-socket-activate -l "$THREADPERF_SOCKET" -E ASAN_OPTIONS -E UBSAN_OPTIONS)
        start_daemon --socket "$WORK/unused"
        perfctl list
        stop_daemon
        [[ -S $THREADPERF_SOCKET && ! -e $WORK/unused ]]
}

@test "systemd hears of readiness, reloads and the stop, and its watchdog is fed" {
        need_program socat
        background socat -u "UNIX-RECV:$WORK/notify" OPEN:heard,creat
        wait_for test -S notify
        DAEMON_PREFIX=(env "NOTIFY_SOCKET=$WORK/notify" WATCHDOG_USEC=100000)
        start_daemon
        wait_for grep -q READY=1 heard
        wait_for grep -q 'WATCHDOG=1.*WATCHDOG=1' heard

        echo rubbish >"$CONFIG"
        kill -HUP "$DAEMON_PID"
        wait_for grep -q 'last reload failed' heard
        [[ $(<heard) == *RELOADING=1*MONOTONIC_USEC=*READY=1* ]]
        stop_daemon
        wait_for grep -q STOPPING=1 heard
}

@test "lines carry a priority only when stderr is the journal" {
        echo rubbish >"$CONFIG"
        touch journal
        JOURNAL_STREAM=$(stat -c %d:%i journal)
        export JOURNAL_STREAM
        run -2 threadperfd --config "$CONFIG" --check-config
        [[ $output == 'threadperfd: '* ]]
        threadperfd --config "$CONFIG" --check-config 2>journal || true
        [[ $(<journal) == '<3>'* ]]
}

@test "with no watch running, the daemon never wakes" {
        start_daemon
        perfctl add web -p $$
        perfctl end web
        wait_for grep -q '^State:.S' "/proc/$DAEMON_PID/status"
        local before
        before=$(wakeups)
        sleep 2.5
        # One may still be owed to the last client's hang-up.
        assert_between "$(wakeups)" "$before" "$before + 1"
}

@test "it raises its limit on descriptors" {
        # shellcheck disable=SC2034
        DAEMON_PREFIX=(prlimit --nofile=100:900)
        start_daemon
        grep -E '^Max open files +900 +900' "/proc/$DAEMON_PID/limits"
}

@test "without BPF, a watch of every thread runs only if the fd engine was asked for" {
        printf '[watch all]\n[watch some]\nprocess = %s\n' "$APP" >"$CONFIG"
        start_user_daemon
        assert_equal "$(as_user perfctl list -f csv | cells - watch)" some
        assert_contains "$(<"$DAEMON_LOG")" "watch 'all' does not run"
        stop_daemon

        start_user_daemon --engine fd
        assert_equal "$(as_user perfctl list -f csv | rows -)" 2
}

@test "a daemon in a pid namespace refuses the ids of a client outside it" {
        need_root
        background unshare --pid --mount-proc --kill-child threadperfd --config "$CONFIG" \
                --socket "$THREADPERF_SOCKET" --state-dir "$STATE" 2>>"$DAEMON_LOG"
        wait_for perfctl list
        run -1 perfctl add init -p 1
        assert_contains "$output" 'pid namespace'
}

@test "with the service's capabilities, it keeps CAP_SYS_PTRACE only on the fd engine" {
        need_bpf
        prepare_user
        local granted=+bpf,+perfmon,+sys_admin,+dac_read_search,+sys_ptrace ptrace=19 engine permitted
        # shellcheck disable=SC2034
        DAEMON_PREFIX=(setpriv --reuid=65534 --regid=65534 --clear-groups "--inh-caps=$granted" "--ambient-caps=$granted")
        THREADPERF_SOCKET=$USER_DIR/socket STATE=$USER_DIR
        for engine in bpf:0 fd:1; do
                ENGINE=${engine%:*} start_daemon
                perfctl stat -p $$ --for 10ms --by total -f csv >sheet
                assert_equal "$(cell sheet threads)" 1
                # Each thread has its own set.
                while read -r _ permitted; do
                        assert_equal "$((0x$permitted >> ptrace & 1))" "${engine#*:}"
                done <<<"$(grep -h ^CapPrm "/proc/$DAEMON_PID/task"/*/status)"
                stop_daemon
        done
}

@test "a private daemon says nothing to systemd for the service that runs perfctl" {
        need_program socat
        is_privileged || need_user_counters
        background socat -u "UNIX-RECV:$WORK/notify" OPEN:heard,creat
        wait_for test -S notify
        install_app
        background env "NOTIFY_SOCKET=$WORK/notify" perfctl stat -- "./$APP" say=ready wait=end
        local client=$! daemon
        await ready
        daemon=$(pgrep -P "$client" threadperfd)
        kill -TERM "$daemon"
        wait_for is_gone "$daemon"
        echo last | socat -u - "UNIX-SENDTO:$WORK/notify"
        wait_for grep -q last heard
        assert_equal "$(<heard)" last
        open_gate end
}
