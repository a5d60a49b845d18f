#!/usr/bin/env bats
# What is particular to the fd engine. conformance/ has what it shares with the BPF engine.
source "$BATS_TEST_DIRNAME/harness.bash"

before_test() {
        export ENGINE=fd
}

fact() {
        perfctl doctor -f csv | cells - value "check=$1" | head -n 1
}

# user_stat ARGUMENT...: through a private daemon, to the file `sheet`.
user_stat() {
        need_user_counters
        prepare_user
        install_app
        (cd "$USER_DIR" && as_user perfctl stat -f csv -o sheet "$@")
        cp "$USER_DIR/sheet" .
}

@test "only selected threads hold descriptors" {
        start_daemon
        start_app threads=50 [ name=other-% say=ready wait=end ] threads=2 [ name=chosen-% say=ready wait=end ]
        await ready 52
        perfctl add w -c "$APP" -t 'chosen-*' -e task-clock,page-faults:u
        assert_equal "$(fact threads-counted) $(fact engine-descriptors)" "2 2"
}

@test "threads that no poll meets are unattributed, but only where whole processes are selected" {
        start_daemon
        start_app say=ready wait=go serial=200 [ name=job-% fault=50 ] say=finished wait=end
        await_asleep ready
        perfctl add whole -c "$APP" -e page-faults:u
        perfctl add leader -c "$APP" -t "$APP" -e page-faults:u
        kill -STOP "$DAEMON_PID"
        open_gate go
        await_asleep finished
        kill -CONT "$DAEMON_PID"

        sheet whole pool
        assert_between "$(cell pool page-faults:u 'pool=(unattributed)')" 10000 15000
        assert_equal "$(cell pool status 'pool=(unattributed)')" polled
        assert_equal "$(sum pool page-faults:u)" "$(perfctl get whole page-faults:u)"
        assert_equal "$(perfctl get leader page-faults:u)" "$(cell pool page-faults:u "pool=$APP")"
        sheet leader pool
        assert_equal "$(rows pool)" 1
}

@test "work across a move between cgroups belongs to the one that holds both" {
        need_cgroup
        mkdir "$CGROUP_DIR"/{one,two}
        start_daemon
        start_app say=ready wait=go fault=1000 say=half wait=on fault=3000 say=finished wait=end
        await_asleep ready
        echo "$APP_PID" >"$CGROUP_DIR/one/cgroup.procs"
        perfctl add w --cgroup "$CGROUP" -e page-faults
        kill -STOP "$DAEMON_PID"
        open_gate go
        await half
        echo "$APP_PID" >"$CGROUP_DIR/two/cgroup.procs"
        open_gate on
        await_asleep finished
        kill -CONT "$DAEMON_PID"

        sheet w cgroup
        assert_between "$(cell cgroup page-faults "cgroup=$CGROUP")" 4000 4100
        assert_equal "$(sum cgroup page-faults "cgroup=$CGROUP/one") $(sum cgroup page-faults "cgroup=$CGROUP/two")" "NA NA"
}

@test "a command and a watch on the same processes count nothing twice" {
        start_daemon
        install_app
        perfctl add standing -c "$APP" -e page-faults:u
        perfctl stat -e page-faults:u --by total -f csv -o sheet -- "./$APP" \
                repeat=3 [ fork [ sleep=30 serial=20 [ fault=500 ] fault=10000 sleep=30 ] ] join
        assert_between "$(cell sheet page-faults:u)" 60000 64000
        assert_between "$(perfctl get standing page-faults:u)" 1 "$(cell sheet page-faults:u)"
}

@test "a counted command may count another" {
        start_daemon
        install_app
        perfctl stat -e page-faults:u --by total -f csv -o outer -- \
                perfctl stat -e page-faults:u --by total -f csv -o inner -- "./$APP" \
                serial=20 [ fault=1000 ] fork [ fault=20000 ] join
        assert_between "$(cell inner page-faults:u)" 40000 42000
        assert_between "$(cell outer page-faults:u)" "$(cell inner page-faults:u) + 1" 44000
}

@test "an ordinary user gets the switches and migrations of threads that no poll meets" {
        need_two_cpus
        user_stat -e context-switches,voluntary-switches,involuntary-switches,cpu-migrations --by total -- "$WORK/$APP" \
                "pin=$CPU_A" serial=100 [ "pin=$CPU_B" "pin=$CPU_A" repeat=5 [ sleep=0.2 ] ]
        assert_equal "$(cell sheet status)" polled
        assert_between "$(cell sheet cpu-migrations)" 200 205
        # 500 sleeps, and up to 200 moves and 100 joins. A short sleep may be over before it has begun.
        assert_between "$(cell sheet voluntary-switches)" 450 850
        assert_equal "$(cell sheet context-switches)" \
                $(($(cell sheet voluntary-switches) + $(cell sheet involuntary-switches)))
}

