#!/usr/bin/env bats
# How trace begins and ends, and what it leaves behind. trace-readers.bats looks inside the files.
source "$BATS_TEST_DIRNAME/harness.bash"
source "$BATS_TEST_DIRNAME/wire.bash"

before_test() {
        is_privileged || need_user_counters
}

# The summary is written last.
assert_complete() {
        protoc-c --decode_raw <"$1" >decoded
        grep -q '"totals"' decoded
}

# start_trace OPTION...: sets TRACER, once the daemon has begun to send.
start_trace() {
        background env --default-signal=INT perfctl trace "$@" 2>notes
        TRACER=$!
        wait_for catches_interrupt "$TRACER"
}

catches_interrupt() {
        (($(sed -n 's/^SigCgt:\s*/0x/p' "/proc/$1/status") & 2))
}

has_written() {
        (($(sed -n 's/^wchar: //p' "/proc/$1/io") > $2))
}

start_ticking() {
        start_app threads=4 [ name=tick-% say=ticking until=end [ sleep=0.001 ] ]
        await ticking 4
}

@test "a command keeps its output and its exit status, and the file is written" {
        run -7 --separate-stderr perfctl trace -o out.pftrace -- sh -c 'echo hello; exit 7'
        assert_equal "$output" hello
        assert_complete out.pftrace
}

@test "Ctrl-C leaves a complete file, in both formats" {
        local format
        for format in perfetto xplane; do
                start_trace -c "$APP" -f $format -o $format
                kill -INT "$TRACER"
                wait "$TRACER"
                assert_complete $format
        done
}

@test "a trace ends with its time, or with its process" {
        run -0 perfctl trace -c "$APP" --for 50ms -o timed
        assert_contains "$output" 'no thread matched'
        assert_complete timed
        start_app wait=end
        start_trace -p "$APP_PID" -o ended
        open_gate end
        wait "$TRACER"
        assert_complete ended
}

