#!/usr/bin/env bats
# Getting history out: ranges, export and diff.
source "$BATS_TEST_DIRNAME/harness.bash"
# shellcheck source=history.bash
source "$E2E/history.bash"

# Sets A, B and C to seconds with one burst between A and B, and two between B and C.
three_bursts() {
        start_daemon
        start_pools
        perfctl add web -c "$APP" -e page-faults,task-clock -m 'twice=2 * page-faults'
        A=$(next_second)
        burst 1
        B=$(next_second)
        burst 2
        burst 3
        C=$(next_second)
}

@test "work lands in the seconds in which it was done, and ranges add up to the window" {
        three_bursts
        perfctl end web
        assert_near "$(perfctl get web page-faults --since "$A" --until "$B" --pool 'io-*')" 1000 10
        assert_near "$(perfctl get web page-faults --since "$B" --until "$C")" 2000 10
        assert_near "$(perfctl get web twice --since "$B")" 4000 20
        for view in total pool; do
                assert_equal "$(perfctl show web --by $view --since 1h -f csv)" "$(perfctl show web --by $view -f csv)"
        done
        assert_equal "$(perfctl head web --since "$B" && perfctl result web --since "$B")" "$(perfctl show web --since "$B")"

        perfctl export web -o long
        assert_equal "$(head -n 1 long)" $'time_utc,watch,unit,process,pool,threads,page-faults,task-clock,twice,time,status\r'
        assert_equal "$(sum long task-clock)" "$(perfctl get web task-clock)"
        assert_equal "$(cell long page-faults "time_utc=$A" 'pool=idle-*')" 0
        assert_equal "$(cell long threads "time_utc=$A" 'pool=idle-*')" 2
        assert_equal "$(perfctl export web --by total --step 1h -f json | sum - time)" "$(perfctl get web time)"
}

@test "a sheet, an export and a diff can be narrowed to some rows and columns" {
        three_bursts
        perfctl end web
        local range words
        for range in '' '--since 1h'; do
                read -ra words <<<"$range"
                perfctl show web "${words[@]}" --pool 'io*' -c "$APP" -e task-clock@utilization,twice -e 4 -f csv >sheet
                assert_equal "$(head -n 1 sheet)" $'watch,unit,process,pool,threads,task-clock@utilization,twice,page-faults,time,status\r'
                assert_equal "$(cell sheet twice)" "$(perfctl get web twice --pool 'io-*')"
                assert_equal "$(cell sheet task-clock@utilization)" "$(perfctl get web task-clock@utilization --pool 'io-*')"
        done
        assert_equal "$(perfctl show web --by thread --pool 'idle-*' -f csv | cells - thread | sort | xargs)" 'idle-1 idle-2'
        assert_equal "$(perfctl show web --by process -c "$APP" -f csv | cell - pid)" "$APP_PID"
        run -0 --separate-stderr perfctl result web --unit nowhere
        # shellcheck disable=SC2154
        assert_equal "$output|$stderr" "|perfctl: no row of watch 'web' matches"
        run -0 perfctl export web --unit nowhere
        assert_contains "$output" 'no row'

        perfctl export web --pool 'io-*' -e page-faults >long 2>notes
        assert_equal "$(<notes)" ''
        assert_equal "$(cells long pool | sort -u) $(sum long page-faults)" "io-* $(perfctl get web page-faults --pool 'io-*')"
        assert_equal "$(perfctl export web --pool 'i*-\*' --wide page-faults | head -n 1)" $'time_utc,watch,io-*,idle-*,time,status\r'
        assert_equal "$(perfctl diff web --before "$A..$B" --after "$B..$C" --pool 'idle-*' -e twice,page-faults -f csv |
                cell - page-faults.change)" 0

        run -2 perfctl show web --by total --pool 'io-*'
        assert_contains "$output" 'no pool'
        run -2 perfctl export web --by total -c "$APP"
        run -2 perfctl show web -e twice,twice
        run -2 perfctl show web -e cycles
        run -2 perfctl show web -e time
        run -2 perfctl show web -e twice -f prometheus
}

@test "steps end on the second with no query to help, and a range up to now has the open one" {
        start_daemon
        start_pools
        perfctl add web -c "$APP"
        wait_for is_past "$(date -u -d '4 seconds' +%FT%T)"
        burst 1
        assert_near "$(perfctl get web page-faults --since 2s)" 1000 10
        # A loaded machine may hold the daemon up now and then.
        assert_near "$(perfctl export web --by total | cells - time | sed '1d;$d' | sort -n | sed -n 2p)" 1000000000 10%
}

@test "start changes no history" {
        three_bursts
        perfctl start web
        assert_equal "$(perfctl get web page-faults)" 0
        assert_near "$(perfctl get web page-faults --since 1h)" 3000 15
        assert_equal "$(perfctl get web threads --since 1h)" 4
}

