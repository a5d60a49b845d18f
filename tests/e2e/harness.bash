# The end-to-end harness. Add a file to e2e_tests in local.am, and write it so:
#
#       #!/usr/bin/env bats
#       source "$BATS_TEST_DIRNAME/harness.bash"
#
#       @test "a config watch answers" {
#               printf '[watch web]\nthread = web-*\n' >"$CONFIG"
#               start_daemon
#               perfctl show web --by total -f csv >sheet
#               assert_equal "$(cell sheet threads watch=web)" 0
#               run -2 perfctl get web nonsense
#               assert_contains "$output" nonsense
#       }
#
# Run one with `make check TESTS=tests/e2e/NAME.bats`, or `bats -f PATTERN tests/e2e/NAME.bats`.
# Files in conformance/ run once for each engine, named in $ENGINE.
# assert.bash has the assertions and reads sheets; workload.bash runs threads of known cost.
#
# Each test runs in a fresh folder $WORK, with the built programs on PATH and THREADPERF_SOCKET pointing
# into it. A sanitizer report from any process, or an unclean exit of the daemon, fails the test.
# A file that needs more defines before_test or after_test, not setup or teardown.
# Other tests run at the same time: select your own threads only, and wait for conditions.
# Ordinary users run the tests too, and cannot count page-faults without :u: say need_root.

bats_require_minimum_version 1.5.0

E2E=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
SOURCE=$(realpath "$E2E/../..")
BUILD=$(realpath "${BUILD:-$SOURCE/build}")
export SOURCE BUILD

# shellcheck source=assert.bash
source "$E2E/assert.bash"
# shellcheck source=workload.bash
source "$E2E/workload.bash"

