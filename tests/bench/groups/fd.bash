# The fd engine's cost with 4,000 threads of which 1% are active.
need_root
need_program perf

printf '[watch crowd]\nprocess = %s\n' "$APP" >"$CONFIG"
start_crowd 4000
for _ in $(rounds 3); do
        sample_perf_intervals
        ENGINE=fd start_daemon
        perfctl show crowd --by total -f csv >sheet
        assert_equal "$(cell sheet threads) $(cell sheet status)" "4000 polled"
        sample asked "$(cpu_ms_per_s "$DAEMON_PID" ask_each_second 5 crowd)"
        stop_daemon
        rm -r "${STATE:?}"/*
done

figure "fd engine CPU, 4,000 threads, asked each second" ms/s "$(median asked)" "perf stat -I" "$(median perf-cpu)" \
        '<= 1' '<= 1/2'