@test "the pause between end and start is a gap, however short, but not in the new window" {
        start_daemon
        start_pools
        perfctl add web -c "$APP"
        perfctl end web
        perfctl start web
        assert_contains "$(perfctl show web --by total --since 1h -f csv | cell - status watch=web)" gap
        run -3 perfctl check web 'number(task-clock)' --since 1h
        next_second
        next_second
        run -0 perfctl check web 'number(task-clock)'
}

@test "--wide has a column for each pool, and the rest in (other)" {
        three_bursts
        perfctl export web --wide page-faults -o wide
        assert_equal "$(head -n 1 wide)" "time_utc,watch,io-*,$APP,idle-*,time,status"$'\r'
        assert_equal "$(sum wide 'io-*')" "$(perfctl get web page-faults --pool 'io-*')"
        perfctl export web --wide threads --limit 1 -o wide
        assert_equal "$(cell wide 'idle-*' "time_utc=$A") $(cell wide '(other)' "time_utc=$A")" '2 2'
}

@test "--wide tells apart pools of one name" {
        start_daemon
        start_pools
        local first=$APP APP=${APP}y
        start_app threads=1 [ name=io-% say=other wait=end2 ]
        await other
        perfctl add web -c "$first*"
        run -0 perfctl export web --wide task-clock
        assert_contains "${lines[0]}" ",$first/io-*,"
        assert_contains "${lines[0]}" ",$APP/io-*,"
}

@test "diff gives rates, largest change first" {
        three_bursts
        perfctl diff web --before "$A..$B" --after "$B..$C" -f csv -o changes
        assert_equal "$(cells changes pool | head -n 1)" 'io-*'
        local before after
        before=$(perfctl get web page-faults@rate --since "$A" --until "$B" --pool 'io-*')
        after=$(perfctl get web page-faults@rate --since "$B" --until "$C" --pool 'io-*')
        assert_equal "$(cell changes page-faults.before 'pool=io-*')" "$before"
        assert_equal "$(cell changes page-faults.after 'pool=io-*')" "$after"
        assert_near "$(cell changes page-faults.change 'pool=io-*')" "$after - $before" 0.01
        assert_equal "$(cell changes page-faults.change 'pool=idle-*')" 0

        # A fall is a change too.
        perfctl diff web --before "$B..$C" --after "$C..now" -e page-faults --limit 1 -f csv -o changes
        assert_near "$(cell changes page-faults.change 'pool=io-*')" "-$after" 0.01
}

@test "a chart is well-formed, and names the pools" {
        need_program xmllint
        three_bursts
        perfctl export web -f svg --wide page-faults -o chart.svg
        xmllint --noout chart.svg
        assert_contains "$(<chart.svg)" 'io-*'
}

@test "a histogram takes a range" {
        use_sample
        start_daemon
        perfctl show web --histogram wait --by total --until 2026-01-01T00:01 -f csv -o buckets
        assert_equal "$(sum buckets spans)" 60
}

@test "a bad time, an empty range and a step too fine say what exists" {
        use_sample
        start_daemon
        run -2 perfctl export web --since yesterday
        assert_contains "$output" 2027-01-02T13:12:17
        run -2 perfctl show web --since 5m --until 10m
        run -3 perfctl export web --since 5m
        assert_contains "$output" 'from 2026-01-01T00:00:00 until 2026-01-01T02:00:05'
        run -3 --separate-stderr perfctl get web page-faults --since 2026-01-01T01:00 --until 2026-01-01T01:30
        assert_equal "$output" NA
        run -3 perfctl export web --step 10s
        assert_contains "$output" 'whole minutes from 2026-01-01T00:00:00'
        run -2 perfctl export web --step 100ms
        assert_contains "$output" 'whole seconds'
        run -2 perfctl export web --by thread
        run -2 perfctl export web -f prometheus
        run -2 perfctl export web --wide nonsense
        run -2 perfctl export web --sort nonsense
        run -2 perfctl get web 4 --since 1h --tid 1
        run -2 perfctl diff web --before 10m..5m
        run -1 perfctl export wbe
        assert_contains "$output" "'web'"
}

# The sample's watch, with a gap of many months after it: hundreds of thousands of rows.
start_long_history() {
        use_sample
        start_daemon
        perfctl start web
}

@test "a reader that stalls or leaves holds up no one, and costs no memory" {
        start_long_history
        local before
        perfctl export web --until 2026-01-02 >/dev/null
        before=$(heap_kb)
        mkfifo pipe
        background perfctl export web -o pipe
        exec 4<pipe
        read -r -u 4
        perfctl remove web
        perfctl export web --by total | tail -n 1 >last
        assert_contains "$(<last)" "$(date -u +%Y)"
        is_sanitized || assert_between "$(heap_kb)" 0 "$before + 1024"
        exec 4<&-
}

@test "progress shows on a terminal, and only there" {
        need_program script
        start_long_history
        local slowly='perfctl export web | { sleep 0.5; cat >/dev/null; }'
        run -0 script -qec "$slowly" /dev/null
        [[ $output =~ perfctl:\ +[0-9]+% ]]
        run -0 sh -c "$slowly"
        assert_lacks "$output" %
}