setup() {
        # Short, as a socket's path must be, and open to as_user.
        WORK=$(mktemp -d /tmp/threadperf.XXXXXX)
        chmod 755 "$WORK"
        cd "$WORK" || return
        mkdir -m 1777 reports
        CONFIG=$WORK/etc/threadperf.conf STATE=$WORK/state DAEMON_LOG=$WORK/daemon.log
        mkdir -p etc/conf.d "$STATE"
        : >"$CONFIG"
        DAEMON_PID='' STARTED=() UNDO=()
        APP=a${WORK##*.}x STOLEN_BEFORE=$(stolen)

        export PATH=$BUILD:$BUILD/tests/support:$PATH:/usr/sbin THREADPERF_SOCKET=$WORK/socket
        # gcc's UBSan ignores log_path, so it aborts, and ASan writes the report of that.
        export ASAN_OPTIONS=log_path=$WORK/reports/asan:handle_abort=1
        export UBSAN_OPTIONS=log_path=$WORK/reports/ubsan:halt_on_error=1:abort_on_error=1
        if declare -F before_test >/dev/null; then before_test; fi
}

teardown() {
        local result=0 pid step
        if declare -F after_test >/dev/null; then after_test || result=1; fi
        for pid in "${STARTED[@]}"; do
                # An id that is no longer our child's may be a stranger's by now.
                if grep -qsx "PPid:.$BASHPID" "/proc/$pid/status"; then kill -KILL "$pid" 2>/dev/null || true; fi
                wait "$pid" 2>/dev/null || true
        done
        # A test that failed on the status `lost` should say why.
        if [[ $DAEMON_PID && ${BATS_TEST_NAME-} && ! ${BATS_TEST_COMPLETED-} ]]; then
                timeout 5 perfctl doctor 2>&1 | grep lost || true
        fi
        stop_daemon || result=1
        for step in "${UNDO[@]}"; do eval "$step" || result=1; done

        if [[ -s $DAEMON_LOG ]]; then tail -n 30 "$DAEMON_LOG" | sed 's/^/daemon: /'; fi
        if compgen -G "$WORK/reports/*" >/dev/null; then
                head -n 60 "$WORK"/reports/*
                result=1
        fi
        cd / && rm -rf "$WORK"
        return $result
}

# at_exit COMMAND...: runs after the test's processes have ended, last added first.
at_exit() {
        UNDO=("${*@Q}" "${UNDO[@]}")
}

# background PROGRAM...: its id is in $!, and it is killed when the test ends.
background() {
        "$@" <&0 3>&- &
        STARTED+=("$!")
}

# wait_for COMMAND...: until it succeeds, for at most $PATIENCE seconds.
wait_for() {
        local deadline=$((SECONDS + ${PATIENCE:-30}))
        until "$@" >"$WORK/last-try" 2>&1; do
                ((SECONDS < deadline)) || fail "gave up waiting for: $*" "$(<"$WORK/last-try")" || return
                sleep 0.02
        done
}

# is_gone PID: a zombie counts as gone.
is_gone() {
        ! grep -qsE '^State:.[^Z]' "/proc/$1/task"/*/status
}

# ---- What a test needs of the machine

# Root in a container may lack the capability, or hold it only in a user namespace.
is_privileged() {
        local capabilities sys_admin=21
        capabilities=$(sed -n 's/^CapEff:\s*/0x/p' /proc/self/status)
        ((EUID == 0 && capabilities >> sys_admin & 1)) && grep -qE '^ *0 +0 +4294967295$' /proc/self/uid_map
}

paranoid() {
        cat /proc/sys/kernel/perf_event_paranoid
}

is_sanitized() {
        grep -q '^CFLAGS = .*-fsanitize' "$BUILD/Makefile"
}

need_root() {
        is_privileged || skip "needs root"
}

need_bpf() {
        is_privileged || skip "the BPF engine needs root"
        [[ -e /sys/kernel/btf/vmlinux ]] || skip "the BPF engine needs a kernel with BTF"
}

need_user_counters() {
        (($(paranoid) <= 2)) || skip "kernel.perf_event_paranoid is $(paranoid): ordinary users cannot count"
}

need_program() {
        local program
        for program; do
                command -v "$program" >/dev/null || skip "needs $program"
        done
}

# ---- An ordinary user

# Sets AS_USER to the words that run a program as nobody (none, if we are not root), and USER_DIR to a
# folder that this user may write. The programs are copied, as the build folder may be closed to others.
prepare_user() {
        USER_DIR=$WORK/user AS_USER=()
        if ((EUID == 0)); then
                AS_USER=(setpriv --reuid=65534 --regid=65534 --clear-groups env "PATH=$WORK/bin:/usr/bin:/bin")
        fi
        [[ ! -d $USER_DIR ]] || return 0
        mkdir -m 777 "$USER_DIR"
        mkdir -m 755 "$WORK/bin"
        local program
        for program in "$BUILD"/{perfctl*,threadperf*,tests/support/*}; do
                if [[ -f $program && -x $program ]]; then install -m 755 "$program" "$WORK/bin"; fi
        done
}

as_user() {
        prepare_user
        "${AS_USER[@]}" "$@"
}

# ---- The daemon

# start_daemon [OPTION...]: on $CONFIG, $STATE and $THREADPERF_SOCKET; sets DAEMON_PID.
# The engine is $ENGINE, by default auto. The array DAEMON_PREFIX may hold a wrapper that execs, like prlimit.
start_daemon() {
        if [[ ${ENGINE-} == bpf ]]; then need_bpf; else is_privileged || need_user_counters; fi
        # shellcheck disable=SC2154
        "${DAEMON_PREFIX[@]}" threadperfd --config "$CONFIG" --socket "$THREADPERF_SOCKET" --state-dir "$STATE" \
                --engine "${ENGINE:-auto}" "$@" >>"$DAEMON_LOG" 2>&1 3>&- &
        DAEMON_PID=$!
        wait_for daemon_has_settled
        ! is_gone "$DAEMON_PID" || fail "the daemon did not start"
}

daemon_has_settled() {
        perfctl list || is_gone "$DAEMON_PID"
}

# The same as an ordinary user. Ask it with `as_user perfctl`.
start_user_daemon() {
        need_user_counters
        prepare_user
        THREADPERF_SOCKET=$USER_DIR/socket STATE=$USER_DIR/state
        as_user mkdir -p "$STATE"
        local DAEMON_PREFIX=("${AS_USER[@]}")
        ENGINE=auto start_daemon "$@"
}

# Fails unless the daemon was still running, and exits with 0.
stop_daemon() {
        local pid=$DAEMON_PID result=0
        [[ $pid ]] || return 0
        DAEMON_PID=''
        if is_gone "$pid"; then
                echo "the daemon had exited by itself" >&2
                result=1
        else
                kill -TERM "$pid"
                wait_for is_gone "$pid" || kill -KILL "$pid"
        fi
        wait "$pid" || fail "the daemon's exit status was $?" || result=1
        return $result
}

# As a crash would.
kill_daemon() {
        kill -KILL "$DAEMON_PID"
        wait "$DAEMON_PID" 2>/dev/null || true
        DAEMON_PID=''
}

# descriptors [PID], rss_kb [PID]: the daemon's by default.
descriptors() {
        local open=("/proc/${1:-$DAEMON_PID}/fd"/*)
        echo "${#open[@]}"
}

rss_kb() {
        awk '$1 == "VmRSS:" { print $2 }' "/proc/${1:-$DAEMON_PID}/status"
}

# Without mapped files and BPF buffers, whose pages come in as they are first touched.
heap_kb() {
        awk '$1 == "RssAnon:" { print $2 }' "/proc/$DAEMON_PID/status"
}
