#!/usr/bin/env bats
# Rows, and how they add up.
source "$BATS_TEST_DIRNAME/../harness.bash"

before_test() {
        need_root
        start_daemon
}

assert_views_add_up() {
        local view event
        sheet "$1" total
        for view in pool process cgroup thread; do
                sheet "$1" "$view"
                for event in task-clock page-faults context-switches cpu-migrations; do
                        assert_equal "$view $event $(sum "$view" "$event")" "$view $event $(cell total "$event")"
                done
        done
}

@test "every view has its columns, and adds up to the total exactly" {
        local events=task-clock,page-faults,context-switches,cpu-migrations,time,status
        start_app threads=3 [ name=io-% say=ready wait=go fault=500 name=cpu-% spin=5 wait=end ] \
                fork [ "name=$APP-child" threads=2 [ name=io-% say=ready wait=go say=finished fault=700 ] ] \
                wait=go serial=50 [ name=job-% fault=10 ] say=finished wait=end
        await ready 5
        perfctl add w -c "$APP*"
        open_gate go
        await finished 3
        perfctl end w
        assert_views_add_up w
        assert_between "$(cell total page-faults)" 500 4000
        assert_equal "$(head -qn 1 total pool process cgroup thread | tr -d '\r')" "watch,threads,$events
watch,unit,process,pool,threads,$events
watch,pid,process,threads,$events
watch,cgroup,threads,$events
watch,pid,tid,process,thread,threads,$events"
        assert_equal "$(cell pool threads "process=$APP" 'pool=io-*')" 3
        assert_equal "$(cell pool threads "process=$APP-child" 'pool=io-*')" 2
        assert_equal "$(cells pool task-clock | grep -vx NA)" "$(cells pool task-clock | grep -vx NA | sort -rn)"
        assert_equal "$(perfctl get w page-faults --pool 'io-*')" "$(sum pool page-faults 'pool=io-*')"
        assert_equal "$(perfctl get w 4 --tid "$APP_PID")" "$(cell thread page-faults "tid=$APP_PID")"
        assert_equal "$(perfctl get w -1)" "$(cell total time)"
}

@test "dead rows fold into (exited), and every view still adds up" {
        perfctl add w -c "$APP*"
        start_app repeat=2500 [ fork [ serial=1 [ name=job fault=2 ] ] join ] threads=1 [ name=last say=finished wait=end ]
        await finished
        perfctl end w
        assert_views_add_up w
        if is_polled; then
                assert_lacks "$(cell total status)" lost
                assert_contains "$(cell total status)" polled
                return
        fi
        assert_equal "$(cell total threads)" 5002
        assert_equal "$(sum thread threads)" 5002
        assert_equal "$(rows thread 'thread=(exited)') $(rows process 'process=(exited)')" "1 1"
        assert_between "$(rows thread)" 1000 5000
        assert_equal "$(rows thread thread=last)" 1
}

@test "a new thread counts under its creator's name only after 10 ms of work there" {
        start_app say=ready wait=go serial=3 [ fault=200 name=quick ] serial=2 [ spin=15 name=slow ] \
                serial=1 [ ] say=finished wait=end
        await ready
        perfctl add w -c "$APP"
        open_gate go
        await finished
        sheet w pool
        if is_polled; then
                assert_between "$(sum pool page-faults)" 600 640
                assert_equal "$(cell pool status 'pool=(unattributed)')" polled
                return
        fi
        assert_equal "$(cell pool threads pool=quick) $(cell pool threads pool=slow)" "3 2"
        assert_equal "$(cell pool threads "pool=$APP")" 4
        assert_between "$(cell pool page-faults "pool=$APP")" 600 640
        assert_equal "$(perfctl show w --by total -f csv | cell - threads)" 7
}

@test "a thread that returns to a name counts once in its row" {
        start_app threads=1 [ name=idle say=ready wait=go repeat=50 [ name=busy fault=40 name=idle ] ]
        await ready
        perfctl add w --tid "$(<ready)"
        perfctl add whole -p "$APP_PID"
        open_gate go
        finish_app
        sheet w thread
        assert_near "$(perfctl get w page-faults)" 2000 0.5%
        if is_polled; then
                # Two polls may fall within one spell under a name, and that work is then rightly named.
                sheet whole pool
                assert_near "$(($(sum pool page-faults 'pool=(unattributed)') + $(sum_or_0 pool page-faults pool=busy)))" 2000 0.5%
                assert_between "$(sum_or_0 pool page-faults pool=idle)" 0 10
                return
        fi
        assert_near "$(cell thread page-faults thread=busy)" 2000 0.5%
        assert_equal "$(perfctl show w -f csv | cells - threads | xargs)" "1 1"
        assert_equal "$(perfctl show w --by total -f csv | cell - threads)" 1
}

@test "threads fall into pools by their names, unless a [pool] section says otherwise" {
        local name steps=()
        stop_daemon
        printf '[pool gc]\nthread = GC Thread#*\nthread = G1 *\n' >"$CONFIG"
        start_daemon
        for name in io_thd_{1,2} 'GC Thread#12' 'G1 Conc#0' 'C2 CompilerThread0' pool-{1,2,10}-thread-1 worker7 \
                Auftragsbearb-Ü1; do
                steps+=(threads=1 '[' "name=$name" say=ready wait=end ']')
        done
        start_app "${steps[@]}"
        await ready 10
        perfctl add w -c "$APP"
        sheet w pool
        for name in 'C2 CompilerThre' pool-{1,2,10}-thread-\* 'worker*' 'Auftragsbearb-*'; do
                assert_equal "$(cell pool threads "pool=$name")" 1
        done
        assert_equal "$(cell pool threads 'pool=io_thd_*') $(cell pool threads pool=gc)" "2 2"
}
