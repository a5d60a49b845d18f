#!/usr/bin/env bats
# Counts against what the threads measured themselves, and against perf.
source "$BATS_TEST_DIRNAME/../harness.bash"

before_test() {
        need_root
        start_daemon
}

@test "threads that exist already are counted from the start of the watch" {
        start_app threads=2 [ name=old-% meter fault=500 spin=20 say=ready wait=go begin fault=2000 spin=100 book=old \
                say=finished wait=end ] wait=tell report=own say=told
        await_asleep ready 2
        perfctl add w -c "$APP"
        open_gate go
        await_asleep finished 2
        open_gate tell
        await told
        sheet w pool
        assert_near "$(cell pool page-faults 'pool=old-*')" 4000 0.5%
        assert_equal "$(cell pool threads 'pool=old-*')" 2
        assert_equal "$(cell pool status 'pool=old-*')" "$(if is_polled; then echo polled; else echo ok; fi)"
        assert_near "$(cell pool task-clock 'pool=old-*')" "$(own cpu old)" 2%
}

@test "threads that start later are counted, and stay in the total when they have exited" {
        perfctl add w -c "$APP" -t 'late-*'
        start_app threads=2 [ meter name=late-% say=ready wait=go fault=2000 spin=350 book=late ] join report=own
        noticed 2 w thread
        open_gate go
        finish_app
        sheet w total
        assert_near "$(cell total page-faults)" "$(own faults late)" 0.5%
        assert_near "$(cell total task-clock)" "$(own cpu late)" 2%
        assert_equal "$(cell total threads)" 2
}

@test "600 threads of 1 ms are counted in their own pool, not their creator's" {
        start_app meter say=ready wait=go begin serial=600 [ name=job-% fault=20 spin=0.9 ] book=creator report=own \
                say=finished wait=end
        await_asleep ready
        follow family "$APP_PID"
        perfctl add w -c "$APP"
        open_gate go
        await finished
        sheet w pool
        assert_between "$(cell pool page-faults "pool=$APP")" 0 60
        if is_polled; then
                assert_contains "$(cell pool status 'pool=(unattributed)')" polled
                assert_near "$(sum pool page-faults)" 12000 0.5%
                assert_between "$(cell pool page-faults 'pool=(unattributed)')" 1 12060
                return
        fi
        assert_near "$(cell pool page-faults 'pool=job-*')" 12000 0.5%
        assert_near "$(cell pool task-clock 'pool=job-*')" "$(followed family) - $(own cpu creator)" 5%
        assert_equal "$(cell pool threads 'pool=job-*')" 600
        assert_equal "$(cell pool threads "pool=$APP")" 1
}

@test "every read of a thread that never sleeps is current" {
        local tid base low count high
        start_app threads=1 [ name=spinner say=ready wait=go until=end [ spin=1 ] ]
        await_asleep ready
        tid=$(<ready) base=$(ran "$tid")
        perfctl add w -c "$APP" -t spinner
        open_gate go
        for _ in {1..15}; do
                low=$(ran "$tid") count=$(perfctl get w task-clock) high=$(ran "$tid")
                # /proc lags by up to a tick.
                assert_between "$count" "($low - $base) * 0.98" \
                        "($high - $base) * 1.02 + 10000000 + $(stolen) - $STOLEN_BEFORE"
        done
}

@test "adding a watch succeeds while threads exit, and leaks no descriptor" {
        local before
        start_app threads=500 [ name=idle-% say=ready wait=end ] until=end [ serial=1 [ name=brief sleep=2 ] ]
        await ready 500
        perfctl add first -c "$APP"
        perfctl remove first
        before=$(descriptors)
        for _ in {1..10}; do
                perfctl add w -c "$APP"
                assert_equal "$(perfctl show w -f csv | cell - threads 'pool=idle-*')" 500
                perfctl remove w
        done
        wait_for has_descriptors_up_to "$before"
}

has_descriptors_up_to() {
        (($(descriptors) <= $1))
}

@test "a reused thread id is two threads" {
        perfctl add w -t "$APP-t"
        start_app fork [ "name=$APP-t" say=ids wait=first fault=1000 ] join \
                refork [ "name=$APP-t" say=ids wait=second fault=3000 ]
        noticed 1 w thread
        open_gate first
        await ids 2
        noticed 2 w thread
        open_gate second
        finish_app
        sheet w thread
        assert_equal "$(cells thread tid)" "$(<ids)"
        assert_equal "$(sort -u ids | wc -l)" 1
        assert_near "$(cells thread page-faults | sort -n | head -n 1)" 1000 20
        assert_near "$(cells thread page-faults | sort -n | tail -n 1)" 3000 20
        assert_equal "$(perfctl show w --by total -f csv | cell - threads)" 2
}