@test "a folder gets the layout that XProf looks for, and a run of its own each time" {
        perfctl trace -f xplane -o logs/ -- true
        perfctl trace -o logs -- true
        local files=(logs/plugins/profile/*/"$(uname -n)".xplane.pb)
        assert_equal "${#files[@]}" 2
        assert_complete "${files[1]}"
        grep -q '"/host:CPU"' decoded

        run -2 perfctl trace -e nonsense -f xplane -o other/ -- true
        [[ ! -e other ]]
}

@test "with --by pool, threads that follow one another share a row" {
        need_bpf
        install_app
        local by
        for by in thread pool; do
                perfctl trace -t 'job-*' --by $by -o $by.xplane.pb -- "./$APP" serial=50 [ name=job-% sleep=2 ]
                protoc-c --decode_raw <$by.xplane.pb | grep -B 1 '^    11: .*job-' | grep '^    10: ' >$by
                assert_equal "$(wc -l <$by)" 50
        done
        assert_equal "$(sort -u thread | wc -l)" 50
        # A thread may still be exiting when the next one starts.
        assert_between "$(sort -u pool | wc -l)" 1 10
}

@test "wrong usage is refused before a command runs" {
        run -2 perfctl trace -- touch ran
        assert_contains "$output" '-o FILE'
        run -2 perfctl trace -f perfeto -o x -- touch ran
        assert_contains "$output" perfetto
        run -2 perfctl trace -f perfetto -o logs/ -- touch ran
        run -2 perfctl trace --by cgroup -o x -- touch ran
        run -2 perfctl trace -f xplane --max-size 2G -o x -- touch ran
        run -2 perfctl trace -o - -- touch ran
        run -2 perfctl trace -e nonsense -o x -- touch ran
        run -1 perfctl trace -o missing/x -- touch ran
        [[ ! -e ran && ! -e x && ! -e logs ]]
}

@test "a failed write leaves the existing file as it was" {
        local format
        for format in perfetto xplane; do
                echo precious >kept
                run -1 bash -c "prlimit --fsize=100 perfctl trace -f $format -o kept -- true 2>&1 | cat; exit \${PIPESTATUS[0]}"
                assert_contains "$output" 'cannot write kept'
                assert_equal "$(<kept)" precious
        done
}

@test "a terminal is shown progress, and anything else is not" {
        need_program script
        script -qec "perfctl trace -c $APP --for 300ms -o out" screen </dev/null >/dev/null
        assert_contains "$(<screen)" 'Ctrl-C ends it'
        assert_contains "$(<screen)" 'wrote out'
        run -0 perfctl trace -c "$APP" --for 300ms -o out
        assert_lacks "$output" 'Ctrl-C'
}

@test "what was traced is kept if the daemon dies" {
        ENGINE=bpf start_daemon
        start_ticking
        start_trace -p "$APP_PID" -o out
        wait_for has_written "$TRACER" 100000
        kill_daemon
        local status=0
        wait "$TRACER" || status=$?
        assert_equal $status 1
        assert_contains "$(<notes)" 'ends early'
        assert_complete out
}

has_switched() {
        (($(perfctl get switches cs) > $1))
}

@test "a reader that stalls loses runs, is told how many, and disturbs no other watch" {
        ENGINE=bpf start_daemon
        begin_witness
        start_ticking
        perfctl add switches -p "$APP_PID" -e cs
        # Long records fill the backlog sooner.
        start_trace -p "$APP_PID" -e "$(many_events 60)" -o out
        kill -STOP "$TRACER"
        PATIENCE=120 wait_for has_switched $(($(perfctl get switches cs) + 80000))
        local heap
        heap=$(heap_kb)
        PATIENCE=120 wait_for has_switched $(($(perfctl get switches cs) + 40000))
        is_sanitized || assert_between "$(heap_kb)" 0 "$heap + 1024"
        assert_witness_counted
        assert_equal "$(perfctl show switches --by total -f csv | cell - status)" ok

        kill -INT "$TRACER"
        kill -CONT "$TRACER"
        wait "$TRACER"
        assert_between "$(sed -n 's/.*overload dropped \([0-9]*\) runs.*/\1/p' notes)" 40000 "$(perfctl get switches cs)"
        grep -aq 'overload dropped' out
}

@test "Perfetto's output streams in flat memory" {
        ! is_sanitized || skip "the sanitizers hold freed memory back"
        ENGINE=bpf start_daemon
        start_app until=end [ serial=100 [ name=job-% sleep=0.01 ] ]
        start_trace -p "$APP_PID" -o /dev/null
        PATIENCE=100 wait_for has_written "$TRACER" 2000000
        local before
        before=$(rss_kb "$TRACER")
        PATIENCE=100 wait_for has_written "$TRACER" 12000000
        assert_between "$(rss_kb "$TRACER")" 0 "$before + 3000"
}

@test "one trace too many is refused, and a client that goes frees its place" {
        ENGINE=bpf start_daemon
        local i
        for i in 1 2 3 4 5 6 7 8; do start_trace -c "$APP" -o "out$i"; done
        run -1 perfctl trace -c "$APP" --for 10ms -o out
        assert_contains "$output" 'limit of 8'
        kill -KILL "$TRACER"
        wait_for perfctl trace -c "$APP" --for 10ms -o out
}

@test "export writes a timeline to a file, a pipe or a folder, and refuses what would hide a pool" {
        start_daemon
        perfctl add web -c "$APP"
        perfctl export web -f perfetto >piped
        assert_complete piped
        perfctl export web -f xplane --by total -o logs/
        assert_complete logs/plugins/profile/*/*.xplane.pb
        run -2 perfctl export web -f perfetto --limit 3 -o out
        run -2 perfctl export web --max-size 1M
        run -1 perfctl export nothing -f xplane -o out
        [[ ! -e out ]]
}
