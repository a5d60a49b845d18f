# What a file of groups/ may use, beside the end-to-end harness. List a new file in local.am.
#
#       start_daemon
#       for _ in $(rounds 5); do
#               sample ours "$(command_us perfctl list)"
#               sample peer "$(command_us /bin/true)"
#       done
#       figure "perfctl list" us "$(median ours)" /bin/true "$(median peer)" '<= 3'

set -eE
shopt -s inherit_errexit
export LC_ALL=C

bats_require_minimum_version() {
        :
}

skip() {
        echo "skipped: $1"
        exit 0
}

# shellcheck source=../e2e/harness.bash
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/harness.bash"

finish() {
        local result=$?
        teardown >"$WORK.log" || result=1
        ((result == 0)) || cat "$WORK.log"
        rm -f "$WORK.log"
        exit $result
}

setup
trap finish EXIT
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
PATH=$BUILD/tests/bench:$PATH
mkdir samples
ulimit -n "$(ulimit -Hn)"

# ---- Samples and figures

# rounds N: N words, unless ROUNDS asks for another number.
rounds() {
        seq "${ROUNDS:-$1}"
}

calc() {
        awk "BEGIN { printf \"%.6f\n\", ($1) }"
}

sample() {
        [[ $2 =~ ^-?[0-9.]+$ ]] || fail "'$2' is no sample of $1"
        echo "$2" >>"$WORK/samples/$1"
}

# quantile NAME FRACTION
quantile() {
        sort -g "$WORK/samples/$1" | awk -v "q=$2" '{ v[NR] = $1 }
                END { at = 1 + (NR - 1) * q; i = int(at); printf "%.6f\n", v[i] + (at - i) * (v[i + 1] - v[i]) }'
}

median() {
        quantile "$1" 0.5
}

# The middle half of the samples.
spread() {
        printf '%.1f to %.1f' "$(quantile "$1" 0.25)" "$(quantile "$1" 0.75)"
}

# Where the true median lies, with 95% confidence: by ranks, which assumes nothing of the noise.
confidence() {
        local reach
        reach=$(calc "0.98 / sqrt($(wc -l <"$WORK/samples/$1") + 2)")
        printf '%.2f to %.2f' "$(quantile "$1" "$(calc "0.5 - $reach")")" "$(quantile "$1" "$(calc "0.5 + $reach")")"
}

# figure LABEL UNIT OURS PEER-NAME PEER [TARGET [AIM]]
# The target, such as '<= 1/5', is for ours over the peer's; for ours itself where the peer is '' ''.
figure() {
        [[ $3 =~ ^-?[0-9.]+$ && (-z $4 || $5 =~ ^-?[0-9.]+$) ]] || fail "$1: '$3' and '$5' are not numbers"
        awk -v "label=$1" -v "unit=$2" -v "ours=$3" -v "name=$4" -v "peer=$5" -v "target=${6-}${7:+, aim ${7#* }}" '
                function show(x) { return sprintf(x == int(x) || x >= 100 ? "%.0f %s" : "%.2f %s", x, unit) }
                BEGIN {
                        comparable = name == "" || peer > 0
                        x = name != "" && comparable ? ours / peer : ours
                        if (target != "")
                                verdict = !comparable ? "no verdict" : !(x '"${6:-== x}"') ? "MISSED" : \
                                        x '"${7:-== x}"' ? "met" : "met, aim missed"
                        printf "%-48s %15s %15s  %-16s %7s  %-18s %s\n", label, show(ours), name != "" ? show(peer) : "", name,
                                name != "" && comparable ? sprintf("%.3f", x) : "", target, verdict
                }'
}

# ---- Measuring

now_us() {
        echo "${EPOCHREALTIME/./}"
}

# command_us PROGRAM...: its median time over $RUNS runs.
command_us() {
        hyperfine --shell=none --style=none --warmup 3 --runs "${RUNS:-100}" --export-json "$WORK/timing" "${*@Q}" 2>"$WORK/warnings" ||
                fail "$(<"$WORK/warnings")"
        jq '.results[0].median * 1e6' "$WORK/timing"
}

# cpu_ms_per_s PID COMMAND...: what the process uses while the command runs.
cpu_ms_per_s() {
        local pid=$1 used start
        shift
        used=$(workload "clock=$pid") start=$(now_us)
        "$@" >/dev/null
        calc "($(workload "clock=$pid") - $used) / ($(now_us) - $start)"
}

resident_mb() {
        awk '$1 == "VmRSS:" { print $2 / 1024 }' "/proc/$1/status"
}

peak_mb() {
        awk '$1 == "VmHWM:" { print $2 / 1024 }' "/proc/$1/status"
}

# ---- What is measured

PERF_STAT=(perf stat --per-thread -e 'task-clock,page-faults,context-switches,cpu-migrations' -o "$WORK/perf.out")

# under_perf PID PROGRAM...: while perf counts that process's threads.
under_perf() {
        "${PERF_STAT[@]}" -p "$1" -- "${@:2}"
        # The kernel keeps perf's scheduler hooks on for a second more, which would slow the next sample.
        sleep 1.1
}

# Two threads that switch to each other on one CPU, away from ours. The command SWITCH_NS times a switch.
# shellcheck disable=SC2034,SC2016
start_pingpong() {
        need_two_cpus
        mkfifo request reply
        exec 4<>request 5<>reply
        cp "$BUILD/tests/bench/pingpong" "$APP"
        background taskset -c "$CPU_B" "./$APP" <&4 >&5
        PINGPONG=$!
        SWITCH_NS=(bash -c 'echo >&4; read -r -t 60 ns <&5; echo "$ns"')
        taskset -pc "$CPU_A" $$ >/dev/null
}

use_shipped_config() {
        cp "$SOURCE/conf/threadperf.conf" "$CONFIG"
}

# start_crowd N: that many threads, of which 1% wake a hundred times a second.
start_crowd() {
        rm -f crowd
        start_app "threads=$(($1 - 1 - $1 / 100))" [ name=idle-% say=crowd wait=end ] \
                "threads=$(($1 / 100))" [ name=active-% say=crowd until=end [ spin=0.02 sleep=10 ] ]
        await crowd $(($1 - 1))
}

# Samples perf-cpu, perf-rss and perf-peak, of `perf stat -I 1000` over the crowd once it has started.
sample_perf_intervals() {
        local perf
        rm -f perf.out
        background "${PERF_STAT[@]}" -I 1000 -p "$APP_PID"
        perf=$!
        wait_for test -s perf.out
        wait_for grep -q task-clock perf.out
        sleep 0.5
        sample perf-cpu "$(cpu_ms_per_s "$perf" sleep 3)"
        sample perf-rss "$(resident_mb "$perf")"
        sample perf-peak "$(peak_mb "$perf")"
        kill -KILL "$perf"
        wait "$perf" 2>/dev/null || true
        sleep 1.1
}

# ask_each_second N WATCH
ask_each_second() {
        for _ in $(seq "$1"); do
                sleep 1
                perfctl show "$2" -f csv
        done
}
