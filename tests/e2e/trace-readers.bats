#!/usr/bin/env bats
# Timelines, as readers that we did not write see them.
source "$BATS_TEST_DIRNAME/harness.bash"
source "$BATS_TEST_DIRNAME/readers.bash"

# Threads that are born and gone within both a watch and a trace, so that the two must agree exactly.
check_against_sheet() {
        local tid name event
        need_reader "$1"
        need_two_cpus
        ENGINE=bpf start_daemon
        install_app
        perfctl add same -c "$APP"
        perfctl trace -t 'io-*' -t first -t second -c "$APP" -I 10ms -f "$1" -o timeline -- "./$APP" \
                threads=3 [ name=io-% "pin=$CPU_A" repeat=20 [ fault=10 spin=0.2 sleep=1 ] spin=15 ] \
                threads=1 [ name=first fault=100 sleep=1 name=second fault=300 spin=30 ] join sleep=50
        sheet same thread
        "read_$1" timeline

        assert_equal "$(cells slices tid depth=0 | grep -v NA | sort -u | wc -l)" 4
        assert_equal "$(cells slices tid depth=0 | grep -cv NA)" 5
        assert_equal "$(rows slices depth=2)" 0
        assert_equal "$(cell slices dropped-runs name=totals)" 0
        for name in io-1 io-2 io-3 first second; do
                tid=$(cell thread tid "thread=$name")
                assert_equal "$(cell slices tid "name=$name")" "$tid"
                for event in task-clock page-faults context-switches cpu-migrations; do
                        assert_equal "$(sum slices "$event" "stay=$name" name=running)" "$(cell thread "$event" "thread=$name")"
                done
                assert_equal "$(sum slices duration "stay=$name" name=running)" "$(cell thread task-clock "thread=$name")"
                # Each run ends with a switch, but for the last under a name.
                assert_equal "$(rows slices "stay=$name" name=running)" $(($(cell thread context-switches "thread=$name") + 1))
        done
        # The three share a CPU, so each must have waited for it.
        assert_between "$(rows slices stay=io-1 name=runnable)" 1 "$(rows slices stay=io-1 name=running)"
        assert_equal "$(cell slices pool name=io-1)" 'io-*'
        assert_equal "$(cell slices track name=first)" second

        assert_equal "$(sum slices page-faults name=running)" "$(cell slices page-faults name=totals)"
        assert_equal "$(sum points value "track=$(cells points track | grep -m 1 -F 'io-*: page-faults')")" \
                "$(perfctl get same page-faults --pool 'io-*')"
}

@test "perfetto: each thread's slices nest, and add up to its row of the sheet" {
        check_against_sheet perfetto
}

@test "xplane: each thread's slices nest, and add up to its row of the sheet" {
        check_against_sheet xplane
}

check_odd_names() {
        local name steps=()
        need_reader "$1"
        need_bpf
        install_app
        for name in '=1+1' 'a,"b' 007 'größe-日本' $'cut-\xe6\x97' $'tab\there'; do steps+=(threads=1 '[' "name=$name" fault=5 ']'); done
        perfctl trace -f "$1" -o timeline -- "./$APP" "${steps[@]}" join
        "read_$1" timeline
        for name in '=1+1' 'a,"b' 007 'größe-日本' 'cut-\xe6\x97' $'tab\there'; do
                assert_equal "$(cells slices name depth=0 | grep -cixF -- "$name")" 1
                assert_equal "$(cells slices track depth=0 | grep -cixF -- "$name")" 2
        done
}

@test "perfetto: odd names arrive intact" {
        check_odd_names perfetto
}

@test "xplane: odd names arrive intact" {
        check_odd_names xplane
}

check_short_threads() {
        need_reader "$1"
        need_bpf
        install_app
        perfctl trace -t 'job-*' -f "$1" --by pool -o timeline -- "./$APP" serial=600 [ name=job-% fault=20 ] sleep=50
        "read_$1" timeline
        assert_equal "$(rows slices depth=0 'pool=job-*')" 600
        assert_equal "$(cells slices track 'pool=job-*' | sort -u | wc -l)" 600
        assert_equal "$(sum slices page-faults name=running)" "$(cell slices page-faults name=totals)"
        assert_between "$(cell slices page-faults name=totals)" 12000 14000
}

@test "perfetto: 600 short threads have a track each" {
        check_short_threads perfetto
}

@test "xplane: 600 short threads have a line each, also where they share rows" {
        check_short_threads xplane
}

@test "perfetto: processes and threads have tracks of their own, also when an id is used again" {
        need_reader perfetto
        need_bpf
        install_app
        perfctl trace -o timeline -- "./$APP" fork [ name=older fault=5 ] join refork [ name=younger fault=5 ] join
        perfetto_sql timeline "select pid, upid, utid, process.name as process, thread.name as thread
                from thread join process using (upid) where pid > 0" >threads
        assert_equal "$(rows threads)" 3
        assert_equal "$(cell threads pid thread=older process=older)" "$(cell threads pid thread=younger process=younger)"
        assert_equal "$(rows threads "process=$APP")" 1
}

