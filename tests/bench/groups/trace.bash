# What tracing adds to a context switch, against perf record with the same information.
need_bpf
need_program perf
start_pingpong

switches() {
        cat "/proc/$PINGPONG/task"/*/status | awk '/ctxt_switches/ { n += $2 } END { print n }'
}

has_mapped_ring() {
        grep -q perf_event "/proc/$1/maps"
}

catches_interrupt() {
        (($(sed -n 's/^SigCgt:\s*/0x/p' "/proc/$1/status") & 2))
}

# under NAME MEASUREMENTS READY PROGRAM...: it writes the file `out` until it is interrupted.
under() {
        local name=$1 tracer bare count start i
        bare=$("${SWITCH_NS[@]}")
        background env --default-signal=INT "${@:4}" 2>"$name.notes"
        tracer=$!
        wait_for "$3" "$tracer"
        sleep 0.3
        count=$(switches) start=$(now_us)
        for ((i = 0; i < $2; i++)); do sample "$name" "$(calc "$("${SWITCH_NS[@]}") - $bare")"; done
        sample "$name-rate" "$(calc "($(switches) - $count) * 1e6 / ($(now_us) - $start)")"
        count=$(($(switches) - count))
        kill -INT "$tracer"
        wait "$tracer" || [[ $name == perf ]]
        sample "$name-bytes" "$(calc "$(stat -c %s out) / $count")"
        sample "$name-dropped" "$(sed -n 's/.*overload dropped \([0-9]*\) runs.*/\1/p' "$name.notes" | grep . || echo 0)"
        rm out
}

for _ in $(rounds 3); do
        under perf 1 has_mapped_ring perf record -q -B -N --no-bpf-event -o out -p "$PINGPONG" \
                -e '{sched:sched_switch,task-clock,page-faults,context-switches,cpu-migrations}:S' -c 1
        # The kernel keeps perf's scheduler hooks on for a second more.
        sleep 1.1
        ENGINE=bpf start_daemon
        for format in perfetto xplane; do
                under $format 10 catches_interrupt perfctl trace -p "$PINGPONG" -f $format -o out
        done
        stop_daemon
done

for format in perfetto xplane; do
        figure "$format: added to a switch" ns "$(median $format)" "perf record" "$(median perf)" '<= 1/2'
        figure "$format: bytes a switch" B "$(median $format-bytes)" "perf record" "$(median perf-bytes)" '<= 1/2'
        figure "$format: switches a second, flat out" '' "$(quantile $format-rate 0)" '' '' '>= 200000'
        figure "$format: runs dropped at that rate" '' "$(quantile $format-dropped 1)" '' '' '== 0'
done
