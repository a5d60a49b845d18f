#!/usr/bin/env bats
# Work belongs to the name, owner and cgroup that the thread had when it did the work.
source "$BATS_TEST_DIRNAME/../harness.bash"

before_test() {
        need_root
        start_daemon
}

@test "a rename moves later work only" {
        start_app threads=1 [ name=a say=ready wait=go fault=1000 say=half wait=rename name=b wait=on fault=3000 ]
        await ready
        perfctl add w -c "$APP"
        perfctl add only-b -c "$APP" -t b
        open_gate go
        await half
        assert_near "$(perfctl get w page-faults --pool a)" 1000 0.5%
        open_gate rename
        noticed 1 w pool pool=b
        open_gate on
        finish_app
        sheet w thread
        assert_near "$(cell thread page-faults thread=a)" 1000 0.5%
        assert_near "$(cell thread page-faults thread=b)" 3000 0.5%
        assert_equal "$(cell thread tid thread=a)" "$(cell thread tid thread=b)"
        assert_near "$(perfctl get only-b page-faults)" 3000 0.5%
        assert_equal "$(perfctl show w --by total -f csv | cell - threads)" 2
}

@test "a rename in the middle of a time slice loses no work" {
        start_app threads=1 [ name=a say=ready wait=go fault=1000 name=b fault=3000 say=finished wait=end ]
        await ready
        perfctl add w -c "$APP"
        open_gate go
        await finished
        sheet w pool
        assert_near "$(sum pool page-faults)" 4000 0.5%
        if is_polled; then
                assert_contains "$(cell pool status pool=a)" polled
                return
        fi
        assert_near "$(cell pool page-faults pool=a)" 1000 0.5%
        assert_near "$(cell pool page-faults pool=b)" 3000 0.5%
}

@test "a thread that its creator names is found under that name" {
        perfctl add w -c "$APP" -t given
        start_app threads=1 [ wait=go fault=2000 ] label=given say=ready
        await ready
        noticed 1 w thread
        open_gate go
        finish_app
        sheet w pool
        assert_near "$(cell pool page-faults pool=given)" 2000 0.5%
        assert_equal "$(cell pool threads)" 1
}

@test "a spinning thread that is renamed from outside is split at the rename" {
        need_two_cpus
        local tid base before after
        start_app "pin=$CPU_A" threads=1 [ "pin=$CPU_B" name=first meter say=ready wait=go begin until=stop [ spin=1 ] \
                book=both report=own say=finished wait=end ] wait=rename label=second say=renamed
        await_asleep ready
        tid=$(<ready) base=$(ran "$tid")
        perfctl add w -c "$APP"
        open_gate go
        wait_for has_run "$tid" $((base + 300000000))
        before=$(ran "$tid")
        if is_polled; then sheet w pool; fi
        open_gate rename
        await renamed
        noticed 1 w pool pool=second
        after=$(ran "$tid")
        wait_for has_run "$tid" $((after + 300000000))
        open_gate stop
        await_asleep finished
        sheet w pool
        assert_between "$(cell pool task-clock pool=first)" "($before - $base) * 0.98" \
                "($after - $base) * 1.02 + 10000000 + $(own cpu both) - ($(ran "$tid") - $base)"
        assert_near "$(sum pool task-clock)" "$(own cpu both)" 2%
        assert_between "$(cell pool task-clock pool=second)" 290000000 "10^11"
}

has_run() {
        (($(ran "$1") >= $2))
}

@test "renaming the leader changes the process name of all its threads" {
        start_app threads=1 [ name=worker say=ready wait=go fault=1000 say=half wait=on fault=3000 ] \
                wait=rename "name=$APP-new" say=renamed
        await ready
        perfctl add old -c "$APP" -t worker
        perfctl add new -c "$APP-new" -t worker
        open_gate go
        await half
        assert_near "$(perfctl get old page-faults)" 1000 0.5%
        open_gate rename
        await renamed
        noticed 1 new thread
        open_gate on
        finish_app
        assert_near "$(perfctl get old page-faults)" 1000 0.5%
        assert_near "$(perfctl get new page-faults --process "$APP-new")" 3000 0.5%
}

@test "a shell that execs a watched name is counted from there, and totals carry on over a restart" {
        local round
        install_app
        perfctl add w -c "$APP"
        for round in 1 2; do
                # The shell's own 5,000 faults must not count.
                background bash -c "printf -v text %20000000s; exec ./$APP wait=go$round fault=20000"
                APP_PID=$!
                noticed 1 w thread "tid=$APP_PID"
                open_gate "go$round"
                finish_app
                assert_near "$(perfctl get w page-faults)" "20050 * $round" 0.5%
        done
        assert_equal "$(perfctl show w -f csv | cell - threads "pool=$APP")" 2
}

