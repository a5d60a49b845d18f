# shellcheck shell=bash
# What a test in the guest can call, beside the assertions of the end-to-end tests.

E2E=/tests/e2e
# shellcheck source=../../e2e/assert.bash
source "$E2E/assert.bash"

undo=()

# at_exit COMMAND...: runs when the test ends, last added first.
at_exit() {
        undo=("${*@Q}" "${undo[@]}")
}

clean_up() {
        local status=$? step
        trap - ERR
        if ((status != 0)); then
                [[ ! -s daemon.log ]] || tail -n 60 daemon.log
                journalctl -q -n 25 -o short-monotonic -u 'threadperfd.*'
        fi
        for step in "${undo[@]}"; do
                eval "$step" || status=1
        done
        exit "$status"
}

# note TEXT: shown even if the test passes.
note() {
        echo "$*" >&3
}

# run STATUS COMMAND...: expects that exit status, and leaves what it printed in $output.
run() {
        local status=0
        output=$("${@:2}" 2>&1) || status=$?
        ((status == $1)) || fail "exit status $status, not $1: ${*:2}" "$output"
}

# wait_for COMMAND...: until it succeeds. An idle guest's clock skips ahead, so waiting is cheap.
wait_for() {
        local try
        for ((try = 0; try < 120; try++)); do
                if "$@" &>/tmp/last-try; then return; fi
                sleep 0.25
        done
        fail "gave up waiting for: $*" "$(</tmp/last-try)"
}

# as_user NAME COMMAND...: the users are `member` and `stranger`.
as_user() {
        setpriv --reuid="$1" --regid="$1" --init-groups "${@:2}"
}

# set_sysctl NAME VALUE: until the test ends.
set_sysctl() {
        at_exit sysctl -qw "$1=$(sysctl -n "$1")"
        sysctl -qw "$1=$2"
}

end_process() {
        kill -KILL "$1" 2>/dev/null || true
        wait "$1" 2>/dev/null || true
}

# start_daemon [OPTION...]: root's own, outside systemd, on $engine and ./threadperf.conf.
start_daemon() {
        touch threadperf.conf
        export THREADPERF_SOCKET=$PWD/socket
        threadperfd --config "$PWD/threadperf.conf" --socket "$THREADPERF_SOCKET" --state-dir "$PWD" \
                --engine "${engine:-auto}" "$@" &>daemon.log &
        daemon_pid=$!
        at_exit stop_daemon
        wait_for test -S socket
}

stop_daemon() {
        kill "$daemon_pid" && wait "$daemon_pid"
}

# start_loops [WRAPPER...] instructions NAME=COUNT...: returns once the named threads wait; sets $loops_pid.
start_loops() {
        rm -f loops.in loops.out
        mkfifo loops.in loops.out
        "$@" <loops.in >loops.out &
        loops_pid=$!
        at_exit end_process "$loops_pid"
        exec {loops_in}>loops.in {loops_out}<loops.out
        read -r -u "$loops_out"
}

# Has each of those threads retire its COUNT instructions.
run_loops() {
        echo >&"$loops_in"
        read -r -u "$loops_out"
}
