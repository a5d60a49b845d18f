# Asking for one number, and adding a watch, with 4,000 threads.
need_bpf
need_program perf hyperfine

start_crowd 4000
ENGINE=bpf start_daemon
for _ in $(rounds 5); do
        # perf has started once it runs its command.
        start=$(now_us)
        sample perf "$(calc "($(under_perf "$APP_PID" date +%s%6N) - $start) / 1000")"

        # As the only watch, so that this pays for starting the engine.
        start=$(now_us)
        perfctl add w -c "$APP" >/dev/null
        sample add "$(calc "($(now_us) - $start) / 1000")"
        assert_equal "$(perfctl show w --by total -f csv | cell - threads)" 4000

        sample get "$(command_us perfctl get w task-clock)"
        sample true "$(command_us /bin/true)"
        perfctl remove w
done

figure "perfctl get, 4,000 threads" us "$(median get)" /bin/true "$(median true)" '<= 3' '<= 2'
figure "adding a watch over 4,000 threads" ms "$(median add)" "perf's start-up" "$(median perf)" '<= 1/2'
