# Runs tests/support/workload, whose source lists its steps. Part of harness.bash.
# $APP is a process name that no other test uses.
#
#       start_app threads=2 [ name=io-% say=ready wait=go begin fault=100 book=io ] join report=own
#       await ready 2
#       perfctl add web -c "$APP"
#       open_gate go
#       finish_app
#       assert_near "$(perfctl get web page-faults --pool 'io-*')" "$(own faults io)" 2

# install_app [NAME]: as $WORK/NAME, so that this is its process name.
install_app() {
        [[ -e $WORK/${1:-$APP} ]] || install -m 755 "$BUILD/tests/support/workload" "$WORK/${1:-$APP}"
}

# start_app STEP...: sets APP_PID. The array APP_PREFIX may hold a wrapper that execs.
start_app() {
        install_app
        # shellcheck disable=SC2154
        background "${APP_PREFIX[@]}" "$WORK/$APP" "$@"
        APP_PID=$!
}

finish_app() {
        wait_for is_gone "$APP_PID"
        wait "$APP_PID"
}

open_gate() {
        wait_for test -p "$1"
        echo >"$1"
}

# await FILE [N]: until N threads have taken the step say=FILE.
await() {
        wait_for has_lines "$1" "${2:-1}"
}

has_lines() {
        local lines
        mapfile lines <"$1" && ((${#lines[@]} >= $2))
}

# The same, and until they have gone to sleep, so that their counts stand still.
await_asleep() {
        local tid
        await "$@"
        while read -r tid; do
                wait_for grep -q '^State:.S' "/proc/$tid/task/$tid/status"
        done <"$1"
}

# own COLUMN ACCOUNT: from the step report=own.
own() {
        cell own "$1" "account=$2"
}

# follow NAME TID...: from now on, `followed NAME` is the task-clock of those threads and all that they start.
# Unlike a thread's own clock, it holds stolen time and most of each exit. It can be asked once.
follow() {
        local tids=("${@:2}")
        background workload "${tids[@]/#/follow=}" "say=$1.began" "wait=$1.end" "book=$1" "report=$1.own"
        await "$1.began"
}

followed() {
        open_gate "$1.end"
        wait_for test -e "$1.own"
        cell "$1.own" cpu
}

# The scheduler's nanoseconds for one thread: on a CPU, and waiting for one.
ran() {
        cut -d ' ' -f 1 "/proc/$1/task/$1/schedstat"
}

waited() {
        cut -d ' ' -f 2 "/proc/$1/task/$1/schedstat"
}

stolen() {
        local ticks
        read -r _ _ _ _ _ _ _ _ ticks _ </proc/stat
        echo $((ticks * 10000000))
}

# assert_cpu ACTUAL OWN PERCENT: task-clock holds what a hypervisor steals, and a thread's own clock may not.
# Stolen time is known only to 10 ms, so give a workload enough CPU time that PERCENT of it is more.
assert_cpu() {
        assert_between "$1" "($2) * (1 - $3 / 100)" "($2) * (1 + $3 / 100) + $(stolen) - $STOLEN_BEFORE"
}

# Sets CPU_A and CPU_B to two that we may run on.
need_two_cpus() {
        local range cpu all=()
        for range in $(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status | tr , ' '); do
                for ((cpu = ${range%-*}; cpu <= ${range#*-}; cpu++)); do all+=("$cpu"); done
        done
        ((${#all[@]} >= 2)) || skip "needs two CPUs"
        # shellcheck disable=SC2034
        CPU_A=${all[0]} CPU_B=${all[1]}
}

# Sets CGROUP to a new cgroup's path, and CGROUP_DIR to its folder.
need_cgroup() {
        local mount parent
        need_root
        mount=$(findmnt -nfo TARGET -t cgroup2) || skip "needs cgroup v2"
        parent=$(sed -n 's/^0:://p' /proc/self/cgroup)
        CGROUP=${parent%/}/$APP
        CGROUP_DIR=$mount$CGROUP
        mkdir "$CGROUP_DIR" || skip "cannot make a cgroup"
        at_exit wait_for find "$CGROUP_DIR" -depth -type d -delete
}

# ---- Asking the daemon

# sheet WATCH VIEW: writes it as CSV to a file named after the view.
sheet() {
        perfctl show "$1" --by "$2" -f csv -o "$2"
}

# has_rows N WATCH VIEW [KEY=VALUE...]: at least N.
has_rows() {
        (($(perfctl show "$2" --by "$3" -f csv | rows - "${@:4}") >= $1))
}

is_polled() {
        [[ ${ENGINE-} == fd ]] || ! is_privileged
}

# noticed N WATCH VIEW [KEY=VALUE...]: lets a polling engine find threads. The BPF engine gets no such grace.
noticed() {
        if is_polled; then wait_for has_rows "$@"; fi
}