@test "a thread that is not the leader execs" {
        install_app "$APP-new"
        start_app threads=1 [ name=bystander say=ready wait=never ] threads=1 [ name=worker say=ready wait=go \
                fault=1000 say=half wait=exec "exec=$WORK/$APP-new" say=execed wait=on fault=20000
        await ready 2
        perfctl add w -c "$APP*"
        open_gate go
        await half
        assert_near "$(perfctl get w page-faults --pool worker)" 1000 0.5%
        open_gate exec
        await execed
        noticed 1 w thread "thread=$APP-new"
        assert_equal "$(perfctl threads -c "$APP*" -f csv | cell - tid)" "$APP_PID"
        open_gate on
        finish_app
        sheet w thread
        assert_near "$(cell thread page-faults "thread=$APP-new" "tid=$APP_PID")" 20050 0.5%
        is_polled || assert_near "$(cell thread page-faults thread=worker)" 1000 0.5%
}

@test "threads are counted after their leader has exited" {
        start_app threads=1 [ name=orphan say=ready wait=go fault=2000 say=finished wait=end ] leave
        await ready
        wait_for grep -q '^State:.Z' "/proc/$APP_PID/status"
        perfctl add w -p "$APP_PID"
        open_gate go
        await finished
        sheet w pool
        assert_near "$(cell pool page-faults "process=$APP" pool=orphan)" 2000 0.5%
        assert_equal "$(sum pool threads)" 1
}

@test "a change of owner moves later work only" {
        perfctl add before -c "$APP" -u root
        perfctl add after -c "$APP" -u 65534
        start_app wait=go fault=20000 say=half wait=change user=65534 say=changed wait=on fault=30000
        noticed 1 before thread
        open_gate go
        await half
        assert_near "$(perfctl get before page-faults)" 20050 0.5%
        open_gate change
        await changed
        noticed 1 after thread
        open_gate on
        finish_app
        assert_near "$(perfctl get before page-faults)" 20050 0.5%
        assert_near "$(perfctl get after page-faults)" 30000 0.5%
}

@test "a move into a watched cgroup, and out again, moves later work only" {
        need_cgroup
        mkdir "$CGROUP_DIR"/{in,in/below,inn}
        start_app threads=1 [ name=worker say=ready wait=one fault=1000 say=did wait=two fault=2000 say=did \
                wait=three fault=4000 ]
        await ready
        perfctl add inside --cgroup "$CGROUP/in" -t worker
        perfctl add w -c "$APP" -t worker
        open_gate one
        await did
        sheet w cgroup
        echo "$APP_PID" >"$CGROUP_DIR/in/below/cgroup.procs"
        noticed 1 w cgroup "cgroup=$CGROUP/in/below"
        open_gate two
        await did 2
        sheet w cgroup
        echo "$APP_PID" >"$CGROUP_DIR/inn/cgroup.procs"
        noticed 1 w cgroup "cgroup=$CGROUP/inn"
        open_gate three
        finish_app
        assert_near "$(perfctl get inside page-faults)" 2000 0.5%
        sheet w cgroup
        assert_near "$(cell cgroup page-faults "cgroup=$CGROUP/in/below")" 2000 0.5%
        assert_near "$(cell cgroup page-faults "cgroup=$CGROUP/inn")" 4000 0.5%
        assert_near "$(sum cgroup page-faults)" 7000 0.5%
}

@test "odd names stay text in every format" {
        local name steps=() format
        for name in '=1+1' 'a,"b' 007 $'two\nlines' $'cut-\xe2\x82' $'\e[2Jwipe' 'x) S 1 ('; do
                steps+=(threads=1 '[' "name=$name" say=ready wait=end ']')
        done
        start_app "${steps[@]}"
        await ready 7
        perfctl add w -c "$APP"
        for format in printf csv json prometheus; do
                perfctl show w --by "$([[ $format == prometheus ]] && echo pool || echo thread)" -f "$format" >"$format"
                iconv -f UTF-8 -t UTF-8 "$format" >/dev/null
        done
        for name in "'=1+1" 'a,"b' "'007" 'cut-\xe2\x82' 'x) S 1 ('; do
                assert_equal "$(cell csv threads "thread=$name")" 1
        done
        for name in '=1+1' 'a,"b' 007 $'two\nlines' 'cut-\xe2\x82'; do
                assert_equal "$(cell json threads "thread=$name")" 1
        done
        assert_equal "$(rows csv)" "$(rows json)"
        assert_lacks "$(<./printf)" $'\e'
        assert_lacks "$(<./printf)" $'two\nlines'
        run -1 grep -vE '^(#.*|[a-z_]+\{([a-z_]+="([^"\\]|\\[\\"n])*",?)*\} [-0-9.e+]+)$' prometheus
}
