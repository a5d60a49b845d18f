#!/usr/bin/env bats
# What is particular to the BPF engine. conformance/ has what it shares with the fd engine.
# Runs alone: its storms of renames reach every daemon on the machine.
source "$BATS_TEST_DIRNAME/harness.bash"

before_test() {
        export ENGINE=bpf
}

status_of() {
        perfctl show "$1" --by total -f csv | cell - status
}

# Empties this daemon's map of perf counters, so that every read in its hook fails.
take_counters_from_hook() {
        local ids id key
        mapfile -t ids < <(sed -n 's/^map_id:\s*//p' "/proc/$DAEMON_PID"/fdinfo/*)
        for id in "${ids[@]}"; do
                [[ $(bpftool map show id "$id") == *"name tp_counters "* ]] || continue
                for ((key = 0; key < $(getconf _NPROCESSORS_CONF); key++)); do
                        bpftool map delete id "$id" key $((key % 256)) $((key / 256)) 0 0 || ! is_online $key
                done
                return
        done
        fail "the daemon has no map tp_counters"
}

is_online() {
        ! grep -qsx 0 "/sys/devices/system/cpu/cpu$1/online"
}

@test "when a read fails inside the hook, nothing stale is added again" {
        need_program bpftool
        start_daemon
        start_app threads=1 [ name=early say=ready wait=go fault=5000 say=half wait=on repeat=20 [ spin=5 sleep=1 ] ] \
                wait=on threads=1 [ name=late sleep=1 fault=100 sleep=1 ]
        await_asleep ready
        perfctl add w -c "$APP" -e page-faults,task-clock
        open_gate go
        await_asleep half
        local faults clock
        faults=$(perfctl get w page-faults --pool early) clock=$(perfctl get w task-clock --pool early)
        assert_near "$faults" 5000 10

        take_counters_from_hook
        open_gate on
        finish_app
        sheet w pool
        assert_near "$(cell pool page-faults pool=early)" "$faults" 10
        assert_between "$(cell pool task-clock pool=early)" "$clock + 90000000" "$clock + 10000000000"
        assert_contains "$(cell pool status pool=early)" lost
        # A slice that the kernel did not report takes its faults from the task's own count.
        [[ $(cell pool page-faults pool=late) != 0 ]]
}

@test "an overflow says lost, and a thread whose rename it swallowed is counted again" {
        need_two_cpus
        printf '[daemon]\nbuffer = 1M\n' >"$CONFIG"
        start_daemon
        # The storm fills the log with marks, but leaves room for records in each CPU's last chunk.
        start_app threads=4 [ name=other-% say=ready wait=go pin="$CPU_A" sleep=1 pin="$CPU_B" say=moved \
                wait=full name=chosen-% pin="$CPU_A" sleep=1 say=renamed wait=on fault=1000 say=finished wait=end ] \
                threads=1 [ wait=storm repeat=5000 [ name=storm ] say=stormed ]
        await_asleep ready 4
        perfctl add w -c "$APP" -t 'chosen-*' -e page-faults
        kill -STOP "$DAEMON_PID"
        open_gate go
        await moved 4
        open_gate storm
        await stormed
        open_gate full
        await_asleep renamed 4
        kill -CONT "$DAEMON_PID"
        assert_contains "$(status_of w)" lost
        assert_contains "$(perfctl get w threads 2>&1)" "counts were lost"
        assert_contains "$(perfctl get w threads --since 1h 2>&1)" "counts were lost"
        assert_contains "$(perfctl doctor)" lost-to-full-log

        open_gate on
        await_asleep finished 4
        assert_near "$(perfctl get w page-faults)" 4000 20
        perfctl start w
        assert_equal "$(status_of w)" ok
}

@test "a thread that renames itself 40,000 times has its faults under each name" {
        start_daemon
        start_app threads=1 [ name=one say=ready wait=go repeat=20000 [ name=one fault=1 name=two fault=2 ] ]
        await_asleep ready
        perfctl add w -c "$APP" -e page-faults
        open_gate go
        finish_app
        sheet w pool
        assert_near "$(cell pool page-faults pool=one)" 20000 20
        assert_near "$(cell pool page-faults pool=two)" 40000 20
        assert_equal "$(cell pool threads pool=two) $(cell pool status pool=two)" "1 ok"
}

@test "a leader that renames itself without pause costs bounded memory, and its threads end up named rightly" {
        start_daemon
        start_app threads=500 [ name=idle-% say=ready wait=on fault=10 say=finished wait=end ] \
                wait=same repeat=2000 [ name="$APP" ] say=kept wait=go repeat=1000 [ name=one name=two ] name=last say=stormed
        await ready 500
        perfctl add w -p "$APP_PID" -e page-faults
        open_gate same
        await kept
        assert_equal "$(status_of w)" ok

        kill -STOP "$DAEMON_PID"
        open_gate go
        await stormed
        kill -CONT "$DAEMON_PID"
        assert_contains "$(status_of w)" lost
        assert_contains "$(perfctl doctor)" lost-to-renames
        # A span for each rename and thread would take 300 MB.
        is_sanitized || assert_between "$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$DAEMON_PID/status")" 1 100000

        open_gate on
        await finished 500
        assert_between "$(perfctl get w page-faults --process last --pool 'idle-*')" 5000 5500
}

@test "the time that it takes to hook changes of owner is not part of the window" {
        start_daemon
        start_app say=ready until=end [ spin=1 ]
        await ready
        # A spinner is either on a CPU or waiting for one. The best of three leaves out a loaded machine's delays.
        local try unseen=()
        for try in 1 2 3; do
                perfctl stat -c "$APP" -u "$EUID" -e off-cpu,runqueue-wait --for 100ms -f csv -o "try$try"
                unseen+=($(($(cell "try$try" off-cpu) - $(cell "try$try" runqueue-wait))))
        done
        assert_between "$(printf '%s\n' "${unseen[@]}" | sort -n | head -n 1)" -1000000000 20000000
}

@test "an unwatched thread that execs a watched name in its leader's place is counted from the exec" {
        start_daemon
        install_app "b${APP:1}"
        # The leader is older than the hooks, so its exec and the thread's birth are each their id's first mark.
        start_app say=ready wait=go threads=1 [ say=born wait=on exec="$WORK/b${APP:1}" fault=300 ] leave
        await ready
        perfctl add w -c "b${APP:1}" -e page-faults
        open_gate go
        await born
        wait_for grep -q '^State:.S' "/proc/$APP_PID/task/$(<born)/status"
        assert_equal "$(perfctl get w page-faults)" 0
        open_gate on
        finish_app
        assert_between "$(perfctl get w page-faults)" 330 20000
}

@test "switches belong to the thread that leaves, however the event is spelt" {
        start_daemon
        install_app
        perfctl stat -e cs,cs:k,PERF_COUNT_SW_CONTEXT_SWITCHES,cgroup-switches -f csv -o sheet -- "./$APP" serial=100 [ name=job sleep=0.2 ]
        assert_between "$(cell sheet cs pool=job)" 50 1000
        assert_equal "$(cells sheet cs:k)" "$(cells sheet cs)"
        assert_equal "$(cells sheet PERF_COUNT_SW_CONTEXT_SWITCHES)" "$(cells sheet cs)"
        assert_equal "$(cell sheet cgroup-switches pool=job)" NA
}
