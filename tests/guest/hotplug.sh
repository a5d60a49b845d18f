# shellcheck shell=bash
# machine: cpus=3
# CPUs that go and come. Instructions leak between emulated CPUs, so the exact count is of page faults.

set_online() {
        echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

after_test() {
        set_online 1 1
}

# work_on CPU NAME: a thread of that name takes 1,000 faults and runs 20 million instructions there.
work_on() {
        start_app threads=1 [ "pin=$1" "name=$2" "wait=go-$2" fault=1000 loop=20000000 "say=$2" wait=end ]
        wait_for has_rows 1 work pool "pool=$2"
        open_gate "go-$2"
        await "$2"
}

assert_counted() {
        sheet work pool
        assert_between "$(cell pool page-faults "pool=$1")" 1000 1010
        assert_between "$(cell pool instructions:u "pool=$1")" 19900000 1000000000
}

test_counting_resumes_after_a_cpu_goes_offline_and_returns_on_each_engine() {
        start_daemon
        perfctl add work -c "$APP" -e page-faults,instructions:u
        work_on 1 before
        set_online 1 0
        work_on 0 meanwhile
        set_online 1 1
        work_on 1 after
        assert_counted before
        assert_counted meanwhile
        assert_counted after
}

test_work_right_after_the_return_is_counted_or_marked_on_each_engine() {
        start_daemon
        start_app threads=1 [ name=eager say=ready wait=go pin=1 fault=1000 loop=20000000 say=ready wait=end ]
        await ready
        perfctl add work -c "$APP" -e page-faults,instructions:u
        set_online 1 0
        set_online 1 1
        echo >go
        await ready 2
        sheet work pool
        note "$(grep ,eager, pool)"
        [[ $(cell pool status pool=eager) =~ na|lost ]] || assert_counted eager
}

test_cpu_numbers_may_have_a_hole_that_fills_later_on_each_engine() {
        set_online 1 0
        start_daemon
        perfctl add work -c "$APP" -e page-faults,instructions:u
        work_on 2 beyond
        set_online 1 1
        work_on 1 within
        assert_counted beyond
        assert_counted within
}

test_a_counter_that_could_not_be_reopened_is_tried_again() {
        set_sysctl kernel.perf_event_paranoid 2
        # shellcheck disable=SC2034
        local DAEMON_PREFIX=(setpriv --bounding-set -sys_admin)
        ENGINE=bpf start_daemon
        perfctl add work -c "$APP" -e page-faults,instructions:u
        sysctl -qw kernel.perf_event_paranoid=3
        set_online 1 0
        set_online 1 1
        perfctl list
        work_on 1 meanwhile
        sheet work pool
        assert_equal "$(cell pool instructions:u pool=meanwhile)" NA
        assert_contains "$(cell pool status pool=meanwhile)" lost
        assert_contains "$(perfctl doctor | grep failures-to-reopen)" perf_event_paranoid

        sysctl -qw kernel.perf_event_paranoid=2
        sleep 3
        work_on 1 after
        assert_counted after
}
