#!/usr/bin/env bats
# What survives a restart, a crash, a removal and a changed config.
source "$BATS_TEST_DIRNAME/harness.bash"
# shellcheck source=history.bash
source "$E2E/history.bash"

listed() {
        perfctl list --all -f csv | cell - "$@"
}

all_views() {
        for view in total pool process cgroup thread; do perfctl show "$1" --by $view -f csv; done
}

@test "a clean stop loses nothing, and downtime is a gap" {
        local id faults time down
        start_daemon
        start_pools
        id=$(perfctl add web -c "$APP")
        burst 1
        faults=$(perfctl get web page-faults) time=$(perfctl get web time)
        stop_daemon
        down=$(next_second)
        burst 2
        next_second
        start_daemon

        assert_equal "$(listed id watch=web)" "$id"
        assert_equal "$(perfctl get web page-faults)" "$faults"
        assert_equal "$(perfctl get web page-faults --since 1h)" "$faults"
        burst 3
        perfctl end web
        for view in total pool process cgroup thread; do
                sheet web $view
                assert_near "$(sum $view page-faults)" 2000 10
                assert_equal "$(sum $view threads)" 4
        done
        assert_equal "$(rows thread) $(rows process)" '4 1'
        assert_contains "$(cell total status)" gap
        assert_equal "$(cell total time)" "$(perfctl export web --by total | sum - time)"
        ((time < $(cell total time)))

        perfctl export web -o long
        assert_equal "$(cell long page-faults "time_utc=$down" 'pool=io-*')" NA
        assert_equal "$(cell long status "time_utc=$down" 'pool=io-*')" gap
        assert_equal "$(perfctl export web --wide page-faults | cell - 'io-*' "time_utc=$down")" NA
}

@test "an ended window comes back as it was" {
        start_daemon
        start_pools
        perfctl add web -c "$APP" -e page-faults,task-clock@utilization -m 'half=page-faults / 2'
        burst 1
        perfctl end web
        all_views web >before
        for _ in 1 2; do
                stop_daemon
                start_daemon
                assert_equal "$(all_views web)" "$(<before)"
        done
        perfctl start web
        burst 2
        assert_near "$(perfctl get web page-faults)" 1000 10
}

@test "kill -9 loses at most five seconds, and the database is whole" {
        need_program sqlite3
        local time
        start_daemon
        start_pools
        perfctl add web -c "$APP"
        burst 1
        wait_for is_past "$(date -u -d '6 seconds' +%FT%T)"
        time=$(perfctl get web time)
        kill_daemon
        start_daemon
        perfctl end web

        assert_equal "$(ask_database 'PRAGMA integrity_check')" ok
        assert_near "$(perfctl get web page-faults)" 1000 10
        assert_equal "$(perfctl get web page-faults --since 1h)" "$(perfctl get web page-faults)"
        assert_between "$(perfctl get web time)" "$time - 5000000000" "$time + 60000000000"
        assert_contains "$(perfctl show web --by total -f csv | cell - status)" gap
}

@test "an id is never used again, even after kill -9" {
        local id
        for round in 1 2 3 4; do
                start_daemon
                id=$(perfctl add "w$round" -c "$APP")
                assert_equal "$id" "$round"
                if ((round % 2 == 0)); then perfctl remove "$id"; fi
                kill_daemon
        done
        start_daemon
        assert_equal "$(perfctl list -f csv | cells - watch | xargs)" 'w1 w3'
}

@test "remove and a changed config keep the past, under the old id" {
        printf '[watch kept]\nprocess = %s\n[watch changed]\nprocess = %s\n' "$APP" "$APP" >"$CONFIG"
        start_pools
        start_daemon
        perfctl add removed -c "$APP"
        burst 1
        perfctl remove removed
        stop_daemon
        echo 'events = page-faults' >>"$CONFIG"
        start_daemon

        assert_equal "$(perfctl list -f csv | cells - id | xargs)" '1 4'
        assert_equal "$(listed state id=2) $(listed state id=3)" 'past past'
        assert_near "$(perfctl get kept page-faults)" 1000 10
        assert_near "$(perfctl get removed page-faults --since 1h)" 1000 10
        assert_near "$(perfctl export 2 | sum - page-faults)" 1000 10
        run -0 perfctl get changed page-faults --since 1h
        assert_contains "$output" 'has the id 2'
        assert_equal "${lines[-1]}" 0
}

@test "a config watch wins its name from an added one" {
        start_daemon
        perfctl add web -c "$APP"
        stop_daemon
        printf '[watch web]\nprocess = other%s\n' "$APP" >"$CONFIG"
        start_daemon
        assert_equal "$(perfctl list -f csv | cell - origin watch=web)" config
        assert_equal "$(listed state id=1)" past
        assert_contains "$(<"$DAEMON_LOG")" 'the config now defines a watch of that name'
}

@test "a --pid watch goes on with its process" {
        start_daemon
        start_pools
        perfctl add web --pid "$APP_PID"
        stop_daemon
        start_daemon
        burst 1
        assert_near "$(perfctl get web page-faults)" 1000 10
        assert_equal "$(listed state watch=web)" running
}

@test "a --pid watch does not take up a stranger with that id" {
        need_root
        start_daemon
        start_app fork [ say=first wait=leave ] join sleep=30 refork [ say=second wait=go fault=1000 say=worked wait=end ]
        await_asleep first
        perfctl add web --pid "$(<first)"
        stop_daemon
        open_gate leave
        await second
        assert_equal "$(<second)" "$(<first)"
        start_daemon
        open_gate go
        await worked

        assert_equal "$(listed state watch=web)" ended
        assert_equal "$(perfctl get web page-faults)" 0
        run -1 perfctl start web
        assert_contains "$output" 'has exited'
}

@test "totals go on when the engine changes" {
        need_bpf
        ENGINE=bpf start_daemon
        start_pools
        perfctl add web -c "$APP"
        burst 1
        stop_daemon
        ENGINE=fd start_daemon
        burst 2
        assert_near "$(perfctl get 1 page-faults --pool 'io-*')" 2000 10
}

@test "the sample of format 1 opens" {
        use_sample
        start_daemon
        assert_equal "$(listed state id=1 watch=web)" ended
        for range in '' --since=2026-01-01; do
                perfctl show web $range -f csv -o pool
                assert_equal "$(cell pool page-faults 'pool=io-*')" 1600
                assert_equal "$(cell pool cycles 'pool=io-*')" 12400
                assert_equal "$(cell pool wait.max 'pool=io-*')" 2000
                assert_equal "$(cell pool status 'pool=io-*')" 'scaled gap'
                assert_equal "$(cell pool threads 'pool=idle-*')" 1
                assert_equal "$(cell pool time 'pool=idle-*')" 124000000000
        done
        assert_equal "$(perfctl show web --by thread -f csv | cell - page-faults tid=1)" 1600
        assert_equal "$(perfctl export web --by total | cells - page-faults | uniq | xargs)" '600 NA 400'
        assert_equal "$(perfctl add next -c "$APP")" 2
}
