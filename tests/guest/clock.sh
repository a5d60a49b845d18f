# shellcheck shell=bash
# The wall clock is set while history is recorded.

# shellcheck source=../e2e/history.bash
source /tests/e2e/history.bash

begin_at() {
        date -us "$1" >/dev/null
        start_daemon
        start_pools
        perfctl add web -c "$APP"
        burst 1
        sleep 10
}

# Whatever the clock did, history has all that the window has, once.
assert_history_is_whole() {
        perfctl end web
        assert_near "$(perfctl get web page-faults)" "$1" 15
        for _ in running restarted; do
                perfctl export web --by total --step 100d -o steps
                assert_equal "$(cells steps page-faults | awk '{ sum += $1 } END { print sum }')" "$(perfctl get web page-faults)"
                assert_equal "$(sum steps time)" "$(perfctl get web time)"
                stop_daemon
                start_daemon
        done
}

test_a_clock_set_back_overwrites_and_doubles_nothing() {
        begin_at '2030-01-01 12:00:00'
        date -us '2030-01-01 11:59:55' >/dev/null
        sleep 2
        burst 2
        sleep 20
        burst 3
        assert_near "$(perfctl get web page-faults --until 2030-01-01T12:00)" 1000 10
        assert_near "$(perfctl get web time --since 2030-01-01T12:00:06 --until 2030-01-01T12:00:07)" 2000000000 5%
        assert_history_is_whole 3000
}

test_a_clock_set_forward_past_keep_and_back_erases_nothing() {
        begin_at '2030-01-01 12:00:00'
        date -us '2031-01-01 12:00:00' >/dev/null
        sleep 2
        burst 2
        sleep 70
        assert_near "$(perfctl get web page-faults --since 5m)" 1000 10
        assert_between "$(perfctl get web time)" 80000000000 100000000000
        assert_equal "$(perfctl show web --by total --since 400d -f csv | cell - status)" gap
        date -us '2030-01-01 12:05:00' >/dev/null
        sleep 2
        burst 3
        assert_history_is_whole 3000
}

test_seconds_become_minutes_as_the_hours_pass() {
        begin_at '2030-01-01 12:59:00'
        stop_daemon
        date -us '2030-01-01 13:59:50' >/dev/null
        start_daemon
        perfctl export web --step 1s >/dev/null
        burst 2
        sleep 20
        run -3 perfctl export web --step 1s
        assert_history_is_whole 2000
}