@test "100,000 threads, one after another, are one pool and leave memory flat" {
        local batch early steps=()
        stop_daemon
        ASAN_OPTIONS+=:quarantine_size_mb=0:thread_local_quarantine_size_kb=0 start_daemon
        # In batches, so that a busy machine cannot leave the daemon a backlog that looks like growth.
        for batch in {1..100}; do
                steps+=("wait=go$batch" serial=1000 '[' "name=job-$batch%" fault=1 ']' say=did)
        done
        start_app say=ready "${steps[@]}" wait=end
        await ready
        perfctl add w -c "$APP"
        for batch in {1..100}; do
                open_gate "go$batch"
                await did "$batch"
                perfctl get w page-faults >/dev/null
                if ((batch == 30)); then early=$(heap_kb); fi
        done
        assert_between "$(heap_kb)" 0 "$early + 2048"

        sheet w pool
        assert_near "$(sum pool page-faults)" 100000 0.5%
        assert_between "$(rows pool)" 2 3
        is_polled || assert_equal "$(cell pool threads 'pool=job-*') $(cell pool status 'pool=job-*')" "100000 ok"
}

@test "steady threads agree with perf stat --per-thread on the four default events" {
        need_program perf
        need_two_cpus
        local tid event theirs
        start_app threads=2 [ name=steady-% say=ready wait=go \
                repeat=40 [ "pin=$CPU_A" fault=50 spin=8 sleep=0.5 "pin=$CPU_B" spin=8 ] say=finished wait=end ]
        await_asleep ready 2
        perfctl add w -p "$APP_PID"
        # shellcheck disable=SC2016
        perf stat --per-thread -x , -o perf.csv -e task-clock,page-faults,context-switches,cpu-migrations \
                -p "$APP_PID" -- sh -c 'echo >go; until [ $(wc -l <finished) = 2 ]; do sleep 0.05; done; sleep 0.05'
        sheet w thread
        while read -r tid; do
                for event in task-clock page-faults context-switches cpu-migrations; do
                        theirs=$(awk -F , -v "event=$event" "\$1 ~ /-$tid\$/ && \$4 == event {
                                printf \"%.0f\", \$2 * (\$3 == \"msec\" ? 1e6 : 1) }" perf.csv)
                        assert_between "$theirs" 79 "10^10"
                        if [[ $event == task-clock ]]; then
                                assert_near "$(cell thread "$event" "tid=$tid")" "$theirs" 2%
                        else
                                assert_near "$(cell thread "$event" "tid=$tid")" "$theirs" 1
                        fi
                done
        done <ready
}

@test "an unsupported event is NA with a reason, and the others count" {
        need_program perf
        local missing
        missing=$(perf stat -x , -e cycles,bus-cycles,LLC-stores,dTLB-stores,iTLB-loads,L1-dcache-prefetches true 2>&1 |
                awk -F , '$1 == "<not supported>" && $3 !~ /\// { print $3; exit }')
        [[ $missing ]] || skip "this machine counts every event tried"
        start_app say=ready wait=go fault=2000 say=finished wait=end
        await ready
        perfctl add w -c "$APP" -e "task-clock,$missing,page-faults"
        open_gate go
        await finished
        perfctl show w --by total -f csv >total 2>reason
        assert_near "$(cell total page-faults)" 2000 0.5%
        assert_equal "$(cell total "$missing")" NA
        assert_contains "$(cell total status)" na
        assert_contains "$(<reason)" "$missing"
        assert_equal "$(perfctl show w --by total -f json | jq ".rows[0] | has(\"$missing\") and .\"$missing\" == null")" true
        run -3 perfctl get w "$missing"
}

@test "a tracepoint and a modifier count what perf's names say" {
        # tracefs need not be mounted here, so the daemon gets its own.
        DAEMON_PREFIX=(unshare --mount sh -c 'mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"' sh)
        "${DAEMON_PREFIX[@]}" test -e /sys/kernel/tracing/events/task/task_rename || skip "needs tracefs"
        stop_daemon
        start_daemon
        start_app threads=1 [ name=worker say=ready wait=go repeat=200 [ fault=10 name=worker ] say=finished wait=end ]
        await ready
        perfctl add w -c "$APP" -e renames=task:task_rename,user=page-faults:u,kernel=page-faults:k
        open_gate go
        await finished
        assert_equal "$(perfctl get w renames)" 200
        assert_near "$(perfctl get w user)" 2000 0.5%
        assert_between "$(perfctl get w kernel)" 0 10
}

@test "watches that overlap each count all, and removing one leaves the other" {
        start_app threads=1 [ name=worker say=ready wait=go fault=2000 say=half wait=on fault=2000 ]
        await ready
        perfctl add a -c "$APP" -t worker -e page-faults
        perfctl add b -c "$APP" -t 'w*' -e minor-faults,page-faults
        open_gate go
        await half
        assert_near "$(perfctl get a page-faults)" 2000 0.5%
        perfctl remove a
        open_gate on
        finish_app
        assert_near "$(perfctl get b page-faults)" 4000 0.5%
        assert_near "$(perfctl get b minor-faults)" 4000 0.5%
}