@test "counts are right without any locked memory to spare" {
        prepare_user
        local AS_USER=(prlimit --memlock=0 "${AS_USER[@]}")
        prepare_user() { :; }
        start_user_daemon
        start_user_app threads=2 [ name=io-% say=ready wait=go fault=2000 ] join
        await_asleep ready 2
        as_user perfctl add w -c "$APP" -e page-faults:u
        assert_equal "$(as_user perfctl doctor -f csv | cell - value check=threads-tapped)" 0
        open_gate go
        finish_app
        assert_near "$(as_user perfctl get w page-faults:u --pool 'io-*')" 4000 1%
}

start_user_app() {
        cd "$USER_DIR" || return
        # shellcheck disable=SC2034
        local APP_PREFIX=("${AS_USER[@]}")
        start_app "$@"
}

@test "short of descriptors it says lost, gives NA and not 0, and still serves 256 clients" {
        need_program python3
        # shellcheck disable=SC2034
        local DAEMON_PREFIX=(prlimit --nofile=400)
        start_daemon
        start_app threads=200 [ name=early-% say=ready wait=go fault=10 say=finished wait=end ] \
                threads=1 [ name=last say=ready wait=go fault=10 say=finished wait=end ]
        await_asleep ready 201
        perfctl add w -c "$APP" -e page-faults:u
        open_gate go
        await finished 201

        sheet w pool
        assert_equal "$(cell pool page-faults:u pool=last)" NA
        assert_contains "$(cell pool status 'pool=early-*')" lost
        assert_between "$(fact threads-over-budget)" 1 150
        python3 - <<'PYTHON'
import os, socket
clients = [socket.socket(socket.AF_UNIX) for _ in range(256)]
for client in clients:
    client.connect(os.environ["THREADPERF_SOCKET"])
    client.settimeout(30)
for client in clients:
    client.sendall(b"v1 list\n")
    assert client.recv(3) == b"out"
PYTHON
}

@test "a watch of a whole process loses nothing while others come and go" {
        start_daemon
        start_app say=ready wait=go until=end [ serial=1 [ name=job fault=100 book=job ] ] report=own
        await_asleep ready
        perfctl add whole -c "$APP" -e page-faults:u
        open_gate go
        for _ in {1..15}; do
                perfctl add other -c "$APP" -e major-faults:u,minor-faults:u
                perfctl remove other
        done
        open_gate end
        finish_app
        assert_near "$(perfctl get whole page-faults:u)" "$(own faults job)" 2%
}

@test "the time that it takes to open counters on many threads is not part of the window" {
        start_daemon
        start_app threads=1000 [ name=idle say=ready wait=end ] threads=1 [ name=busy say=ready until=end [ spin=1 ] ]
        await ready 1001
        # A spinner is either on a CPU or waiting for one. The best of three leaves out a loaded machine's delays.
        local try unseen=()
        for try in 1 2 3; do
                perfctl stat -c "$APP" -e page-faults:u,off-cpu,runqueue-wait --for 100ms -f csv -o "try$try"
                unseen+=($(($(cell "try$try" off-cpu pool=busy) - $(cell "try$try" runqueue-wait pool=busy))))
        done
        assert_between "$(printf '%s\n' "${unseen[@]}" | sort -n | head -n 1)" -10000000000 20000000
}

@test "the time that stat takes to open counters dilutes no rate" {
        start_daemon
        start_app threads=1000 [ wait=never ] threads=1 [ name=busy say=ready spin=200000 ] join
        await ready
        # A thread that never sleeps is running or waiting all the time. A wait is reported only as it ends.
        local try share
        for try in {1..20}; do
                perfctl stat -p "$APP_PID" -e task-clock,runqueue-wait --for 100ms -f csv >"sheet$try"
                share=$((100 * ($(cell "sheet$try" task-clock pool=busy) + $(cell "sheet$try" runqueue-wait pool=busy)) /
                        $(cell "sheet$try" time pool=busy)))
                ((share < 97 || share > 103)) || break
        done
        assert_between "$share" 97 103
}

@test "a thread that is met only after its work is NA, not 0, until it works again" {
        start_daemon
        start_app say=ready wait=go threads=1 [ name=late fault=1000 say=worked wait=on fault=300 say=finished wait=end ] wait=end
        await_asleep ready
        perfctl add w -c "$APP" -t late -e page-faults:u
        kill -STOP "$DAEMON_PID"
        open_gate go
        await_asleep worked
        kill -CONT "$DAEMON_PID"

        wait_for has_rows 1 w pool pool=late
        sheet w pool
        assert_equal "$(cell pool page-faults:u) $(cell pool status)" "NA na polled"
        local form
        for form in --by=pool --by=total --wide=page-faults:u; do
                perfctl export w "$form" >steps 2>notes
                assert_equal "$(grep -c 'met too late' notes)" 1
        done
        open_gate on
        await_asleep finished
        sheet w pool
        assert_between "$(cell pool page-faults:u)" 300 320
        assert_equal "$(cell pool status)" polled
}
