#!/usr/bin/env bats
source "$BATS_TEST_DIRNAME/../harness.bash"

before_test() {
        need_root
        start_daemon
}

# Each thread's faults are a different power of two, so a sum tells which were counted.
start_three() {
        start_app threads=1 [ name=io-1 say=io say=ready wait=go fault=1000 say=finished wait=end ] \
                threads=1 [ name=gc-1 say=ready wait=go fault=2000 say=finished wait=end ] \
                threads=1 [ name=http-nio-8080-exec-1 say=ready wait=go fault=4000 say=finished wait=end ]
        await ready 3
}

let_three_work() {
        open_gate go
        await finished 3
}

assert_faults() {
        assert_near "$(perfctl get "$1" page-faults)" "$2" 0.5%
}

has_ended() {
        [[ $(perfctl get "$1" time) == "$(perfctl get "$1" time)" ]]
}

@test "repeats of an option are alternatives, and different options must all match" {
        start_three
        perfctl add glob -c "$APP" -t '[gh]*'
        perfctl add either -c "$APP" -c elsewhere -t 'io-?' -t gc-1
        perfctl add owner -c "$APP" -u root -u 65534
        perfctl add other-owner -c "$APP" -u 65534
        perfctl add prefix -c "$APP" -t io
        let_three_work
        assert_faults glob 6000
        assert_faults either 3000
        assert_faults owner 7000
        assert_equal "$(perfctl show other-owner --by total -f csv | cell - threads)" 0
        assert_equal "$(perfctl show prefix --by total -f csv | cell - threads)" 0
}

@test "a pattern longer than the kernel's names is cut, and the user is told" {
        start_three
        perfctl add w -c "$APP" -t 'http-nio-8080-exec-*' 2>note
        assert_contains "$(<note)" 15
        let_three_work
        assert_faults w 4000
}

@test "--pid and --tid select that very process or thread, and the window ends with it" {
        start_three
        perfctl add process -p "$APP_PID"
        perfctl add thread --tid "$(<io)"
        perfctl add both -p "$APP_PID" -t 'gc-*'
        let_three_work
        run ! has_ended process
        open_gate end
        finish_app
        wait_for has_ended process
        wait_for has_ended thread
        assert_faults process 7000
        assert_near "$(perfctl get thread page-faults)" 1000 10
        assert_faults both 2000
        run ! perfctl add gone -p "$APP_PID"
        assert_contains "$output" "$APP_PID"
        run ! perfctl add gone --tid "$(<io)"
}

@test "--pid follows neither a child nor a later holder of the id" {
        start_app fork [ say=ready wait=go fork [ fault=4000 ] join fault=2000 ] join refork [ fault=8000 ]
        await ready
        perfctl add w -p "$(<ready)"
        open_gate go
        finish_app
        assert_between "$(perfctl get w page-faults)" 2000 2100
}

@test "--pid and --tid are read in the caller's pid namespace" {
        unshare --pid --fork true || skip "needs pid namespaces"
        install_app
        # shellcheck disable=SC2016
        ASAN_OPTIONS+=:detect_leaks=0 timeout -s KILL 30 unshare --pid --kill-child bash -ec '
                "./$0" threads=1 [ name=inner say=ready wait=go fault=2000 ] wait=go fault=1000 &
                until [[ -s ready ]]; do sleep 0.02; done
                perfctl add process -p $!
                perfctl add thread --tid "$(<ready)"
                echo >go
                wait' "$APP"
        assert_near "$(perfctl get process page-faults --process "$APP")" 3000 1%
        assert_near "$(perfctl get thread page-faults --pool inner)" 2000 0.5%
}

@test "--unit follows a restart, and keeps two services of one process name apart" {
        need_cgroup
        local unit round=0
        # The outermost service or container is the unit.
        [[ $CGROUP != *.service/* && $CGROUP != *.scope/* ]] || skip "these tests run inside a unit"
        mkdir "$CGROUP_DIR/$APP"-{a,b}.service
        perfctl add w -c "$APP" -t worker
        perfctl add a --unit "$APP-a.service" -t worker
        perfctl add short --unit "$APP-a" -t worker
        for unit in a b a; do
                round=$((round + 1))
                # shellcheck disable=SC2016,SC2034
                APP_PREFIX=(bash -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$CGROUP_DIR/$APP-$unit.service")
                start_app threads=1 [ name=worker "wait=go$round" "fault=${round}000" ]
                noticed "$round" w thread
                open_gate "go$round"
                finish_app
        done
        assert_faults a 4000
        assert_faults short 4000
        sheet w pool
        assert_near "$(cell pool page-faults "unit=$APP-a.service")" 4000 0.5%
        assert_near "$(perfctl get w page-faults --unit "$APP-b.service")" 2000 0.5%
}

@test "a command is counted with all its descendants, and without its namesakes" {
        install_app
        start_app until=end [ fault=100 sleep=1 ]
        perfctl stat -e page-faults -f csv -o pool -- "./$APP" fault=20000 fork [ name=child fault=20000 \
                fork [ name=grandchild serial=1 [ name=worker fault=20000 ] ] ]
        assert_near "$(sum pool page-faults)" 60100 0.5%
        if is_polled; then
                assert_contains "$(cells pool status)" polled
                return
        fi
        assert_near "$(cell pool page-faults process=grandchild pool=worker)" 20000 0.5%
        assert_equal "$(rows pool process=perfctl)" 0
}

@test "with no selector every thread is counted, but never the idle task" {
        start_three
        perfctl add w
        let_three_work
        assert_near "$(perfctl get w page-faults --process "$APP")" 7000 0.5%
        sheet w thread
        assert_equal "$(rows thread tid=0)" 0
        assert_lacks "$(cells thread thread)" swapper
        if grep -qsx kthreadd /proc/2/comm; then
                assert_equal "$(cell thread process tid=2)" '[kernel]'
                assert_equal "$(perfctl show w -f csv | cells - pool | grep ^kworker)" 'kworker/*'
        fi
}

@test "threads lists what a selector matches now" {
        start_three
        perfctl threads -c "$APP" -f csv >listed
        assert_equal "$(cells listed tid | sort)" "$(sort <(echo "$APP_PID") ready)"
        assert_equal "$(perfctl threads -p "$APP_PID" -t 'io-*' -f csv | cell - tid)" "$(<io)"
        let_three_work
        open_gate end
        finish_app
        assert_equal "$(perfctl threads -c "$APP" -f csv | rows -)" 0
}

@test "add says when nothing matches yet, and that a comma makes no list" {
        start_app name=a,b say=ready wait=go
        await_asleep ready
        perfctl add later -c "$APP" -t elsewhere >id 2>note
        assert_contains "$(<note)" 'no thread matches yet'
        assert_equal "$(perfctl list -f csv | cell - id watch=later)" "$(<id)"

        perfctl add one -p "$APP_PID" -t a,b 2>note
        assert_contains "$(<note)" 'repeat --thread'
        assert_lacks "$(<note)" 'no thread matches'
        perfctl add plain -p "$APP_PID" -t 'a\,b' 2>note
        assert_equal "$(<note)" ''
}

@test "perfctl looks a user up, and the daemon takes only ids" {
        need_program socat
        perfctl add w -c "$APP" -u root
        assert_contains "$(perfctl list -f csv)" 'user=0'
        run -2 perfctl add other -u no-such-user
        assert_contains "$output" 'there is no user'
        assert_contains "$(echo 'v1 threads -u root' | socat -t 30 - "UNIX-CONNECT:$THREADPERF_SOCKET")" 'not a user id'
}
