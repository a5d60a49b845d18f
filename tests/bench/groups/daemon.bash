# The daemon's own cost under the shipped config, with 4,000 threads of which 1% are active.
need_bpf
need_program perf

map_mb() {
        awk 'FNR == 1 { map = 0 } $1 == "map_type:" { map = 1 } map && $1 == "memlock:" { bytes += $2 }
                END { print bytes / 1048576 }' "/proc/$DAEMON_PID/fdinfo"/*
}

use_shipped_config
start_crowd 4000
for _ in $(rounds 3); do
        sample_perf_intervals
        ENGINE=bpf start_daemon
        assert_equal "$(perfctl show all -f csv | sum - threads "process=$APP")" 4000
        # Long enough to take in the daemon's slower chores.
        sample alone "$(cpu_ms_per_s "$DAEMON_PID" sleep 10)"
        sample asked "$(cpu_ms_per_s "$DAEMON_PID" ask_each_second 3 all)"
        sample rss "$(resident_mb "$DAEMON_PID")"
        sample peak "$(peak_mb "$DAEMON_PID")"
        sample maps "$(map_mb)"
        stop_daemon
done

figure "daemon CPU, 4,000 threads" ms/s "$(median alone)" "perf stat -I" "$(median perf-cpu)" '<= 1/10' '<= 1/30'
figure "the same, asked for a sheet each second" ms/s "$(median asked)" "perf stat -I" "$(median perf-cpu)" '<= 1/10'
figure "daemon RSS" MB "$(median rss)" "perf stat -I" "$(median perf-rss)" '<= 1/2'
figure "daemon peak RSS" MB "$(median peak)" "perf stat -I" "$(median perf-peak)" '<= 1/2'
figure "BPF map memory" MB "$(median maps)" '' ''

# A poller, for comparison.
if command -v pidstat >/dev/null; then
        background pidstat -t -p "$APP_PID" 1 >/dev/null
        poller=$!
        sleep 1.5
        figure "daemon CPU, 4,000 threads" ms/s "$(median alone)" "pidstat -t" "$(cpu_ms_per_s "$poller" sleep 3)" '<= 1/2'
fi
