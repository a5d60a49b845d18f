#!/usr/bin/env bats
# The spellings of events that need no PMU, through the daemon.
source "$BATS_TEST_DIRNAME/../harness.bash"

# count EVENTS STEP...: what a thread does in these steps, in the file `sheet`.
count() {
        start_app name=subject say=ready wait=go "${@:2}" say=done wait=end
        await ready
        perfctl add w -p "$APP_PID" -e "$1" 2>warnings
        open_gate go
        await 'done'
        perfctl show w --by total -f csv >sheet 2>>warnings
}

@test "a tracepoint counts, with tracefs mounted anywhere" {
        need_root
        mkdir tracefs
        # shellcheck disable=SC2016,SC2034
        DAEMON_PREFIX=(unshare -m sh -c 'mount -t tracefs nodev tracefs && exec "$@"' sh)
        "${DAEMON_PREFIX[@]}" test -d tracefs/events/syscalls || skip "needs tracepoints of system calls"
        start_daemon
        count n=syscalls:sys_enter_munmap,zero=sched:sched_wakeup:u repeat=700 [ fault=1 ]
        assert_between "$(cell sheet n)" 700 705
        assert_equal "$(cell sheet zero)" NA
        assert_contains "$(<warnings)" "always read 0"

        assert_equal "$(perfctl events 'syscalls:sys_enter_munm*' -f csv | cell - kind countable=yes)" tracepoint
        perfctl stat -e cs,hook=sched:sched_switch -f csv -o pools -- workload serial=100 [ name=job sleep=0.2 ]
        is_polled || assert_equal "$(cells pools hook)" "$(cells pools cs)"
        assert_between "$(sum pools hook)" 100 10000

        run -2 perfctl add typo -e sched:sched_wakup
        assert_contains "$output" "did you mean 'sched:sched_wakeup'"
}

@test "an alias from sysfs and its terms count the same" {
        need_root
        [[ -e /sys/bus/event_source/devices/msr/events/tsc ]] || skip "needs the msr PMU"
        start_daemon
        count a=msr/tsc/,b=msr/event=0x0/,task-clock spin=200
        assert_near "$(cell sheet b)" "$(cell sheet a)" 1%
        # It ticks at 1 to 6 GHz.
        assert_between "$(cell sheet a)" "$(cell sheet task-clock)" "$(cell sheet task-clock) * 6"
}

@test "what cannot be counted here is NA, with the reason, and the rest counts" {
        start_daemon
        count faults:u,cs:u,other=elsewhere/event=1/ fault=2000
        assert_between "$(cell sheet faults:u)" 2000 2100
        assert_equal "$(cell sheet cs:u) $(cell sheet other)" 'NA NA'
        assert_contains "$(<warnings)" "no PMU named 'elsewhere'"
        run -3 perfctl get w cs:u
}

@test "a misspelt or uncore event is wrong usage" {
        start_daemon
        run -2 perfctl add w -e task-clock,cahce-misses
        assert_contains "$output" "did you mean 'cache-misses'"
        run -2 perfctl add w -e uncore_imc/cas_count_read/
        assert_contains "$output" "cannot belong to a thread"
}