@test "perfetto: the clock snapshot gives the time of day" {
        local before=$EPOCHSECONDS
        need_reader perfetto
        need_bpf
        perfctl trace -o timeline -- true
        assert_between "$(perfetto_sql timeline 'select to_realtime(trace_start()) / 1000000000 as t' | cell - t)" \
                "$before" "$EPOCHSECONDS"
}

check_counters_alone() {
        need_reader "$1"
        ENGINE=fd start_daemon
        install_app
        perfctl trace -e page-faults -f "$1" -o timeline -- "./$APP" fault=1000 sleep=250 fault=1000 2>notes
        assert_contains "$(<notes)" 'counter tracks alone'
        "read_$1" timeline
        assert_contains "$(cells slices name track=threadperf)" 'counter tracks alone'
        assert_equal "$(rows slices name=running)" 0
        assert_equal "$(cell slices name track=status)" polled
        assert_between "$(cell slices page-faults name=totals)" 2000 3000
        assert_equal "$(grep -E '^track,|: page-faults"?,' points | sum - value)" "$(cell slices page-faults name=totals)"
}

@test "perfetto: the fd engine gives counter tracks, and says so" {
        check_counters_alone perfetto
}

@test "xplane: the fd engine gives counter tracks, and says so" {
        check_counters_alone xplane
}

check_size_limit() {
        need_reader "$1"
        need_bpf
        start_app threads=2 [ name=tick-% say=ready until=end [ sleep=0.05 ] ]
        await ready 2
        timeout 60 perfctl trace -p "$APP_PID" -f "$1" --max-size 100K -o timeline 2>notes
        assert_contains "$(<notes)" 'size limit of 102400 bytes'
        assert_between "$(stat -c %s timeline)" 80000 102400
        "read_$1" timeline
        assert_contains "$(cells slices name track=threadperf)" 'size limit'
        assert_equal "$(cells slices tid depth=0 | grep -cv NA)" 3
        assert_between "$(rows slices name=running)" 500 5000
}

@test "perfetto: a timeline ends cleanly at its size limit" {
        check_size_limit perfetto
}

@test "xplane: a timeline ends cleanly at its size limit" {
        check_size_limit xplane
}

has_gap() {
        perfctl export web --by total | cells - task-clock | grep -q NA
}

# Two bursts of work, with the daemon down for whole seconds between them.
check_export() {
        need_reader "$1"
        printf '[watch web]\nprocess = %s\n' "$APP" >"$CONFIG"
        ENGINE=bpf start_daemon
        start_app threads=1 [ name=io-1 fault=1000 say=ready wait=go fault=500 say=done wait=end ]
        await_asleep ready
        stop_daemon
        sleep 2.1
        ENGINE=bpf start_daemon
        open_gate go
        await_asleep 'done'
        wait_for has_gap
        perfctl export web -f "$1" -o timeline
        perfctl export web >steps
        "read_$1" timeline

        local track
        track=$(cells points track | grep -m 1 -F 'io-*: page-faults')
        assert_equal "$(cells points value "track=$track" | grep -vxE '0|NA')" \
                "$(cells steps page-faults 'pool=io-*' | grep -vxE '0|NA')"
        assert_between "$(cell slices page-faults name=totals)" 1500 2000
        assert_equal "$(cell slices name track=status)" gap
        [[ $1 == xplane ]] && return
        assert_equal "$(rows points "track=$track" value=NA)" 1
        assert_equal "$(perfetto_sql timeline "select strftime('%Y-%m-%dT%H:%M:%S', trace_start() / 1000000000, 'unixepoch') as t" |
                cell - t)" "$(cells steps time_utc | head -n 1)"
}

@test "perfetto: history becomes counter tracks, and downtime is not 0" {
        check_export perfetto
}

@test "xplane: history becomes counter tracks, and downtime is marked" {
        check_export xplane
}

@test "the totals of a narrowed export are those of its tracks" {
        need_reader perfetto
        ENGINE=bpf start_daemon
        perfctl add web -c "$APP"
        start_app threads=2 [ name=io-% fault=100 ] threads=1 [ name=gc-1 fault=300 ] threads=1 [ name=log-1 fault=1000 ]
        finish_app
        perfctl end web
        perfctl export web --pool 'io-*' --pool 'gc-*' -f perfetto -o timeline
        read_perfetto timeline
        assert_equal "$(cell slices page-faults name=totals)" "$(perfctl get web page-faults --pool 'io-*' --pool 'gc-*')"
}
