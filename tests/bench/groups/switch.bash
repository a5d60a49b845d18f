# What counting adds to a context switch: two threads, two pipes, one CPU.
need_bpf
need_program perf
start_pingpong

# Each sample is set against bare ones from just before and after, as the machine's speed drifts.
sample_added() {
        local with before=$bare
        with=$("${@:2}")
        bare=$("${SWITCH_NS[@]}")
        sample bare "$bare"
        sample "$1" "$(calc "$with - ($before + $bare) / 2")"
}

# watching COUNT OPTION...
watching() {
        local i
        for ((i = 0; i < $1; i++)); do perfctl add "w$i" "${@:2}" &>/dev/null; done
        # A thread is counted until the daemon has seen it run, at most a second: this is the cost after that.
        "${SWITCH_NS[@]}" >/dev/null
        perfctl get w0 time >/dev/null
        "${SWITCH_NS[@]}"
        for ((i = 0; i < $1; i++)); do perfctl remove "w$i"; done
}

after_last_watch() {
        ENGINE=bpf start_daemon
        perfctl add w -c "$APP" >/dev/null
        perfctl end w
        "${SWITCH_NS[@]}"
        find "/proc/$DAEMON_PID/fd" -lname '*bpf_link*' -o -lname '*perf_event*' | wc -l >hooks
        perfctl remove w
        stop_daemon
}

bare=$("${SWITCH_NS[@]}")
for _ in $(rounds 7); do
        sample_added perf under_perf "$PINGPONG" "${SWITCH_NS[@]}"
        sample_added ended after_last_watch
        ENGINE=bpf start_daemon
        sample_added watched watching 1 -c "$APP"
        sample_added unwatched watching 1 -c elsewhere
        sample_added many watching 64 -c "$APP"
        sample_added latency watching 1 -c "$APP" \
                -e task-clock,page-faults,context-switches,cpu-migrations,runqueue-wait@latency,off-cpu@latency,task-clock@latency
        stop_daemon
done

perf=$(median perf)
figure "a bare context switch" ns "$(median bare)" '' ''
figure "added: watched threads" ns "$(median watched)" "perf stat" "$perf" '<= 1/5' '<= 1/6'
figure "added: unwatched threads" ns "$(median unwatched)" "perf stat" "$perf" '<= 1/10'
figure "added: all three latencies on" ns "$(median latency)" "perf stat" "$perf" '<= 1/2'
figure "added: 64 watches (a tenth is left for noise)" ns "$(median many)" "one watch" "$(median watched)" '<= 1.1'
figure "added: no watch running (noise $(spread ended))" ns "$(median ended)" "perf stat" "$perf"
figure "hooks and counters held with no watch running" '' "$(<hooks)" '' '' '== 0'
