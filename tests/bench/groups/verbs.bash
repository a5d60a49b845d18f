# Every verb and format, on small and large inputs. Growth beyond the job's own is a fault.
need_bpf
need_program hyperfine curl java
# shellcheck source=../../e2e/serve.bash
source "$E2E/serve.bash"

export RUNS=${ROUNDS:-7}
few=task-clock,page-faults,context-switches,cpu-migrations
many=$few
for i in {1..28}; do many+=",e$i=software/config=$((i % 2 ? 5 : 2)),config1=$i/"; done

requests=(
        'list' 'get w0 page-faults' 'get w0 page-faults --process *' 'get w0 page-faults --since 1m'
        'head w0' 'show w0' 'show w0 --by process' 'show w0 --by cgroup'
        'show w0 --by thread' 'show w0 --by thread -f csv' 'show w0 --by thread -f json'
        'show w0 -f prometheus' 'show w0 --by thread --limit 10'
        'export w0' 'export w0 -f svg' 'diff w0 --before 1m..1s --after 1s..now' 'check w0 sum(threads)>0'
        'metrics' 'threads' 'events' 'doctor' 'stat --for 1ms' 'stat -- true'
        'trace --for 1ms -f perfetto -o timeline' 'start w0'
)
columns=()

# measure COLUMN WATCHES EVENTS
measure() {
        local i request words
        columns+=("$1")
        rm -rf "${STATE:?}"/*
        for ((i = 0; i < $2; i++)); do printf '[watch w%s]\nevents = %s\n' "$i" "$3"; done >"$CONFIG"
        ENGINE=bpf start_daemon
        start_serve
        sleep 2
        cpu_ms_per_s "$DAEMON_PID" sleep 4 >"$1 daemon CPU, ms per s"
        resident_mb "$DAEMON_PID" >"$1 daemon RSS, MB"
        for request in "${requests[@]}"; do
                read -ra words <<<"$request"
                calc "$(command_us perfctl "${words[@]}") / 1000" >"$1 $request"
        done
        for _ in $(seq "$RUNS"); do
                sample "$1-http" "$(http --fail --output scraped --write-out '%{time_total}' "http://$SERVED/metrics")"
        done
        calc "$(median "$1-http") * 1000" >"$1 HTTP"
        kill "$SERVE_PID"
        stop_daemon
}

# with_crowd THREADS COMMAND...
with_crowd() {
        start_crowd "$1"
        "${@:2}"
        open_gate end
        finish_app
        rm end
}

wide_and_many() {
        measure 2000 1 $few
        measure 2000x64w 64 $few
        measure 2000x32e 1 "$many"
}

with_crowd 10 measure 10 1 $few
with_crowd 2000 wide_and_many
with_crowd 20000 measure 20000 1 $few

start_app until=calm [ fork [ name=child fault=1 ] join ]
measure forks 1 $few
open_gate calm
finish_app

background java -XX:-UsePerfData "$SOURCE/tests/bench/Churn.java"
wait_for test -e churning
measure jvm 1 $few

printf '%-42s' 'ms; threads (x watches, events), or load'
printf ' %9s' "${columns[@]}"
for request in "${requests[@]}" HTTP 'daemon CPU, ms per s' 'daemon RSS, MB'; do
        printf '\n%-42s' "$request"
        for column in "${columns[@]}"; do printf ' %9.2f' "$(<"$column $request")"; done
done
echo

# The job of a sheet by thread grows with its rows and columns. That of the others does not grow at all.
for request in 'show w0 --by thread -f csv' 'threads'; do
        figure "$request, 20,000" ms "$(<"20000 $request")" "2,000 threads" "$(<"2000 $request")" '<= 12'
done
for request in 'get w0 page-faults' 'show w0' 'metrics'; do
        figure "$request, 20,000" ms "$(<"20000 $request")" "10 threads" "$(<"10 $request")" '<= 1.5'
done
